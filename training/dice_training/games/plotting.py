"""What the games' policy plots share."""

import numpy as np

from dice_envs.game import Game
from dice_envs.runtime.arrays import Floats, Ints
from dice_envs.runtime.engine import Engine

FEWEST = 20  # samples behind a cell that is shown


def dealt(game: Game, count: int, seed: int) -> Engine:
    engine = Engine(game, count, seed)
    engine.start(engine.all_rows)
    return engine


def group_means(values: Floats, groups: Ints, count: int) -> Floats:
    """[group, column], with NaN for a group of too few samples."""
    sums, sizes = np.zeros((count, values.shape[1])), np.bincount(groups, minlength=count)
    np.add.at(sums, groups, values)
    return sums / np.where(sizes >= FEWEST, sizes, np.nan)[:, None]
