# Trains one of the three networks that `expert` uses with three to six players. It meets only itself,
# and copies the solved tables for the endgames of two players.
game: bluffers
env: {num_players: 4}
seed: 0
total_steps: 220_000_000
checkpoint_every: 120
precision: float32
processes: 1
init_from: pretrained-v2
ppo:
  network: by_face
  net_arch: [64, 64]
  learning_rate: 3e-3
  final_lr_fraction: 0.1
  ent_coef: 0.05
  barrier_coef: 0.008
  final_ent_fraction: 0.4
  n_envs: 4096
  n_steps: 8
  batch_size: 8192
  gae_lambda: 0.8
selfplay:
  population: 0
  uneven_starts: 0.7  # an exploiter gains most in rounds with few dice
  magnet_coef: 0.15
  magnet_rate: 0.01
  averaging_rate: 0.0012
  teacher: expert
  pretrained_version: 2
  variants:
    - {env: {num_players: 2}, weight: 0.3}
    - {env: {num_players: 3}, weight: 3.5, teacher_weight: 0}
    - {env: {num_players: 4}, weight: 3, teacher_weight: 0}
    - {env: {num_players: 5}, weight: 1, teacher_weight: 0}
    - {env: {num_players: 6}, weight: 2.5, teacher_weight: 0}
evaluation: {against: [population], games: 500}
