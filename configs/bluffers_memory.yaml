# Two-player Bluffer's Dice with a memory of the opponent's play, in a minute or two.
game: bluffers
env: {memory: true}
