"""A local best response (Lisý and Bowling, 2017), for many games at once.

It draws the rivals' hands from their posteriors, tries each promising move in every such world,
and plays the round out by the seats' policies. A call is never sampled: its result is weighted by
its probability, and the round goes on with a raise. Poor moves are dropped after a few worlds.
"""

from collections.abc import Sequence

import numpy as np

from dice_envs.agents import Agent, ask
from dice_envs.bluffers.posterior import HandSpace
from dice_envs.runtime.arrays import Floats, Ints, Records
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.sampling import sample
from dice_training.games.bluffers.win_chance import win_chances

STAGES = ((12, 16), (5, 32), (2, 80))  # the moves that are still tried, and in how many new worlds
MOST_HANDS = 1000  # for each seat; beyond this a sample stands in
NEGLIGIBLE = 0.03  # the chance that a round goes on, below which it is left there
FLOATS_AT_ONCE = 2**20


class BeliefSearch:
    """`policies` go by place. The first proposes the searcher's moves, and makes its later ones.

    `pull` holds it near that first policy, for when the others may be wrong.
    """

    def __init__(
        self,
        space: HandSpace,
        policies: Sequence[Agent],
        random: np.random.Generator,
        pull: float = 0.0,
    ) -> None:
        self._space, self._game, self._random, self._pull = space, space.game, random, pull
        self._policies = list(policies)
        # A policy with several places is asked once for them all, under the first of them.
        self._asked_as = np.array([[*map(id, policies)].index(id(each)) for each in policies])

    def choose(self, states: Records, chances: Floats) -> Ints:
        """Each mover's best action, given `chances[game, seat, hand]`. It reads no rival's hand."""
        rollouts = max(moves * worlds for moves, worlds in STAGES)
        step = FLOATS_AT_ONCE // (rollouts * self._game.observation_size) + 1
        parts = (slice(start, start + step) for start in range(0, len(states), step))
        return np.concatenate([self._choose(states[part], chances[part]) for part in parts])

    def _choose(self, states: Records, chances: Floats) -> Ints:
        roots = Engine.of(self._game, states)
        seats, (observations, masks) = roots.movers(roots.all_rows), roots.observe(roots.all_rows)
        liking = ask(self._policies[0], observations, masks, roots.describe) + 1e-6
        # Calls and claims cost next to nothing to try. Among unliked bids, the low ones go first.
        scores = liking - 1e-9 * np.arange(masks.shape[1])
        scores[:, self._game.options.num_bids :] = 2
        scores[~masks] = -np.inf
        bonus = self._pull * np.log(liking) * _stakes(states, seats)[:, None]
        totals, tried = np.zeros(masks.shape), 0
        for moves, count in STAGES:
            best = np.argsort(-scores, axis=1, kind="stable")[:, :moves]
            games, columns = np.nonzero(np.take_along_axis(scores, best, axis=1) > -np.inf)
            actions = best[games, columns]
            worlds = self._space.worlds(states, seats, chances, count, self._random)
            rows = (games[:, None] * count + np.arange(count)).ravel()
            gains = self._play_out(worlds, rows, np.repeat(actions, count))
            totals[games, actions] += gains.reshape(-1, count).sum(axis=1)
            tried += count
            scores[:] = -np.inf
            scores[games, actions] = totals[games, actions] / tried + bonus[games, actions]
        return scores.argmax(axis=1)

    def _play_out(self, worlds: Records, rows: Ints, actions: Ints) -> Floats:
        """What each action, taken in `worlds[rows]`, adds to its mover's chance to win the game."""
        table, bids = Engine.of(self._game, worlds.take(rows)), self._game.options.num_bids
        live, seats = table.all_rows, table.movers(table.all_rows)
        before = win_chances(table.states, seats)
        gains, reach = np.zeros(len(rows)), np.ones(len(rows))
        weights = np.zeros((len(rows), self._game.num_actions), np.float32)
        weights[live, actions] = 1
        while True:
            for ending in range(bids, self._game.num_actions):
                chance = reach[live] * weights[:, ending]
                ends, chance = live[chance > 1e-4], chance[chance > 1e-4]
                after = chances_after(table, ends, np.full(len(ends), ending), seats[ends])
                gains[ends] += chance * (after - before[ends])
            reach[live] *= weights[:, :bids].sum(axis=1)
            goes_on = reach[live] > NEGLIGIBLE
            live, raises = live[goes_on], weights[goes_on, :bids]
            if not len(live):
                return gains
            # All the moves that are tried in one world meet the same luck.
            table.step(live, sample(raises, self._random.random(len(worlds))[rows[live]]))
            weights = self._policy(table, live, seats[live])

    def _policy(self, table: Engine, rows: Ints, searchers: Ints) -> Floats:
        asked = self._asked_as[(table.movers(rows) - searchers) % self._game.num_players]
        weights = np.empty((len(rows), self._game.num_actions), np.float32)
        for place in np.unique(asked):
            weights[asked == place] = _ask_in(self._policies[place], table, rows[asked == place])
        return weights


def chances_after(table: Engine, rows: Ints, actions: Ints, seats: Ints) -> Floats:
    """Each seat's chance to win the game, if the action were taken."""
    supposed = Engine.of(table.game, table.states.take(rows))
    supposed.step(supposed.all_rows, actions)
    return win_chances(supposed.states, seats)


def _ask_in(agent: Agent, table: Engine, rows: Ints) -> Floats:
    return ask(agent, *table.observe(rows), lambda index: table.describe(rows[index]))


def _stakes(states: Records, seats: Ints) -> Floats:
    """What a die is worth to each seat."""
    poorer = states.copy()
    poorer["dice_counts"][np.arange(len(states)), seats] -= 1
    return win_chances(states, seats) - win_chances(poorer, seats)
