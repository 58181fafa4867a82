"""Bayes' rule over the hands of many games at once.

A seat's moves depend only on its own hand and on the bids. So, given the seats' policies, the
posterior over each hand is independent of the others, at a table of any size.
"""

import functools
from itertools import combinations_with_replacement
from math import comb, factorial

import numpy as np

from dice_envs.agents import Agent, ask
from dice_envs.bluffers.game import BluffersDice
from dice_envs.bluffers.state import FACES
from dice_envs.runtime.arrays import Floats, Ints, Records
from dice_envs.runtime.engine import Engine

FLOATS_AT_ONCE = 2**19


def count_hands(dice: int, sides: int) -> int:
    return comb(dice + sides - 1, dice)


@functools.lru_cache(maxsize=32)
def every_hand(dice: int, sides: int) -> tuple[Ints, Floats]:
    """`[hand, face]`: how many dice show the face. With it, the chance of rolling each hand."""
    rolls = np.array([*combinations_with_replacement(range(1, sides + 1), dice)], np.int8)
    hands = (rolls[:, :, None] == np.arange(FACES)).sum(axis=1, dtype=np.int8)
    factorials = np.array([factorial(count) for count in range(dice + 1)], float)
    return hands, factorials[dice] / factorials[hands].prod(axis=1) / sides**dice


class HandSpace:
    """The hands that a seat may hold, numbered for each count of dice.

    Where there are over `most`, a sample of rolls stands in for them, and nothing is exact.
    """

    def __init__(self, game: BluffersDice, most: int | None = None) -> None:
        sides, largest = game.options.num_sides, max(game.options.starting_dice)
        needed = count_hands(largest, sides)
        self.game, self.size = game, min(needed, most or needed)
        self.is_exact = self.size == needed
        self.hands = np.zeros((largest + 1, self.size, FACES), np.int8)
        self.priors = np.zeros((largest + 1, self.size))
        for dice in range(largest + 1):
            if count_hands(dice, sides) <= self.size:
                hands, chances = every_hand(dice, sides)
            else:
                fair = np.isin(range(FACES), range(1, sides + 1)) / sides
                hands = np.random.default_rng(dice).multinomial(dice, fair, self.size)
                chances = np.full(self.size, 1 / self.size)
            self.hands[dice, : len(hands)], self.priors[dice, : len(hands)] = hands, chances

    def before_bids(self, states: Records) -> Floats:
        """`[game, seat, hand]`."""
        return self.priors[states["dice_counts"][:, : self.game.num_players]]

    def after_moves(
        self, chances: Floats, states: Records, actions: Ints, policy: Agent, tremble: float = 0.0
    ) -> Floats:
        """The movers' `chances`, `[game, hand]`, once they have taken `actions` by `policy`.

        With the chance `tremble`, a move is at random. A row is all zeros if no hand explains it.
        """
        owners, hands = np.nonzero(chances)
        updated = chances.copy()
        step = FLOATS_AT_ONCE // self.game.observation_size + 1
        for start in range(0, len(owners), step):
            rows, held = owners[start : start + step], hands[start : start + step]
            supposed = Engine.of(self.game, states.take(rows))
            self._give(supposed.states, supposed.movers(supposed.all_rows), held)
            observations, masks = supposed.observe(supposed.all_rows)
            weights = ask(policy, observations, masks, supposed.describe)
            likelihoods = weights[supposed.all_rows, actions[rows]] / weights.sum(axis=1)
            updated[rows, held] *= (1 - tremble) * likelihoods + tremble / masks.sum(axis=1)
        return updated / np.maximum(updated.sum(axis=1, keepdims=True), np.finfo(float).tiny)

    def worlds(
        self,
        states: Records,
        viewers: Ints,
        chances: Floats,
        count: int,
        random: np.random.Generator,
    ) -> Records:
        """`count` copies of each state in turn, with all hands but the viewer's drawn anew.

        Each seat's draws are spread evenly over its chances, which steadies a mean over them.
        """
        worlds = states.take(np.repeat(np.arange(len(states)), count))
        for seat in range(self.game.num_players):
            games = np.flatnonzero(viewers != seat)
            edges = chances[games, seat].cumsum(axis=1)
            draws = (np.arange(count) + random.random((len(games), 1))) / count
            # With each game's edges lifted above the last one's, one search serves them all.
            lifts = np.arange(len(games))[:, None]
            lifted = (edges / edges[:, -1:] + lifts).ravel()
            held = lifted.searchsorted(random.permuted(draws, axis=1) + lifts, "right") % self.size
            rows = games[:, None] * count + np.arange(count)
            worlds["hands"][rows, seat] = self.hands[states["dice_counts"][games, seat, None], held]
        return worlds

    def _give(self, states: Records, seats: Ints, held: Ints) -> None:
        rows = np.arange(len(states))
        states["hands"][rows, seats] = self.hands[states["dice_counts"][rows, seats], held]
