# A first agent for three-player Dwarven Dice, in about a minute.
game: dwarven
total_steps: 14_000_000
time_limit: 290
