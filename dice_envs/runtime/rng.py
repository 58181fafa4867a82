"""SplitMix64, with its state inside the game's, so that a copy of a game rolls the same dice.

A state may also have a script, which decides its draws for OpenSpiel's chance nodes. For any other
state, the code that reads the script compiles to nothing.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dice_envs.jit import inlined_kernel
from dice_envs.runtime.arrays import Ints
from dice_envs.runtime.core import Core
from dice_envs.runtime.intrinsics import script_of

STREAM = np.dtype([("rng", np.uint64)])  # a record that has nothing but a stream
UNIFORM, BELOW, CHANCE, PICK, ROLL = range(5)  # the kinds of draw
MOST_DRAWS = 1024  # in one scripted move
SCRIPT = np.dtype(
    [
        # How many draws have answers, and how many the move has asked for so far.
        *((name, np.int64) for name in ("given", "asked", "is_idle")),
        *((name, np.int64) for name in ("kind", "size", "sides")),  # of the first without an answer
        ("weights", np.int64, 16),
        ("answers", np.int64, MOST_DRAWS),
    ]
)

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_MIX_1 = np.uint64(0xBF58476D1CE4E5B9)
_MIX_2 = np.uint64(0x94D049BB133111EB)
_BITS = np.uint64(60)
_FRACTION = np.uint64(2**60 - 1)


def stream_seeds(seed: int | None, count: int) -> NDArray[np.uint64]:
    """One starting state for each game. A game's state does not depend on `count`."""
    return np.random.default_rng(seed).integers(2**64, size=count, dtype=np.uint64)


@inlined_kernel
def next_word(game: Core) -> np.uint64:
    game.rng += _INCREMENT
    word = game.rng
    word = (word ^ (word >> np.uint64(30))) * _MIX_1
    word = (word ^ (word >> np.uint64(27))) * _MIX_2
    return word ^ (word >> np.uint64(31))


@inlined_kernel
def _next_fraction(game: Core) -> np.uint64:
    """A uniform number in [0, 1) with 60 binary places, which leaves room to multiply by 16."""
    return next_word(game) >> np.uint64(4)


@inlined_kernel
def _next_uniform(game: Core) -> float:
    return float(_next_fraction(game) >> np.uint64(7)) / 2.0**53


@inlined_kernel
def _answer(script: Any, is_open: bool, kind: int, size: int, sides: int) -> int:
    """The script's answer to a draw that `is_open` to chance, or -1 to let the stream decide."""
    if script is None:
        return -1
    if script.is_idle or not is_open:
        return -1
    script.asked += 1
    if script.asked <= script.given:
        return int(script.answers[script.asked - 1])
    if script.asked == script.given + 1:
        script.kind, script.size, script.sides = kind, size, sides
    return -1


@inlined_kernel
def _note_weights(script: Any, counts: Ints) -> None:
    if script is not None and script.asked <= script.given:
        for index in range(len(counts)):
            script.weights[index] = counts[index]


@inlined_kernel
def _make_idle(script: Any) -> None:
    if script is not None:
        script.is_idle = True


@inlined_kernel
def ignore_draws(game: Core) -> None:
    """Say that the rest of this move's draws cannot matter, so that they get no chance nodes."""
    _make_idle(script_of(game))


@inlined_kernel
def uniform(game: Core) -> float:
    """Draw from a game's own random stream.

    Returns:
        A uniform number in [0, 1).
    """
    answer = _answer(script_of(game), True, UNIFORM, 0, 0)
    return _next_uniform(game) if answer < 0 else (answer + 0.5) / 2.0**32


@inlined_kernel
def below(game: Core, bound: int) -> int:
    """Draw a whole number from a game's own random stream.

    Args:
        game: The state.
        bound: How many values there are.

    Returns:
        One of 0 to `bound - 1`, each as likely as the others.
    """
    answer = _answer(script_of(game), bound > 1, BELOW, bound, 0)
    return int(_next_uniform(game) * bound) if answer < 0 else answer


@inlined_kernel
def happens(game: Core, chance: float) -> bool:
    answer = _answer(script_of(game), 0 < chance < 1, CHANCE, int(chance * 2.0**53), 0)
    return _next_uniform(game) < chance if answer < 0 else answer > 0


@inlined_kernel
def pick(game: Core, counts: Ints, total: int) -> int:
    """One of up to 16 indices, in proportion to its count."""
    _note_weights(script_of(game), counts)
    index = _answer(script_of(game), True, PICK, total, len(counts))
    if index < 0:
        drawn, index = int(_next_uniform(game) * total), 0
        while drawn >= counts[index]:
            drawn, index = drawn - counts[index], index + 1
    return index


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
    answer = _answer(script_of(game), num_dice > 0, ROLL, num_dice, len(counts))
    if answer >= 0:
        for side in range(len(counts)):
            counts[side] += answer >> 4 * side & 15
        return
    for _ in range(num_dice):
        fraction *= np.uint64(len(counts))
        counts[fraction >> _BITS] += 1
        fraction &= _FRACTION
