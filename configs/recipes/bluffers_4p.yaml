# Trains `pretrained-v0` for Bluffer's Dice with 4 players.
game: bluffers
env: {num_players: 4}
seed: 0
total_steps: 80_000_000
ppo:
  network: by_face
  net_arch: [64, 64]
  optimizer: soap
  learning_rate: 3e-3
  ent_coef: 0.07
  final_ent_fraction: 0.15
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
  partners: {careful_4p: 0.27, careful: 0.1, hasty: 0.13, hasty_3p: 0.1}
evaluation: {games: 200}
