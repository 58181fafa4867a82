"""A rough chance to win a game of Bluffer's Dice, from the counts of dice alone.

If every seat lost dice at a steady rate, the time until it is out would be gamma-distributed, and
the last one out wins.
"""

import numpy as np
from scipy.special import gammainc

from dice_envs.bluffers.options import MAX_DICE
from dice_envs.jit import math_kernel
from dice_envs.runtime.arrays import Floats, Ints, Records
from dice_envs.runtime.core import PLAYING

OWN_RATE = 0.85  # at which the seat in question loses dice, for 1 of any other's

_DICE, _TIMES = np.arange(1, MAX_DICE + 1)[:, None], np.linspace(0, 5, 25) ** 2
_MIDDLES = (_TIMES[1:] + _TIMES[:-1]) / 2
# [dice, span of time]: the chance that the seat goes out then, and that a rival is out by then.
_GOES_OUT = np.vstack([0 * _MIDDLES, np.diff(gammainc(_DICE, OWN_RATE * _TIMES))]).astype("f")
_IS_OUT = np.vstack([1 + 0 * _MIDDLES, gammainc(_DICE, _MIDDLES)]).astype("f")


def win_chances(states: Records, seats: Ints) -> Floats:
    """For one seat in each game. In a finished game, its share of the win."""
    chances = np.empty(len(states))
    _win_chances(states, seats, _GOES_OUT, _IS_OUT, np.empty_like(_IS_OUT[0]), chances)
    return chances


@math_kernel
def _win_chances(
    states: Records, seats: Ints, goes_out: Floats, is_out: Floats, last: Floats, chances: Floats
) -> None:
    for row in range(len(states)):
        game, seat = states[row], seats[row]
        if game.status != PLAYING:
            chances[row] = game.won[seat] / max(1, game.won.sum())
            continue
        last[:] = 1
        for other in range(len(game.dice_counts)):
            if other == seat or game.dice_counts[other] > 0:
                factors = (goes_out if other == seat else is_out)[game.dice_counts[other]]
                for span in range(len(last)):
                    last[span] *= factors[span]
        chances[row] = last.sum()
