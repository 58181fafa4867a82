# Three-player Dwarven Dice, with one default changed at a time.
game: dwarven
precision: float32
seed: 11
total_steps: 2_500_000
evaluation: {every: 10_000_000, games: 1500, against: [greedy, expectimax]}
sweep:
  seeds: 3
  settings:
    - {}
    - {ppo.gamma: 1}
    - {selfplay.shaping_part: 1}
    - {selfplay.waiting_values: false}
