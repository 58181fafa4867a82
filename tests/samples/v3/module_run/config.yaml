game: bluffers
env:
  num_players: 2
  num_dice: 1
  num_sides: 3
  raise_rule: quantity_first
  aces: wild
  single_round: false
  eliminated: wait
  reward: win
  uneven_starts: 0.0
seed: 0
total_steps: 128
time_limit: null
checkpoint_every: 30.0
algorithm: null
init_from: null
device: auto
precision: auto
threads: 1
ppo:
  optimizer: adam
  learning_rate: 0.002
  final_lr_fraction: 0.02
  ent_coef: 0.05
  barrier_coef: 0.0
  final_ent_fraction: 0.3
  n_envs: 8
  n_steps: 8
  batch_size: 32
  n_epochs: 1
  gamma: 1.0
  gae_lambda: 0.8
  clip_range: 0.2
  clip_range_vf: null
  target_kl: null
  vf_coef: 0.5
  max_grad_norm: 1.0
  normalize_advantage: true
  network: own_code:Awkward
  network_kwargs:
    width: 4
  net_arch:
  - 256
  - 256
  share_weights: false
selfplay:
  by_round: true
  survival_pay: 1.0
  shaping: 0.0
  shaping_part: 1.0
  uneven_starts: 0.0
  central_critic: false
  waiting_values: false
  magnet_coef: 0.1
  magnet_rate: 0.03
  averaging_rate: 0.1
  pool_share: 0.0
  pool_size: 8
  snapshot_every: 500000
  bots: {}
  partners: {}
evaluation:
  every: 128
  games: 4
  against:
  - probabilistic
  - bluffer
  exploitability: false
  exploitability_seconds: 10.0
  best_by: win_rate
