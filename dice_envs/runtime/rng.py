"""SplitMix64, with its state inside the game's, so that a copy of a game rolls the same dice."""

import numpy as np
from numpy.typing import NDArray

from dice_envs.jit import inlined_kernel
from dice_envs.runtime.arrays import Ints
from dice_envs.runtime.core import Core

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_MIX_1 = np.uint64(0xBF58476D1CE4E5B9)
_MIX_2 = np.uint64(0x94D049BB133111EB)
_BITS = np.uint64(60)
_FRACTION = np.uint64(2**60 - 1)


def stream_seeds(seed: int | None, count: int) -> NDArray[np.uint64]:
    """One starting state for each game. A game's state does not depend on `count`."""
    return np.random.default_rng(seed).integers(2**64, size=count, dtype=np.uint64)


@inlined_kernel
def _next_fraction(game: Core) -> np.uint64:
    """A uniform number in [0, 1) with 60 binary places, which leaves room to multiply by 16."""
    game.rng += _INCREMENT
    word = game.rng
    word = (word ^ (word >> np.uint64(30))) * _MIX_1
    word = (word ^ (word >> np.uint64(27))) * _MIX_2
    return (word ^ (word >> np.uint64(31))) >> np.uint64(4)


@inlined_kernel
def uniform(game: Core) -> float:
    """Draw from a game's own random stream.

    Returns:
        A uniform number in [0, 1).
    """
    return float(_next_fraction(game) >> np.uint64(7)) / 2.0**53


@inlined_kernel
def below(game: Core, bound: int) -> int:
    """Draw a whole number from a game's own random stream.

    Args:
        game: The state.
        bound: How many values there are.

    Returns:
        One of 0 to `bound - 1`, each as likely as the others.
    """
    return int(uniform(game) * bound)


@inlined_kernel
def roll(game: Core, num_dice: int, counts: Ints) -> None:
    counts[:] = 0
    add_roll(game, num_dice, counts)


@inlined_kernel
def add_roll(game: Core, num_dice: int, counts: Ints) -> None:
    """Roll up to ten dice of `len(counts)` sides, and add each to the count of its side.

    The dice are the leading digits of one draw. So a roll uses up the same randomness whatever
    its size, and two games from one seed see the same dice even after they have diverged.
    """
    fraction = _next_fraction(game)
    for _ in range(num_dice):
        fraction *= np.uint64(len(counts))
        counts[fraction >> _BITS] += 1
        fraction &= _FRACTION
