# Self-play with the network in own_network.py.
game: bluffers
total_steps: 3_000_000
ppo:
  network: own_network:BidGRU
  network_kwargs: {width: 64}
  optimizer: soap
  learning_rate: 0.01
  final_ent_fraction: 0.1
