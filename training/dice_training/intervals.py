"""95% intervals for win rates whose games come in groups that share their rolls."""

import math

import numpy as np

from dice_envs.runtime.arrays import Floats, Ints

Z = 1.959964


def win_interval(shares: Floats, groups: Ints) -> tuple[float, float]:
    """Wilson's interval, for as many independent games as these are worth.

    That number comes from the spread between groups, so pairing narrows the interval just as far
    as it removes luck. Two imaginary groups, one won and one lost, keep a small or lucky sample
    from claiming to have no spread.
    """
    sizes, wins = np.bincount(groups), np.bincount(groups, shares)
    padded_sizes = np.append(sizes, [sizes.max()] * 2)
    padded_wins = np.append(wins, [0, sizes.max()])
    centre = padded_wins.sum() / padded_sizes.sum()
    spread = np.square(padded_wins - centre * padded_sizes).sum()
    worth = centre * (1 - centre) * padded_sizes.sum() * sizes.sum() / spread
    return wilson(float(np.clip(shares.mean(), 0, 1)), float(worth))


def wilson(rate: float, games: float) -> tuple[float, float]:
    pull = Z**2 / games
    middle = (rate + pull / 2) / (1 + pull)
    margin = Z * math.sqrt(max(0, rate * (1 - rate)) / games + pull / (4 * games)) / (1 + pull)
    return max(0.0, min(rate, middle - margin)), min(1.0, max(rate, middle + margin))
