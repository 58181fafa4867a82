# A published suite never changes. Copy it to a new version instead.
name: dwarven-5p
version: 1
description: Dwarven Dice for five
game: dwarven
env: {num_players: 5}
seed: 9205
games: 3600
exploiter: {games: 2400}
scenarios:
  hound: {opponents: hound}
  miser: {opponents: miser}
  rusher: {opponents: rusher}
  simulator: {opponents: simulator}
  mixed A: {opponents: [simulator, hound, rusher, miser]}
  mixed B: {opponents: [rusher, miser, hound, rusher]}
