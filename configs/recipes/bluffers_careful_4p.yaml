# Trains the sparring partner `careful_4p`: `careful`, as it plays with four players.
game: bluffers
env: {num_players: 4}
seed: 0
total_steps: 3_000_000
ppo:
  network: by_face
  net_arch: [24, 24]
  optimizer: soap
  learning_rate: 5e-3
  ent_coef: 0.1
  final_ent_fraction: 0.5
  gamma: 0
  momentum: 0.9
  n_envs: 1024
  n_steps: 16
  batch_size: 2048
  gae_lambda: 0.8
selfplay:
  population: 0
  mixed_seats: 0
  survival_pay: 0
  magnet_coef: 0
  bots: {probabilistic: 0.1, bluffer: 0.1}
evaluation: {games: 200}
