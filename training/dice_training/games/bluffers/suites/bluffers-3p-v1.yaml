# A published suite never changes. Copy it to a new version instead.
name: bluffers-3p
version: 1
description: Bluffer's Dice for three
game: bluffers
env: {num_players: 3}
seed: 9103
games: 3600
exploiter: {games: 96}
scenarios:
  counter: {opponents: counter}
  daredevil: {opponents: daredevil}
  trapper: {opponents: trapper}
  sampler: {opponents: sampler}
  profiler: {opponents: profiler, games: 1800}
  mixed A: {opponents: [sampler, daredevil]}
  mixed B: {opponents: [trapper, counter]}
