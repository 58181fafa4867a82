# The research benchmark: one round with one die each, and the highest face wild.
# Self-play circles the equilibrium, so the agent is a long average of the weights.
game: bluffers
env: {num_dice: 1, single_round: true, aces: wild_high}
total_steps: 160_000_000
ppo:
  momentum: 0
  learning_rate: 3e-3
  final_lr_fraction: 0.15
  ent_coef: 0.09
  barrier_coef: 0.002
  final_ent_fraction: 0.15
  n_envs: 8192
  n_steps: 4
  batch_size: 16384
  share_weights: false
selfplay:
  magnet_coef: 0.15
  magnet_rate: 0.004
  averaging_rate: 0.001
evaluation: {against: [probabilistic]}
