# A published suite never changes. Copy it to a new version instead.
name: dwarven-3p
version: 1
description: Dwarven Dice for three
game: dwarven
env: {num_players: 3}
seed: 9203
games: 3600
exploiter: {games: 2400}
scenarios:
  hound: {opponents: hound}
  miser: {opponents: miser}
  rusher: {opponents: rusher}
  simulator: {opponents: simulator}
  mixed A: {opponents: [simulator, hound]}
  mixed B: {opponents: [rusher, miser]}
