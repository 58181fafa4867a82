# Trains `pretrained-v2` for Bluffer's Dice: one network for every table size and rule, with `memory`
# or without. It meets only itself and the population, and copies `expert`'s tables in the first variant.
game: bluffers
env: {memory: true}
seed: 0
total_steps: 260_000_000
checkpoint_every: 120
precision: float32
processes: 1
ppo:
  network: by_face
  net_arch: [64, 64]
  learning_rate: 4e-3
  final_lr_fraction: 0.02
  ent_coef: 0.08
  barrier_coef: 0.02
  final_ent_fraction: 0.15
  n_envs: 8192
  n_steps: 5
  batch_size: 8192
  gae_lambda: 0.5
selfplay:
  population: 0.15
  uneven_starts: 0.3
  magnet_coef: 0.08
  magnet_rate: 0.015
  averaging_rate: 0.007
  teacher: expert
  teacher_coef: 2
  variants:
    # The default rules. The learner has one seat against the population, so large tables need more of it.
    - {env: {num_players: 2}, weight: 4, population: 0.5}
    - {env: {num_players: 3}, weight: 7}
    - {env: {num_players: 4}, weight: 7}
    - {env: {num_players: 5}, weight: 2}
    - {env: {num_players: 6}, weight: 4, population: 0.25}
    - {env: {num_players: 10}, weight: 2, population: 0.6}
    - {env: {num_players: 16}, weight: 3, population: 0.7}
    - {env: {num_players: 2, memory: false}, population: 0.3}
    - {env: {num_players: 3, memory: false}, weight: 4, population: 0.08}
    - {env: {num_players: 4, memory: false}, weight: 4, population: 0.2}
    - {env: {num_players: 6, memory: false}, weight: 3, population: 0.4}
    - {env: {num_players: 14, memory: false}, weight: 2, population: 0.6}
    # Other numbers of dice.
    - {env: {num_players: 2, num_dice: 10, opener: winner}, population: 0.3}
    - {env: {num_players: 4, num_dice: 8}, population: 0.3}
    - {env: {num_players: 12, num_dice: 10}, weight: 0.5, population: 0.6}
    - {env: {num_players: 8, num_dice: 1, opener: winner}, weight: 0.5, population: 0.3}
    # Each rule, with two players and with more.
    - {env: {num_players: 2, aces: plain}, population: 0.4}
    - {env: {num_players: 4, aces: plain}, weight: 1.5, population: 0.4}
    - {env: {num_players: 2, aces: wild_high}, population: 0.4}
    - {env: {num_players: 4, aces: wild_high}, population: 0.4}
    - {env: {num_players: 4, aces: wild_no_bid}, population: 0.4}
    - {env: {num_players: 2, aces: perudo}, population: 0.4}
    - {env: {num_players: 4, aces: perudo}, population: 0.5}
    - {env: {num_players: 2, raise_rule: monotone}, population: 0.4}
    - {env: {num_players: 4, raise_rule: monotone}, weight: 1.5, population: 0.4}
    - {env: {num_players: 2, raise_rule: face_first}, population: 0.4}
    - {env: {num_players: 4, raise_rule: face_first}, weight: 1.5, population: 0.4}
    # Rules together.
    - {env: {num_players: 2, aces: perudo, palifico: true, spot_on: regain}, population: 0.4}
    - {env: {num_players: 5, aces: perudo, palifico: true, spot_on: regain}, weight: 2, population: 0.5}
    - {env: {num_players: 3, aces: wild_no_bid, spot_on: others_lose}, population: 0.4}
    - {env: {num_players: 6, num_dice: 4, aces: plain, raise_rule: monotone, spot_on: others_lose}, population: 0.4}
    - {env: {num_players: 3, num_dice: 7, aces: plain, raise_rule: face_first, spot_on: regain}, population: 0.4}
    - {env: {num_players: 7, num_dice: 3, aces: wild_high, raise_rule: face_first, palifico: true}, population: 0.4}
evaluation: {against: [population], games: 500}
