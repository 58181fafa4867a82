"""The heuristic value of the end of a turn, for the leaves of the `expectimax` bot's search.

The player is in seat 0. Gems are floats, since random draws count at their expectation.
"""

import math
from typing import NamedTuple

from dice_envs.dwarven.odds import set_chance
from dice_envs.dwarven.pieces import (
    CAPTURES,
    NUM_COLOURS,
    NUM_DICE,
    NUM_SYMBOLS,
    POINTS,
    SET_SIZE,
)
from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Floats, Ints

# The rows of a [pile, colour] array, which the rivals' rows follow. CLOCK holds one number: one
# over the turns that are left.
CLOCK, BAG, TABLE, OWN = range(4)


class Weights(NamedTuple):
    """The values were fitted by playing matches."""

    last_doubt: float = 11.0  # the lead, in points, that is worth one log-odds near the end
    doubt_growth: float = 8.1  # and its growth with the root of the gems in the bag
    next_take: float = 0.52  # how much of its best expected capture the next player gets
    other_takes: float = 0.27  # and of its other captures
    exposure: float = 0.49  # the part of a player's richest colour that challenges will take
    mining_luck: float = 0.47  # gems mined with each die of a roll to come
    haste: float = 0.65  # the fear that the turns will run out before the bag does


@kernel
def win_chance(piles: Floats, passed: Ints, weights: Weights) -> float:
    """If the turn ended here, with these unfinished sets passing to the next player."""
    left = 0.0
    for colour in range(NUM_COLOURS):
        left += piles[BAG, colour]
    if left < 0.5:
        return _final_share(piles)
    doubt = weights.last_doubt + weights.doubt_growth * math.sqrt(left)
    own, odds_against = _safe_points(piles[OWN], weights), 0.0
    for rival in range(OWN + 1, len(piles)):
        theirs = _safe_points(piles[rival], weights)
        if rival == OWN + 1:
            theirs += _next_take(piles[TABLE], passed, weights)
        odds_against += math.exp((theirs - own) / doubt)
    return 1 / (1 + odds_against) / (1 + weights.haste * left * piles[CLOCK, 0])


@kernel
def _points(gems: Floats) -> float:
    points = 0.0
    for colour in range(NUM_COLOURS):
        points += gems[colour] * POINTS[colour]
    return points


@kernel
def _safe_points(gems: Floats, weights: Weights) -> float:
    richest = 0.0
    for colour in range(NUM_COLOURS):
        richest = max(richest, gems[colour] * POINTS[colour])
    return _points(gems) - weights.exposure * richest


@kernel
def _next_take(table: Floats, passed: Ints, weights: Weights) -> float:
    best = everything = 0.0
    for symbol in range(NUM_SYMBOLS):
        colour, held = CAPTURES[symbol], passed[symbol]
        take = table[colour] * POINTS[colour] * set_chance(symbol, NUM_DICE - held, SET_SIZE - held)
        best, everything = max(best, take), everything + take
    return weights.next_take * best + weights.other_takes * (everything - best)


@kernel
def _final_share(piles: Floats) -> float:
    own, leaders = _points(piles[OWN]), 1
    for rival in range(OWN + 1, len(piles)):
        lead = own - _points(piles[rival])
        if lead < -0.5:
            return 0.0
        leaders += lead < 0.5
    return 1 / leaders


@kernel
def draw_gems(piles: Floats, count: float) -> None:
    """Move the expected result of `count` random draws from the bag to the table."""
    part = min(1.0, count / max(piles[BAG].sum(), 1e-9))
    for colour in range(NUM_COLOURS):
        moved = part * piles[BAG, colour]
        piles[BAG, colour] -= moved
        piles[TABLE, colour] += moved


@kernel
def take_all(piles: Floats, source: int, colour: int) -> None:
    piles[OWN, colour] += piles[source, colour]
    piles[source, colour] = 0


@kernel
def copy_piles(source: Floats, target: Floats) -> None:
    for pile in range(len(source)):
        for colour in range(NUM_COLOURS):
            target[pile, colour] = source[pile, colour]
