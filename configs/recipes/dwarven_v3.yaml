# Trains `pretrained-v3` for Dwarven Dice: one network for every table and bag, which meets only itself.
#
#   dice train dwarven_v3 --out runs/policy
#   dice train dwarven_v3 --set init_from=runs/policy total_steps=8e6 ppo.gamma=1 ppo.gae_lambda=0.8 \
#     ppo.learning_rate=2e-3 ppo.ent_coef=0 selfplay.shaping=0 selfplay.magnet_coef=5 selfplay.magnet_rate=0
#
# The first run's critic predicts shaped and discounted returns. In the second, the magnet holds the
# policy in place while the critic learns the chance to win, which `expert` and `action_values` need.
game: dwarven
seed: 0
total_steps: 110_000_000
checkpoint_every: 120
precision: float32
processes: 1
ppo:
  network: by_symbol
  net_arch: [48, 48]
  learning_rate: 6e-3
  ent_coef: 0.02
  final_ent_fraction: 0.15
  n_envs: 8192
  n_steps: 4
  batch_size: 4096
  gamma: 0.99
  gae_lambda: 0.5
selfplay:
  shaping: 1.5
  shaping_part: null
  waiting_values: true
  uneven_starts: 0.5
  max_idle_turns: 8
  averaging_rate: 0.02
  variants:
    # The standard bag.
    - {env: {num_players: 2}, weight: 6}
    - {env: {num_players: 3}, weight: 10}
    - {env: {num_players: 4}, weight: 5}
    - {env: {num_players: 5}, weight: 3}
    - {env: {num_players: 6}, weight: 2}
    - {env: {num_players: 8}, weight: 3}
    - {env: {num_players: 2, finish_last_turn: true}}
    - {env: {num_players: 4, finish_last_turn: true}}
    - {env: {num_players: 7, finish_last_turn: true}}
    - {env: {num_players: 3, max_turns: 50}}
    # Other bags.
    - {env: {num_players: 2, bag: {black: 12, blue: 6, red: 3}}}
    - {env: {num_players: 3, bag: {black: 30, blue: 3, red: 4, purple: 3}}}
    - {env: {num_players: 3, bag: {black: 8, purple: 2, green: 2}, max_turns: 20, finish_last_turn: true}}
    - {env: {num_players: 5, bag: {black: 25, blue: 8, purple: 1, green: 4}}}
    - {env: {num_players: 3, bag: {blue: 10, red: 10, purple: 10, green: 10}}, weight: 0.5}
    - {env: {num_players: 4, bag: {black: 100, blue: 30, red: 2, green: 1}, max_turns: 100_000}, weight: 0.5}
    - {env: {num_players: 2, bag: {black: 40}}, weight: 0.5}
evaluation: {against: [greedy, pretrained-v2], games: 1500}
