game: bluffers
env: {num_dice: 2}
games: 4
scenarios:
  duel: {opponents: bluffer}
