"""Dwarven Dice's `expert`: expectimax over the turn, with a network's value at the leaves.

The network's policy says which moves are worth searching. Each is expanded over every roll or
draw that can follow it, and the search goes on wherever a position is likely enough to matter.
"""

from typing import Any, NamedTuple

import numpy as np

from dice_envs.agents import Bot
from dice_envs.dwarven.outcomes import list_outcomes, read_positions
from dice_envs.runtime.arrays import Bools, Floats, Ints, Records
from dice_envs.runtime.core import PLAYING
from dice_envs.runtime.engine import Engine

ROOTS_AT_ONCE = 16


class Search(NamedTuple):
    depth: int = 3  # moves
    candidate: float = 0.03  # the policy's least probability for a move that is searched
    deepen: float = 0.2  # the least chance of a position that is searched further
    trust: float = 0.004  # the worth of one nat of the policy's log-probability, as a value


class TurnSearchAgent(Bot):
    search = Search()
    _defined_by = ("_network", "search")

    def __init__(self, network: Any) -> None:
        super().__init__(network.game.with_options(reward="win"))
        if getattr(network, "critic", None) is None:
            raise ValueError(f"{network.name} has no critic to search with")
        self.name, self._network = network.name, network
        self._engine = Engine(self.game, 1, seed=0)

    @property
    def network(self) -> Any:
        return self._network

    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        priors = self._network.probabilities(observations, masks)
        choices = priors.argmax(axis=1)
        open_rows = np.flatnonzero((priors >= self.search.candidate).sum(axis=1) > 1)
        for start in range(0, len(open_rows), ROOTS_AT_ONCE):
            rows = open_rows[start : start + ROOTS_AT_ONCE]
            states = np.zeros(len(rows), self.game.state_dtype)
            read_positions(observations[rows], self.game.rules, states)
            values = self._action_values(
                states, priors[rows], np.ones(len(rows)), self.search.depth
            )
            choices[rows] = self._best(values, priors[rows])
        weights[np.arange(len(masks)), choices] = 1
        weights *= masks

    def _best(self, values: Floats, priors: Floats) -> Ints:
        """The critic's small errors would decide close calls, so the policy has a say in them."""
        return (values + self.search.trust * np.log(priors + 1e-9)).argmax(axis=1)

    def _action_values(self, states: Records, priors: Floats, reach: Floats, depth: int) -> Floats:
        parents, actions = np.nonzero(
            priors >= np.minimum(self.search.candidate, priors.max(axis=1, keepdims=True))
        )
        values = np.full(priors.shape, -np.inf)
        children, sources, chances = list_outcomes(states[parents], self.game, actions)
        outcomes = self._values(children, reach[parents][sources] * chances, depth - 1)
        values[parents, actions] = np.bincount(sources, chances * outcomes, len(parents))
        return values

    def _values(self, states: Records, reach: Floats, depth: int) -> Floats:
        """For seat 0, whose turn it is or has just been."""
        engine = self._engine
        engine.states, rows = states, np.arange(len(states))
        observations, masks = engine.observe_seats(rows, np.zeros(len(rows), np.int64))
        over = states["status"] != PLAYING
        estimates = self._network.critic(observations)[:, 0]
        values = np.where(over, engine.win_rewards(rows)[:, 0], estimates)
        further = masks.any(axis=1) & (reach >= self.search.deepen)
        if depth > 0 and further.any():
            priors = self._network.probabilities(observations[further], masks[further])
            options = self._action_values(states[further], priors, reach[further], depth)
            values[further] = options[np.arange(len(options)), self._best(options, priors)]
        return values
