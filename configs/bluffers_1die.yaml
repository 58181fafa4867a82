# The research benchmark: one round with one die each, and the highest face wild.
# Self-play circles the equilibrium, so the agent is a long average of the weights.
game: bluffers
env: {num_dice: 1, single_round: true, aces: wild_high}
total_steps: 160_000_000
time_limit: 890
ppo:
  optimizer: adam
  momentum: 0.9
  learning_rate: 1e-3
  final_lr_fraction: 0.15
  ent_coef: 0.035
  barrier_coef: 0.004
  final_ent_fraction: 0.4
  n_envs: 2048
  n_steps: 4
  batch_size: 4096
  gae_lambda: 1
  net_arch: [64, 64]
  share_weights: false
  kernels: false
selfplay:
  magnet_coef: 0.15
  magnet_rate: 0.0015
  averaging_rate: 0.0003
evaluation: {against: [probabilistic]}
