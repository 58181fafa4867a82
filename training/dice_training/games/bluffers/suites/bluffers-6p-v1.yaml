# A published suite never changes. Copy it to a new version instead.
name: bluffers-6p
version: 1
description: Bluffer's Dice for six
game: bluffers
env: {num_players: 6}
seed: 9106
games: 3600
exploiter: {games: 96}
scenarios:
  counter: {opponents: counter}
  daredevil: {opponents: daredevil}
  trapper: {opponents: trapper}
  sampler: {opponents: sampler}
  profiler: {opponents: profiler, games: 720}
  mixed A: {opponents: [sampler, daredevil, trapper, counter, sampler]}
  mixed B: {opponents: [trapper, counter, daredevil, trapper, counter]}
