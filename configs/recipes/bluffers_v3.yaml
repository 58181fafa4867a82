# Trains `pretrained-v3` for Bluffer's Dice: one network for every table size and rule, with `memory`
# or without. It meets only itself and the population. It copies `expert` at sound tables, and its
# memory tells it when a table is not one.
#
#   dice train bluffers_v3 --out runs/first
#   dice train bluffers_v3 --out runs/second --set init_from=runs/first seed=1 total_steps=1.7e8 \
#     ppo.learning_rate=3e-3 ppo.ent_coef=0.015 ppo.barrier_coef=0.005 ppo.final_ent_fraction=0.4 \
#     selfplay.teacher_coef=1.6 selfplay.variants.7.teacher_weight=24 \
#     selfplay.variants.1.weight=7 selfplay.variants.1.teacher_weight=1.8 \
#     selfplay.variants.2.weight=14 selfplay.variants.2.teacher_weight=5.6
#   dice train bluffers_v3 --set init_from=runs/second seed=2 total_steps=1.4e8 \
#     ppo.learning_rate=2e-3 ppo.ent_coef=0.01 ppo.barrier_coef=0.004 ppo.final_ent_fraction=0.4 \
#     selfplay.teacher_coef=1.6 selfplay.variants.7.teacher_weight=24 selfplay.variants.0.weight=11.5 \
#     selfplay.variants.1.weight=9 selfplay.variants.1.teacher_weight=1.8 \
#     selfplay.variants.2.weight=24 selfplay.variants.2.teacher_weight=5.2
#
# The later runs copy `expert` more closely with two players and no memory, where nothing else is safe,
# and spend more of their games at the usual tables.
game: bluffers
env: {memory: true}
seed: 0
total_steps: 300_000_000
checkpoint_every: 120
precision: float32
processes: 1
ppo:
  network: by_face
  net_arch: [96, 96]
  learning_rate: 6e-3
  final_lr_fraction: 0.02
  ent_coef: 0.04
  barrier_coef: 0.01
  final_ent_fraction: 0.15
  n_envs: 8192
  n_steps: 9
  batch_size: 8192
  gae_lambda: 0.7
selfplay:
  uneven_starts: 0.3
  magnet_coef: 0.1
  magnet_rate: 0.02
  averaging_rate: 0.005
  teacher: expert
  teacher_coef: 1.0
  variants:
    # The default rules. The learner has one seat against the population, so large tables need more of it.
    - {env: {num_players: 2}, weight: 9, population: 0.7, teacher_weight: 8.8}
    - {env: {num_players: 3}, weight: 5, population: 0.8, teacher_weight: 2.1}
    - {env: {num_players: 4}, weight: 11, population: 0.8, teacher_weight: 4.4}
    - {env: {num_players: 5}, weight: 3, population: 0.85, teacher_weight: 0.8}
    - {env: {num_players: 6}, weight: 6, population: 0.85, teacher_weight: 1.2}
    - {env: {num_players: 10}, weight: 4, population: 0.9, teacher_weight: 0.2}
    - {env: {num_players: 16}, weight: 4, population: 0.92, teacher_weight: 0.1}
    # Without memory, a table of bots cannot be told from a sound one.
    - {env: {num_players: 2, memory: false}, weight: 2, population: 0.3, teacher_weight: 5.1}
    - {env: {num_players: 3, memory: false}, weight: 1.5, population: 0.3, teacher_weight: 1.4}
    - {env: {num_players: 4, memory: false}, weight: 2.5, population: 0.35, teacher_weight: 2.2}
    - {env: {num_players: 6, memory: false}, weight: 1.5, population: 0.6, teacher_weight: 0.4}
    - {env: {num_players: 14, memory: false}, weight: 1.5, population: 0.8, teacher_weight: 0.1}
    # Other numbers of dice.
    - {env: {num_players: 2, num_dice: 10, opener: winner}, weight: 0.5, population: 0.7, teacher_weight: 0.1}
    - {env: {num_players: 4, num_dice: 8}, weight: 0.7, population: 0.8, teacher_weight: 0.1}
    - {env: {num_players: 12, num_dice: 10}, weight: 0.4, population: 0.9, teacher_weight: 0.01}
    - {env: {num_players: 8, num_dice: 1, opener: winner}, weight: 0.4, population: 0.7, teacher_weight: 0.06}
    # Each rule, with two players and with more.
    - {env: {num_players: 2, aces: plain}, weight: 0.6, population: 0.7, teacher_weight: 0.2}
    - {env: {num_players: 4, aces: plain}, weight: 0.9, population: 0.8, teacher_weight: 0.1}
    - {env: {num_players: 2, aces: wild_high}, weight: 0.6, population: 0.7, teacher_weight: 0.2}
    - {env: {num_players: 4, aces: wild_high}, weight: 0.9, population: 0.8, teacher_weight: 0.1}
    - {env: {num_players: 2, aces: wild_no_bid}, weight: 0.6, population: 0.7, teacher_weight: 0.2}
    - {env: {num_players: 4, aces: wild_no_bid}, weight: 0.9, population: 0.8, teacher_weight: 0.1}
    - {env: {num_players: 2, aces: perudo}, weight: 0.6, population: 0.7, teacher_weight: 0.2}
    - {env: {num_players: 4, aces: perudo}, weight: 0.9, population: 0.8, teacher_weight: 0.1}
    - {env: {num_players: 2, raise_rule: monotone}, weight: 0.6, population: 0.7, teacher_weight: 0.2}
    - {env: {num_players: 4, raise_rule: monotone}, weight: 0.9, population: 0.8, teacher_weight: 0.1}
    - {env: {num_players: 2, raise_rule: face_first}, weight: 0.6, population: 0.7, teacher_weight: 0.2}
    - {env: {num_players: 4, raise_rule: face_first}, weight: 0.9, population: 0.8, teacher_weight: 0.1}
    # Rules together.
    - {env: {num_players: 2, aces: perudo, palifico: true, spot_on: regain}, weight: 0.6, population: 0.7, teacher_weight: 0.2}
    - {env: {num_players: 5, aces: perudo, palifico: true, spot_on: regain}, weight: 2.5, population: 0.8, teacher_weight: 0.4}
    - {env: {num_players: 3, aces: wild_no_bid, spot_on: others_lose}, weight: 0.8, population: 0.7, teacher_weight: 0.2}
    - {env: {num_players: 6, num_dice: 4, aces: plain, raise_rule: monotone, spot_on: others_lose}, weight: 0.8, population: 0.8, teacher_weight: 0.1}
    - {env: {num_players: 3, num_dice: 7, aces: plain, raise_rule: face_first, spot_on: regain}, weight: 0.6, population: 0.7, teacher_weight: 0.1}
    - {env: {num_players: 7, num_dice: 3, aces: wild_high, raise_rule: face_first, palifico: true}, weight: 0.8, population: 0.8, teacher_weight: 0.1}
evaluation: {against: [population], games: 500}
