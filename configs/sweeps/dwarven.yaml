# Three-player Dwarven Dice, with one setting changed at a time. A slower setting gets fewer steps.
game: dwarven
precision: float32
seed: 11
total_steps: 2_500_000
selfplay: {waiting_values: true}
evaluation: {every: 10_000_000, games: 2000, against: [greedy, expectimax]}
sweep:
  seeds: 3
  settings:
    - {}
    - {ppo.optimizer: adam, total_steps: 2_700_000}
    - {ppo.net_arch: [128, 128], total_steps: 1_400_000}
    - {selfplay.shaping: 0}
    - {selfplay.waiting_values: false, total_steps: 2_700_000}
    - {selfplay.bots: {}, total_steps: 2_700_000}
