# Trains `pretrained-v1` for Bluffer's Dice, one network for every table from 2 to 16 players.
# It meets only itself. It also copies the solved tables of `expert` in rounds of two, and the first
# version in rounds that self-play never reaches.
game: bluffers
env: {num_players: 16}
seed: 0
total_steps: 210_000_000
checkpoint_every: 120
precision: bfloat16
processes: 2
ppo:
  network: by_face
  net_arch: [64, 64]
  optimizer: soap
  momentum: 0.5
  learning_rate: 4e-3
  final_lr_fraction: 0.02
  ent_coef: 0.1
  final_ent_fraction: 0.3
  n_envs: 2048
  n_steps: 12
  batch_size: 8192
  gae_lambda: 0.5
selfplay:
  population: 0
  mixed_seats: 0
  table_sizes: [2, 3, 3, 3, 3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 5, 5, 5, 6, 6, 6, 7, 8, 10, 12, 16]
  uneven_starts: 0.3
  magnet_coef: 0.08
  magnet_rate: 0.01
  averaging_rate: 0.005
  teacher: expert
  off_path_teacher: pretrained-v0
  teacher_coef: 2
evaluation: {against: [probabilistic], games: 64}
