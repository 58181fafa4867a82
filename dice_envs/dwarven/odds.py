"""Exact chances in Dwarven Dice, with every later reroll played for the goal in question."""

import functools
from collections.abc import Iterator
from math import comb

import numpy as np

from dice_envs.dwarven.pieces import HORNS, NUM_DICE, SET_SIZE
from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Floats


def _outcomes(dice: int, reroll_sides: int) -> Iterator[tuple[int, bool, float]]:
    """Each roll, as: dice that show the wanted symbol, whether another can reroll, the chance."""
    for hits in range(dice + 1):
        chance = comb(dice, hits) * (1 / 6) ** hits * (5 / 6) ** (dice - hits)
        stuck = (1 - reroll_sides / 5) ** (dice - hits)
        yield hits, False, chance * stuck
        if hits < dice:
            yield hits, True, chance * (1 - stuck)


@functools.cache
def _set_chance(dice: int, needed: int, is_drink: bool) -> float:
    """Of rolling `needed` more of a symbol. Beers and horns can also be spent to reroll."""
    if needed == 0:
        return 1.0
    total = 0.0
    for hits, can_reroll, chance in _outcomes(dice, 1 if is_drink else 2):
        if hits >= needed:
            total += chance
        elif can_reroll:
            total += chance * _set_chance(dice - hits - 1, needed - hits, is_drink)
        elif is_drink and hits:
            total += chance * _set_chance(dice - hits, needed - hits + 1, is_drink)
    return total


@functools.cache
def _attack_chance(dice: int, defender_dice: int) -> float:
    total = 0.0
    for heads, can_reroll, chance in _outcomes(dice, 2):
        if heads:
            total += chance * sum(
                p for rolled, _, p in _outcomes(defender_dice, 2) if rolled < heads
            )
        elif can_reroll:
            total += chance * _attack_chance(dice - 1, defender_dice)
    return total


def _challenge_chance(dice: int) -> float:
    """Of winning a challenge made with this many dice, the head included."""
    return _attack_chance((dice - 1) // 2, dice // 2) if dice >= 3 else 0.0


@functools.cache
def _raid_chance(dice: int) -> float:
    """Of rolling a head, and then winning a challenge with it."""
    return sum(
        chance * (_challenge_chance(dice) if heads else _raid_chance(dice - 1))
        for heads, can_reroll, chance in _outcomes(dice, 2)
        if heads or can_reroll
    )


_DICE = range(NUM_DICE + 1)
CHALLENGE_CHANCE = np.array([_challenge_chance(dice) for dice in _DICE])
RAID_CHANCE = np.array([_raid_chance(dice) for dice in _DICE], np.float64)
# [the symbol is beer or horns, dice to roll, dice needed]
SET_CHANCE = np.array(
    [
        [[_set_chance(dice, needed, is_drink) for needed in range(SET_SIZE + 1)] for dice in _DICE]
        for is_drink in (False, True)
    ]
)


def _roll_chances(drink_sides: int, head_sides: int) -> Floats:
    """[dice, hits, whether another die is a drink, whether one is a head]."""
    chances = np.zeros((NUM_DICE + 1, NUM_DICE + 1, 2, 2))
    for dice in _DICE:
        for hits in range(dice + 1):
            no_drink, no_head, neither = (
                (1 - sides / 5) ** (dice - hits)
                for sides in (drink_sides, head_sides, drink_sides + head_sides)
            )
            both = 1 - no_drink - no_head + neither
            others = np.array([[neither, no_drink - neither], [no_head - neither, both]])
            chances[dice, hits] = comb(dice, hits) * 5 ** (dice - hits) / 6**dice * others.round(12)
    return chances


# By the symbol that counts as a hit: a tool, a drink, the head.
ROLLS = np.array([_roll_chances(2, 1), _roll_chances(1, 1), _roll_chances(2, 0)])


@kernel
def set_chance(symbol: int, dice: int, needed: int) -> float:
    return float(SET_CHANCE[int(symbol <= HORNS), max(0, dice), needed])
