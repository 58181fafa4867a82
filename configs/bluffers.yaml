# The default config for Bluffer's Dice. Its settings follow the options that you give under env.
game: bluffers
