# A published suite never changes. Copy it to a new version instead.
name: dwarven-all
version: 1
description: Dwarven Dice across table sizes and house rules
game: dwarven
seed: 9200
games: 2400
exploiter: {env: {num_players: 3}, games: 2400}
scenarios:
  2 players: {opponents: [simulator]}
  3 players: {opponents: [miser, hound]}
  4 players: {opponents: [rusher, simulator, hound]}
  5 players: {opponents: [hound, miser, rusher, simulator]}
  8 players: {opponents: [miser, rusher, hound, miser, rusher, hound, miser]}
  last turn for 2: {env: {finish_last_turn: true}, opponents: [miser]}
  last turn for 4: {env: {finish_last_turn: true}, opponents: [simulator, rusher, miser]}
  50 turns: {env: {max_turns: 50}, opponents: [hound, rusher]}
