# Trains `pretrained` for Dwarven Dice with 3 players.
game: dwarven
env: {num_players: 3}
seed: 0
total_steps: 60_000_000
ppo:
  learning_rate: 2e-3
  ent_coef: 0.03
  final_ent_fraction: 0.15
  n_envs: 1024
  n_steps: 32
  batch_size: 4096
  gae_lambda: 0.8
  net_arch: [256, 256]
  optimizer: adam
  momentum: 0.9
selfplay:
  shaping_part: 1
  uneven_starts: 0
  max_idle_turns: null
  mixed_seats: 0
  shaping: 2
  waiting_values: true
  averaging_rate: 0.03
  magnet_coef: 0
  magnet_rate: 0.01
  pool_share: 0
  bots: {greedy: 0.05, raider: 0.05}
