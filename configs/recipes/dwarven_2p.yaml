# Trains `pretrained` for Dwarven Dice with 2 players, from the shipped result of `dwarven_2p_start`.
game: dwarven
env: {num_players: 2}
seed: 1
total_steps: 90_000_000
init_from: dwarven_2p_start
ppo:
  optimizer: soap
  learning_rate: 3e-3
  ent_coef: 0.02
  final_ent_fraction: 0.1
  n_envs: 2048
  n_steps: 32
  batch_size: 8192
  gae_lambda: 0.6
  net_arch: [128, 128, 128]
  momentum: 0.9
selfplay:
  shaping_part: 1
  uneven_starts: 0
  max_idle_turns: null
  mixed_seats: 0
  shaping: 0
  waiting_values: true
  averaging_rate: 0.02
  bots: {greedy: 0.03, raider: 0.03}
