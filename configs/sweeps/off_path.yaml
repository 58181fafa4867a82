# A table where cautious bots open far lower than self-play does. Copying gets fewer steps.
game: bluffers
env: {num_players: 6}
precision: float32
seed: 11
total_steps: 2_400_000
ppo: {network: by_face, net_arch: [32, 32], ent_coef: 0.1}
evaluation: {every: 10_000_000, games: 2000, against: [probabilistic, bayesian]}
sweep:
  seeds: 3
  settings:
    - {}
    - {selfplay.off_path_teacher: pretrained-v0, selfplay.teacher_coef: 2, total_steps: 2_000_000}
