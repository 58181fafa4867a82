# Perudo (Dudo) for four: aces halve the bid, palifico rounds, and calza wins a die back.
# Self-play alone is slow to learn the bots' faults, so most games are against them.
game: bluffers
env: {num_players: 4, aces: perudo, palifico: true, spot_on: regain}
total_steps: 30_000_000
ppo:
  network: by_face
  net_arch: [32, 32]
  learning_rate: 0.01
  momentum: 0.9
  ent_coef: 0.03
  final_ent_fraction: 0.1
  gae_lambda: 0.8
  n_envs: 2048
  n_steps: 32
  batch_size: 4096
selfplay:
  magnet_coef: 0
  bots: {probabilistic: 0.1, bluffer: 0.15, bayesian: 0.6}
evaluation: {against: [probabilistic, bluffer, bayesian]}
