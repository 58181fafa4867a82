# A first agent for two-player Bluffer's Dice, in under two minutes on one core.
game: bluffers
total_steps: 6_000_000
time_limit: 170
