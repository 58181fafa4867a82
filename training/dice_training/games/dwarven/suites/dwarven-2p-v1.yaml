# A published suite never changes. Copy it to a new version instead.
name: dwarven-2p
version: 1
description: Dwarven Dice for two
game: dwarven
env: {num_players: 2}
seed: 9202
games: 3600
exploiter: {games: 2400}
scenarios:
  hound: {opponents: hound}
  miser: {opponents: miser}
  rusher: {opponents: rusher}
  simulator: {opponents: simulator}
