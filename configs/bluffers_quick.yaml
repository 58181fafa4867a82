# A first agent for two-player Bluffer's Dice, in well under a minute.
game: bluffers
total_steps: 2_100_000
time_limit: 170
ppo:
  network: plain
  final_lr_fraction: 0.5  # so short a run gains from large steps to its end
