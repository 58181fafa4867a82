# A published suite never changes. Copy it to a new version instead.
name: bluffers-5p
version: 1
description: Bluffer's Dice for five
game: bluffers
env: {num_players: 5}
seed: 9105
games: 3600
exploiter: {games: 96}
scenarios:
  counter: {opponents: counter}
  daredevil: {opponents: daredevil}
  trapper: {opponents: trapper}
  sampler: {opponents: sampler}
  profiler: {opponents: profiler, games: 960}
  mixed A: {opponents: [sampler, daredevil, trapper, counter]}
  mixed B: {opponents: [trapper, counter, daredevil, trapper]}
