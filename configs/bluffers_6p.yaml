# Trains `pretrained` for Bluffer's Dice with 6 players.
game: bluffers
env: {num_players: 6}
seed: 0
total_steps: 24_000_000
ppo:
  learning_rate: 2e-3
  ent_coef: 0.15
  final_ent_fraction: 0.15
  n_envs: 2048
  n_steps: 16
  batch_size: 4096
  gae_lambda: 0.8
  net_arch: [192, 192]
selfplay:
  magnet_coef: 0.1
  magnet_rate: 0.02
  averaging_rate: 0.03
  pool_share: 0
  bots: {probabilistic: 0.08, bluffer: 0.08}
