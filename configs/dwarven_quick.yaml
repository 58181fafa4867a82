# A first agent for three-player Dwarven Dice, in a minute or two.
game: dwarven
time_limit: 290
