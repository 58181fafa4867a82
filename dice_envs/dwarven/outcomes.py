"""Everything that can follow a move, with its chance: the chance nodes of a search.

The rules play each move, and the roll or draw that they made is then replaced by each of the
others that they could have made.
"""

import functools
from itertools import combinations_with_replacement
from math import comb, factorial

import numpy as np

from dice_envs.dwarven.observation import read_position
from dice_envs.dwarven.odds import CHALLENGE_CHANCE
from dice_envs.dwarven.pieces import (
    BOMB_GEMS,
    CHALLENGE,
    MAX_GEMS,
    NUM_COLOURS,
    NUM_DICE,
    NUM_SYMBOLS,
    ROLL,
    SPEND_AXE,
    SPEND_BEER,
    SPEND_BOMB,
    SPEND_HORNS,
    SPENDING,
)
from dice_envs.dwarven.rules import challenge_target, end_turn, finish, give_gems, total
from dice_envs.game import Game
from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Floats, Ints, Records

Outcomes = tuple[Records, Floats]


@kernel
def read_positions(observations: Floats, rules: Records, games: Records) -> None:
    for row in range(len(games)):
        read_position(observations[row], rules[0], games[row])


def list_outcomes(games: Records, game: Game, actions: Ints) -> tuple[Records, Ints, Floats]:
    """The positions that follow each game's action, whose action each follows, and its chance.

    A challenge is played out with every reroll taken. The next player's roll is one of a few
    typical ones.
    """
    rules, played, rows = game.rules, games.copy(), np.arange(len(games))
    actions = np.ascontiguousarray(actions)
    rewards = np.empty((len(games), game.num_players), np.float32)
    game.kernels.step(played, rules, rows, actions, rewards)
    parts = [
        _outcomes(games[row : row + 1], played[row : row + 1], rules, action)
        for row, action in enumerate(actions.tolist())
    ]
    positions, chances = zip(*parts, strict=True)
    sources = np.repeat(rows, list(map(len, chances)))
    joined = np.concatenate([part.view(np.uint8) for part in positions]).view(games.dtype)
    return _spread_next_rolls(joined, sources, np.concatenate(chances), games["turn"][sources])


def _spread_next_rolls(
    positions: Records, sources: Ints, chances: Floats, turns: Ints
) -> tuple[Records, Ints, Floats]:
    """A single roll's luck would count for or against every move that ends the turn."""
    rolled = (positions["turn"] > turns) & (positions["dice"].sum(axis=1) == NUM_DICE)
    copies = np.where(rolled, len(_TYPICAL_ROLLS), 1)
    rows = np.repeat(np.arange(len(positions)), copies)
    spread = positions.view(np.uint8).reshape(len(positions), -1)[rows].view(positions.dtype)[:, 0]
    spread["dice"][rolled[rows]] = np.tile(_TYPICAL_ROLLS, (rolled.sum(), 1))
    return spread, sources[rows], (chances / copies)[rows]


def _outcomes(before: Records, after: Records, rules: Records, action: int) -> Outcomes:
    if action >= CHALLENGE:
        both = np.repeat(before, 2)
        _settle_both_ways(both, rules, action, np.zeros(rules["num_players"][0], np.float32))
        chance = CHALLENGE_CHANCE[before["dice"].sum()]
        return both, np.array([chance, 1 - chance])
    if action in (SPEND_AXE, SPEND_BOMB):
        bag = before["bag"][0]
        draws = _multisets(NUM_COLOURS, int(bag.sum() - after["bag"].sum()))[0]
        ways = _CHOOSE[bag, draws].prod(axis=1)
        draws, ways = draws[ways > 0], ways[ways > 0]
        positions = np.repeat(after, len(draws))
        positions["bag"], positions["table"] = bag - draws, before["table"] + draws
        return positions, ways / ways.sum()
    rolled = action in (SPEND_BEER, SPEND_HORNS, ROLL)
    if rolled and after["turn"] == before["turn"] and after["phase"] == SPENDING:
        rolls, chances = _multisets(NUM_SYMBOLS, int(after["dice"].sum()))
        positions = np.repeat(after, len(rolls))
        positions["dice"] = rolls
        return positions, chances
    return after, np.ones(1)


@kernel
def _settle_both_ways(games: Records, rules: Records, action: int, rewards: Floats) -> None:
    """The first game's challenge is won, and the second's lost."""
    defender, colour = challenge_target(games[0], rules[0], action)
    gems = games[0].gems[defender, colour]
    give_gems(games[0], rules[0], defender, colour, -gems, rewards)
    give_gems(games[0], rules[0], games[0].to_move, colour, gems, rewards)
    for row in range(2):
        if total(games[row].bag) == 0:
            finish(games[row], rules[0])
        else:
            end_turn(games[row], rules[0])


@functools.cache
def _multisets(kinds: int, size: int) -> tuple[Ints, Floats]:
    """Every way to count `size` things by kind, and its chance if the kinds are alike."""
    choices = combinations_with_replacement(range(kinds), size)
    counts = np.array(
        [np.bincount(np.array(choice, np.int64), minlength=kinds) for choice in choices]
    )
    orders = factorial(size) / _FACTORIALS[counts].prod(axis=1)
    return counts, orders / kinds**size


# The three likeliest shapes of a full roll, turned so that every symbol takes every place.
_SHAPES = ((3, 1, 0, 2, 1, 1), (2, 2, 1, 2, 0, 1), (3, 0, 2, 2, 1, 0))
_TYPICAL_ROLLS = np.array(
    [np.roll(shape, turn) for shape in _SHAPES for turn in range(NUM_SYMBOLS)]
)
_FACTORIALS = np.array([factorial(count) for count in range(NUM_DICE + 1)], np.float64)
_CHOOSE = np.array(
    [[comb(gems, drawn) for drawn in range(BOMB_GEMS + 1)] for gems in range(MAX_GEMS + 1)],
    np.float64,
)
