# The first half of the training for two-player Dwarven Dice, which `dwarven_2p` starts from.
game: dwarven
env: {num_players: 2}
seed: 0
total_steps: 90_000_000
ppo:
  optimizer: soap
  learning_rate: 4e-3
  ent_coef: 0.02
  final_ent_fraction: 0.1
  n_envs: 1024
  n_steps: 32
  batch_size: 4096
  gae_lambda: 0.7
  net_arch: [128, 128, 128]
  momentum: 0.9
selfplay:
  uneven_starts: 0
  max_idle_turns: null
  mixed_seats: 0
  shaping: 2
  shaping_part: 0.3
  waiting_values: true
  averaging_rate: 0.02
  bots: {greedy: 0.05, raider: 0.05}
