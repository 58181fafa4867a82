game: bluffers
env:
  num_players: 4
  num_dice: 4
  num_sides: 6
  raise_rule: quantity_first
  aces: wild
  single_round: false
  eliminated: wait
  reward: win
  uneven_starts: 0.0
  palifico: false
  spot_on: 'off'
  opener: loser
seed: 0
total_steps: 128
time_limit: null
checkpoint_every: 30.0
algorithm: null
init_from: null
device: auto
precision: float32
threads: 1
processes: 1
ppo:
  optimizer: adam
  learning_rate: 0.00044
  momentum: 0.5
  final_lr_fraction: 0.02
  ent_coef: 0.05
  barrier_coef: 0.0
  final_ent_fraction: 0.3
  n_envs: 8
  n_steps: 8
  batch_size: 32
  n_epochs: 1
  gamma: 1.0
  gae_lambda: 0.6
  clip_range: 0.2
  clip_range_vf: null
  target_kl: null
  vf_coef: 0.5
  max_grad_norm: 1.0
  normalize_advantage: true
  network: by_face
  network_kwargs: {}
  net_arch:
  - 2
  share_weights: true
  kernels: true
selfplay:
  by_round: true
  survival_pay: 1.0
  shaping: 0.0
  shaping_part: 1.0
  uneven_starts: 0.0
  table_sizes:
  - 2
  - 4
  central_critic: true
  waiting_values: false
  magnet_coef: 0.05
  magnet_rate: 0.03
  averaging_rate: 0.1
  pool_share: 0.3
  pool_size: 1
  snapshot_every: 500000
  bots:
    random: 0.2
  partners:
    hasty: 0.2
  teacher: bayesian
  off_path_teacher: careful
  teacher_coef: 1.0
  pretrained_version: 1
evaluation:
  every: 128
  games: 2
  against: []
  exploitability: false
  exploitability_seconds: 10.0
  best_by: win_rate
