"""Self-play with stock MaskablePPO, against itself and a pool of its snapshots.

Usage: python snapshot_pool.py [GAME] [SNAPSHOTS]
"""

import copy
import sys

from sb3_contrib import MaskablePPO

from dice_envs import Mixture
from dice_envs.sb3 import DiceVecEnv
from dice_training import load_agent, play_match

STEPS_PER_SNAPSHOT = 16_384
POOL_SIZE = 8


def train(game: str, snapshots: int) -> MaskablePPO:
    envs = DiceVecEnv(game, 256, reward="dense")
    model = MaskablePPO(
        "MlpPolicy", envs, learning_rate=3e-3, n_steps=16, batch_size=1024, n_epochs=2, seed=0
    )
    pool = []
    for _ in range(snapshots):
        # An agent that is made from a model follows its weights. A copy of the agent does not.
        pool.append(copy.deepcopy(load_agent(model, envs)))
        envs.opponents = Mixture([(model, 1), (Mixture(pool[-POOL_SIZE:]), 1)])
        model.learn(STEPS_PER_SNAPSHOT, reset_num_timesteps=False)
    return model


if __name__ == "__main__":
    game = sys.argv[1] if len(sys.argv) > 1 else "bluffers"
    model = train(game, int(sys.argv[2]) if len(sys.argv) > 2 else 15)
    result = play_match(model.get_env(), model, "random", games=1000)
    print(f"wins {result.win_rate:.1%} of {result.games:,} games against random")
