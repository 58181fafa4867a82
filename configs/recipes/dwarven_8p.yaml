# Trains `pretrained` for Dwarven Dice with 8 players, by self-play alone.
game: dwarven
env: {num_players: 8}
seed: 0
total_steps: 20_000_000
precision: float32
processes: 1
ppo: {net_arch: [128, 128]}
selfplay: {waiting_values: true}
