# Self-play for the game in own_game.py.
game: own_game:Pig
total_steps: 1_000_000
ppo: {net_arch: [64, 64], learning_rate: 5e-3, ent_coef: 0.01}
