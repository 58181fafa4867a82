# Two-player Bluffer's Dice on a plain network, with one default changed at a time.
# A slower setting gets fewer steps.
game: bluffers
precision: float32
seed: 11
total_steps: 2_200_000
ppo: {network: plain}
evaluation: {every: 10_000_000, games: 6000, against: [probabilistic, bayesian]}
sweep:
  seeds: 3
  settings:
    - {}
    - {ppo.optimizer: adam, total_steps: 2_500_000}
    - {ppo.net_arch: [128, 128], total_steps: 1_100_000}
    - {ppo.learning_rate: 0.004}
    - {ppo.batch_size: 2048, total_steps: 1_900_000}
    - {ppo.momentum: 0.9}
    - {ppo.gae_lambda: 1}
    - {ppo.share_weights: false, total_steps: 2_400_000}
    - {selfplay.by_round: false}
    - {selfplay.central_critic: false}
    - {selfplay.magnet_coef: 0, total_steps: 2_400_000}
    - {selfplay.averaging_rate: 1}
    # As in a run that is stopped early.
    - {ppo.final_lr_fraction: 1}
    - {ppo.final_lr_fraction: 1, selfplay.averaging_rate: 1}
