# The research benchmark: one round with one die each, and the highest face wild.
game: bluffers
env: {num_dice: 1, single_round: true, aces: wild_high}
total_steps: 12_000_000
ppo:
  learning_rate: 2e-3
  ent_coef: 0.1
  final_ent_fraction: 0.05
  n_envs: 2048
  n_steps: 8
  batch_size: 2048
  gae_lambda: 0.8
  net_arch: [128, 128]
  share_weights: false
selfplay:
  magnet_coef: 0.2
  magnet_rate: 0.03
  averaging_rate: 0.02
  pool_share: 0
