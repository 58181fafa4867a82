# A published suite never changes. Copy it to a new version instead.
name: bluffers-4p
version: 1
description: Bluffer's Dice for four
game: bluffers
env: {num_players: 4}
seed: 9104
games: 3600
exploiter: {games: 96}
scenarios:
  counter: {opponents: counter}
  daredevil: {opponents: daredevil}
  trapper: {opponents: trapper}
  sampler: {opponents: sampler}
  profiler: {opponents: profiler, games: 1200}
  mixed A: {opponents: [sampler, daredevil, trapper]}
  mixed B: {opponents: [trapper, counter, daredevil]}
