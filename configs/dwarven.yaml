# The default config for Dwarven Dice. Its settings follow the options that you give under env.
game: dwarven
