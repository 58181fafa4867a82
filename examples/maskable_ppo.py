"""Stock MaskablePPO against a bot. Usage: python maskable_ppo.py [GAME] [UPDATES]"""

import sys

import numpy as np
from sb3_contrib import MaskablePPO

from dice_envs.sb3 import DiceVecEnv


def train(game: str, updates: int) -> MaskablePPO:
    envs = DiceVecEnv(game, 256, opponents="random", reward="dense")
    model = MaskablePPO(
        "MlpPolicy", envs, learning_rate=3e-3, n_steps=16, batch_size=1024, n_epochs=2, seed=0
    )
    return model.learn(updates * 256 * 16)


def win_rate(model: MaskablePPO, game: str, games: int = 1000) -> float:
    envs = DiceVecEnv(game, games, opponents="random", seed=1)
    observations, playing, wins = envs.reset(), np.ones(games, bool), 0
    while playing.any():  # only each table's first game counts, or short games would weigh more
        actions, _ = model.predict(observations, action_masks=envs.action_masks())
        observations, rewards, dones, _ = envs.step(actions)
        wins += np.sum(playing & (rewards > 0))
        playing &= ~dones
    return wins / games


if __name__ == "__main__":
    game = sys.argv[1] if len(sys.argv) > 1 else "bluffers"
    model = train(game, int(sys.argv[2]) if len(sys.argv) > 2 else 60)
    print(f"wins {win_rate(model, game):.1%} of 1,000 games against random")
