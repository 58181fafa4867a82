# Perudo (Dudo) for four: aces halve the bid, palifico rounds, and calza wins a die back.
game: bluffers
env: {num_players: 4, aces: perudo, palifico: true, spot_on: regain}
evaluation: {against: [probabilistic, bluffer, bayesian]}
