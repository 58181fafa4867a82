# Trains nfsp.py on the one-die round that papers report. Run `dice train nfsp.yaml` in this folder.
game: bluffers
env: {num_dice: 1, single_round: true, aces: wild_high}
total_steps: 1_000_000
algorithm: nfsp:NFSP
algorithm_kwargs: {moves: 16}
evaluation: {exploitability: true}
