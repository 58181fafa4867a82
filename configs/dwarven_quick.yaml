# A first agent for three-player Dwarven Dice, in a minute or two.
game: dwarven
total_steps: 17_000_000
time_limit: 290
