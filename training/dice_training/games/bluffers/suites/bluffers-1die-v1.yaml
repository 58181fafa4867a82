# A published suite never changes. Copy it to a new version instead.
name: bluffers-1die
version: 1
description: One round of Bluffer's Dice with one die each, and the highest face wild
game: bluffers
env: {num_players: 2, num_dice: 1, single_round: true, aces: wild_high}
seed: 9101
games: 36000
exploiter: {games: 96}  # which are not played, since the best response is exact
scenarios:
  counter: {opponents: counter}
  daredevil: {opponents: daredevil}
  trapper: {opponents: trapper}
  sampler: {opponents: sampler}
  profiler: {opponents: profiler, games: 2400}
