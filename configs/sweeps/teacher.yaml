# Two-player Bluffer's Dice, with and without the solved tables to copy. Copying gets fewer steps.
game: bluffers
precision: float32
seed: 11
total_steps: 1_500_000
ppo: {network: by_face, net_arch: [32, 32], ent_coef: 0.1}
evaluation:
  every: 10_000_000
  games: 6000
  against: [probabilistic, bayesian]
  exploitability: true
sweep:
  seeds: 3
  settings:
    - {}
    - {selfplay.teacher: expert, selfplay.teacher_coef: 2, total_steps: 1_100_000}
