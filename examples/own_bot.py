"""A Bluffer's Dice bot of your own. In this folder, `dice eval own_bot:Doubter --game bluffers`."""

import numpy as np

from dice_envs import bluffers
from dice_training import play_match


class Doubter:
    """Calls any bid that is less likely than not, and otherwise makes the lowest raise."""

    def __init__(self, env):
        self.bid_holds = env.unwrapped.game.layout["bid_odds"].start

    def probabilities(self, observations, action_masks):
        call = action_masks.shape[1] - 1
        doubts = action_masks[:, call] & (observations[:, self.bid_holds] < 0.5)
        return np.eye(call + 1)[np.where(doubts, call, action_masks.argmax(axis=1))]


if __name__ == "__main__":
    env = bluffers.env()
    result = play_match(env, Doubter(env), "probabilistic", games=2000)
    print(f"wins {result.win_rate:.1%} of 2,000 games against probabilistic")
