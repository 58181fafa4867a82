# A first agent for two-player Bluffer's Dice, in well under a minute.
game: bluffers
total_steps: 2_200_000
time_limit: 170
