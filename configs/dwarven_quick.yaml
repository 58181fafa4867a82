# A first agent for three-player Dwarven Dice, in under three minutes on one core.
game: dwarven
total_steps: 10_000_000
time_limit: 290
