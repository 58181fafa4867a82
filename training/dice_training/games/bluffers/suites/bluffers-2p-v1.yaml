# A published suite never changes. Copy it to a new version instead.
name: bluffers-2p
version: 1
description: Bluffer's Dice for two
game: bluffers
env: {num_players: 2}
seed: 9102
games: 3600
exploiter: {games: 96}
scenarios:
  counter: {opponents: counter}
  daredevil: {opponents: daredevil}
  trapper: {opponents: trapper}
  sampler: {opponents: sampler}
  profiler: {opponents: profiler, games: 2400}
