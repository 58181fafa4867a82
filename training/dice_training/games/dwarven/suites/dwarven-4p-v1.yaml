# A published suite never changes. Copy it to a new version instead.
name: dwarven-4p
version: 1
description: Dwarven Dice for four
game: dwarven
env: {num_players: 4}
seed: 9204
games: 3600
exploiter: {games: 2400}
scenarios:
  hound: {opponents: hound}
  miser: {opponents: miser}
  rusher: {opponents: rusher}
  simulator: {opponents: simulator}
  mixed A: {opponents: [simulator, hound, rusher]}
  mixed B: {opponents: [rusher, miser, hound]}
