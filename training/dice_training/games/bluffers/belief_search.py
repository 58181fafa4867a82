"""A local best response (Lisý and Bowling, 2017), for many games at once.

It draws the rivals' hands from their posteriors, tries each promising move in every such world,
and plays the round out by the seats' policies. A call is never sampled: its result is weighted by
its probability, and the round goes on with a raise. Poor moves are dropped after a few worlds.
"""

from collections.abc import Sequence

import numpy as np

from dice_envs.agents import Agent, ask, ask_in, first_places
from dice_envs.bluffers.posterior import HandSpace
from dice_envs.runtime.arrays import Floats, Ints, Records
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.sampling import sample
from dice_training.games.bluffers.win_chance import win_chances

STAGES = ((12, 16), (5, 32), (2, 80))  # the moves that are still tried, and in how many new worlds
SCORING_WORLDS = 64
MOST_HANDS = 1000  # for each seat; beyond this a sample stands in
NEGLIGIBLE = 0.03  # the chance that a round goes on, below which only a sample does
FLOATS_AT_ONCE = 2**20
BY_POLICY = -1  # in place of an action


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
        self._policies, self._asked_as = list(policies), first_places(policies)

    def choose(self, states: Records, chances: Floats) -> Ints:
        """Each mover's best action, given `chances[game, seat, hand]`. It reads no rival's hand."""
        parts = self._parts(len(states), max(moves * worlds for moves, worlds in STAGES))
        return np.concatenate([self._choose(states[part], chances[part]) for part in parts])

    def round_values(self, states: Records, seats: Ints) -> Floats:
        """What a round adds to each seat's chance to win, if nobody searches, over all deals."""
        nobody = np.full(len(seats), -1)
        return self._mean_gains(states, seats, nobody, self._space.before_bids(states))[0]

    def advantages(self, states: Records, chances: Floats, actions: Ints) -> Floats:
        """What each action gains over the first policy's own choice, in worlds of their own."""
        seats = states["to_move"].astype(np.int64)
        usual, chosen = self._mean_gains(states, seats, seats, chances, actions)
        return chosen - usual

    def _parts(self, games: int, rollouts: int) -> list[slice]:
        step = FLOATS_AT_ONCE // (rollouts * self._game.observation_size) + 1
        return [slice(start, start + step) for start in range(0, games, step)]

    def _mean_gains(
        self, states: Records, seats: Ints, viewers: Ints, chances: Floats, *actions: Ints
    ) -> Floats:
        """`[choice, game]`, where the first choice is the policy's and the rest are `actions`."""
        choices, count = np.array([np.full(len(seats), BY_POLICY), *actions]), SCORING_WORLDS
        means = np.empty(choices.shape)
        for part in self._parts(len(seats), len(choices) * count):
            worlds = self._space.worlds(
                states[part], viewers[part], chances[part], count, self._random
            )
            rows = np.tile(np.arange(len(worlds)), len(choices))
            moves = choices[:, part].repeat(count, axis=1).ravel()
            gains = self._play_out(worlds, rows, seats[part][rows // count], moves)
            means[:, part] = gains.reshape(len(choices), -1, count).mean(axis=2)
        return means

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
            gains = self._play_out(worlds, rows, seats[games].repeat(count), actions.repeat(count))
            totals[games, actions] += gains.reshape(-1, count).sum(axis=1)
            tried += count
            scores[:] = -np.inf
            scores[games, actions] = totals[games, actions] / tried + bonus[games, actions]
        return scores.argmax(axis=1)

    def _play_out(self, worlds: Records, rows: Ints, seats: Ints, actions: Ints) -> Floats:
        """What each action, taken in `worlds[rows]`, adds to a seat's chance to win the game."""
        table, bids = Engine.of(self._game, worlds.take(rows)), self._game.options.num_bids
        live, before = table.all_rows, win_chances(table.states, seats)
        gains, reach = np.zeros(len(rows)), np.ones(len(rows))
        weights = np.zeros((len(rows), self._game.num_actions), np.float32)
        given, free = live[actions != BY_POLICY], live[actions == BY_POLICY]
        weights[given, actions[given]] = 1
        weights[free] = self._policy(table, free, seats[free])
        while True:
            for ending in range(bids, self._game.num_actions):
                chance = reach[live] * weights[:, ending]
                ends, chance = live[chance > 1e-4], chance[chance > 1e-4]
                after = _chances_after(table, ends, np.full(len(ends), ending), seats[ends])
                gains[ends] += chance * (after - before[ends])
            reach[live] *= weights[:, :bids].sum(axis=1)
            # All the moves that are tried in one world meet the same luck.
            survival, draws = self._random.random((2, len(worlds)))[:, rows[live]]
            goes_on = reach[live] > NEGLIGIBLE * survival
            live, raises = live[goes_on], weights[goes_on, :bids]
            if not len(live):
                return gains
            reach[live] = np.maximum(reach[live], NEGLIGIBLE)  # they stand for those that stopped
            table.step(live, sample(raises, draws[goes_on]))
            weights = self._policy(table, live, seats[live])

    def _policy(self, table: Engine, rows: Ints, searchers: Ints) -> Floats:
        asked = self._asked_as[(table.movers(rows) - searchers) % self._game.num_players]
        weights = np.empty((len(rows), self._game.num_actions), np.float32)
        for place in np.unique(asked):
            weights[asked == place] = ask_in(self._policies[place], table, rows[asked == place])
        return weights


def _chances_after(table: Engine, rows: Ints, actions: Ints, seats: Ints) -> Floats:
    """Each seat's chance to win the game, if the action were taken."""
    supposed = Engine.of(table.game, table.states.take(rows))
    supposed.step(supposed.all_rows, actions)
    return win_chances(supposed.states, seats)


def _stakes(states: Records, seats: Ints) -> Floats:
    """What a die is worth to each seat."""
    poorer = states.copy()
    poorer["dice_counts"][np.arange(len(states)), seats] -= 1
    return win_chances(states, seats) - win_chances(poorer, seats)
