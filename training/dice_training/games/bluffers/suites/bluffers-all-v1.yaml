# A published suite never changes. Copy it to a new version instead.
name: bluffers-all
version: 1
description: Bluffer's Dice across table sizes and house rules
game: bluffers
seed: 9100
games: 2400
exploiter: {env: {num_players: 4}, games: 96}
scenarios:
  2 players: {opponents: [sampler]}
  3 players: {opponents: [profiler, trapper], games: 1200}
  4 players: {opponents: [counter, sampler, daredevil]}
  6 players: {opponents: [trapper, counter, sampler, daredevil, trapper]}
  10 players:
    opponents: [counter, trapper, daredevil, counter, trapper, daredevil, counter, trapper, daredevil]
  Perudo:
    env: {aces: perudo, palifico: true, spot_on: regain}
    opponents: [trapper, counter, sampler]
  spot on: {env: {spot_on: others_lose}, opponents: [sampler, counter]}
  plain aces:
    env: {num_dice: 3, aces: plain, raise_rule: monotone}
    opponents: [daredevil, trapper, sampler]
  face first: {env: {aces: wild_high, raise_rule: face_first}, opponents: [counter, sampler]}
  eight sides: {env: {num_sides: 8, aces: wild_no_bid, opener: winner}, opponents: [trapper]}
