# Trains `pretrained-v0` for Bluffer's Dice with 2 players.
game: bluffers
env: {num_players: 2}
seed: 0
total_steps: 80_000_000
ppo:
  learning_rate: 1.5e-3
  ent_coef: 0.12
  final_ent_fraction: 0.2
  n_envs: 2048
  n_steps: 16
  batch_size: 4096
  gae_lambda: 0.8
  net_arch: [192, 192]
  optimizer: adam
  momentum: 0.9
selfplay:
  mixed_seats: 0
  uneven_starts: 0.2
  magnet_coef: 0.2
  magnet_rate: 0.01
  averaging_rate: 0.005
  pool_share: 0
  bots: {probabilistic: 0.08, bluffer: 0.02}
