# Trains `pretrained-v0` for Bluffer's Dice with 5 players.
game: bluffers
env: {num_players: 5}
seed: 0
total_steps: 50_000_000
ppo:
  network: by_face
  net_arch: [48, 48]
  optimizer: soap
  learning_rate: 3e-3
  ent_coef: 0.07
  final_ent_fraction: 0.2
  n_envs: 2048
  n_steps: 32
  batch_size: 4096
  momentum: 0.9
  gae_lambda: 0.8
selfplay:
  population: 0
  mixed_seats: 0
  magnet_coef: 0
  averaging_rate: 0.05
  bots: {probabilistic: 0.05, bluffer: 0.05}
  partners: {careful: 0.36, hasty: 0.29}
