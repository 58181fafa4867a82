# Two-player Bluffer's Dice with one default changed at a time.
game: bluffers
seed: 1
total_steps: 2_000_000
ppo: {net_arch: [128, 128]}
evaluation:
  every: 1_000_000
  games: 4000
  against: [probabilistic, bayesian]
  exploitability: true
  exploitability_seconds: 0.1  # enough for the exact 1 v 1 round, but not for the whole game
sweep:
  seeds: 3
  settings:
    - {}
    - {selfplay.by_round: false}
    - {selfplay.central_critic: false}
    - {selfplay.magnet_coef: 0}
    - {selfplay.pool_share: 0.25, selfplay.snapshot_every: 200_000}
    - {selfplay.uneven_starts: 0.3}
    - {ppo.share_weights: false}
    - {ppo.gae_lambda: 1}
    - {ppo.barrier_coef: 0.02}
