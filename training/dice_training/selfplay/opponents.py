"""Who sits at each table: the learner in every seat, or in one against a bot or its past self."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from dice_envs.agents import Agent, as_agent
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_training.config.schema import Config
from dice_training.games.networks import checkpoint_agent
from dice_training.networks.agent import LearnedAgent
from dice_training.storage.checkpoints import Checkpoint

SELF = -1
MEMORY = 500  # a snapshot's score reflects about this many games


class Opponents:
    def __init__(
        self, config: Config, num_games: int, agents: Sequence[tuple[Agent, float]]
    ) -> None:
        """`agents` are those beside the config's bots, each with its share of the games."""
        game, settings = config.make_game(), config.selfplay
        self._game, self._settings, self._ppo = game, settings, config.ppo
        fixed = [*settings.bots.items(), *agents]
        self._fixed = [as_agent(agent, game) for agent, _ in fixed]
        self._fixed_shares = [share for _, share in fixed]
        _check_shares(self._fixed_shares, settings.pool_share)
        self.pool: list[LearnedAgent] = []
        self.scores = np.zeros(settings.pool_size)  # the learner's share of the wins against each
        self._snapshots_taken = 0
        # Each game keeps its size, so the sizes share the decisions as they share the list.
        self.players: Ints = np.resize(settings.table_sizes or game.num_players, num_games)
        self.rivals: Ints = np.full(num_games, SELF)  # an index into `agents`, for each game
        self.learners: Bools = np.ones((num_games, game.num_players), np.bool_)

    @property
    def agents(self) -> list[Agent]:
        return [*self._fixed, *self.pool]

    def wants_snapshot(self, steps: int) -> bool:
        settings = self._settings
        return settings.pool_share > 0 and steps >= self._snapshots_taken * settings.snapshot_every

    def _snapshot(self, actor: Any) -> LearnedAgent:
        ppo = self._ppo
        return checkpoint_agent(
            Checkpoint(self._game, ppo.network, actor, None, ppo.network_kwargs)
        )

    def add_snapshot(self, actor: Any) -> None:
        """A full pool drops its oldest."""
        slot = self._snapshots_taken % self._settings.pool_size
        self.pool[slot : slot + 1] = [self._snapshot(actor)]
        self.scores[slot] = 1 / self._game.num_players
        self._snapshots_taken += 1

    def pool_weights(self) -> Floats:
        """Snapshots that the learner loses to are met more often."""
        weights = (1 - self.scores[: len(self.pool)]) ** (2 * self._game.num_players) + 1e-3
        return weights / weights.sum()

    def seat(self, games: Ints, random: np.random.Generator) -> None:
        """Choose the rival and the learner's seat for new games."""
        if not self.agents:
            return
        shares = [*self._fixed_shares, *(self._settings.pool_share * self.pool_weights())]
        rivals = np.searchsorted(np.cumsum(shares), random.random(len(games)), side="right")
        alone = rivals == len(shares)
        self.rivals[games] = np.where(alone, SELF, rivals)
        self.learners[games] = alone[:, None]
        players = self.players[games] if self._settings.table_sizes else self._game.num_players
        self.learners[games, random.integers(players, size=len(games))] = True

    def record(self, games: Ints, shares: Floats) -> None:
        """Note the learner's results in finished games."""
        own = (shares * self.learners[games]).sum(axis=1)
        for slot in range(len(self.pool)):
            results = own[self.rivals[games] == len(self._fixed) + slot]
            self.scores[slot] += (results - self.scores[slot]).sum() / (MEMORY + len(results))

    def state(self) -> dict[str, Any]:
        return {
            "pool": [agent.actor_layers for agent in self.pool],
            "scores": self.scores,
            "snapshots_taken": self._snapshots_taken,
            "rivals": self.rivals,
            "learners": self.learners,
        }

    def load_pool(self, state: dict[str, Any]) -> None:
        self.pool = [self._snapshot(actor) for actor in state["pool"]]
        self._snapshots_taken, self.scores[:] = state["snapshots_taken"], state["scores"]

    def load_state(self, state: dict[str, Any]) -> None:
        self.load_pool(state)
        self.rivals[:], self.learners[:] = state["rivals"], state["learners"]
        if not ((self.rivals >= SELF) & (self.rivals < len(self.agents))).all():
            raise ValueError("its opponents do not fit its config; start a new run with init_from")


def _check_shares(shares: list[Any], pool_share: float) -> None:
    for share in shares:
        if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) <= 1:
            raise ValueError(f"an opponent's share of the games is from 0 to 1, not {share!r}")
    if (total := sum(shares) + pool_share) > 1 + 1e-6:
        raise ValueError(
            f"the shares of the opponents, with selfplay.bots, selfplay.partners and "
            f"selfplay.pool_share, add up to {total:g}. They are shares of all games, so lower "
            "them until their sum is at most 1"
        )
