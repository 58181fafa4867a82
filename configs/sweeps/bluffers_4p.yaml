# A larger table. A slower setting gets fewer steps.
game: bluffers
env: {num_players: 4}
precision: float32
seed: 11
total_steps: 2_200_000
evaluation: {every: 10_000_000, games: 2000, against: [probabilistic, bayesian]}
sweep:
  seeds: 3
  settings:
    - {}
    - {ppo.network: by_face, ppo.net_arch: [32, 32], total_steps: 1_100_000}
    - {selfplay.central_critic: false}
    - {selfplay.by_round: false}
    - {ppo.share_weights: false, total_steps: 2_500_000}
