"""Who sits where in training. Bots, partners, the population and snapshots are one mixture."""

from collections import Counter
from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from dice_envs.agents import Agent, choose, name_of
from dice_envs.population import MemberAgent, Population, draw_members
from dice_envs.runtime.arrays import Floats, Ints
from dice_envs.runtime.engine import Engine
from dice_training.agents.loading import load_opponent
from dice_training.config.schema import Config
from dice_training.games.networks import checkpoint_agent
from dice_training.networks.agent import LearnedAgent
from dice_training.storage.checkpoints import Checkpoint

SELF = -1  # in place of an opponent's index: the learner has the seat
MEMORY = 500  # a snapshot's score reflects about this many games

# Whatever `load_opponent` takes, each with its share of the games.
WeightedOpponents = Sequence[tuple[Any, float]]


class TrainingOpponent(NamedTuple):
    name: str
    agent: Agent | Population
    share: float  # of all games


class Opponents:
    """In a game against opponents the learner takes one seat. In any other it takes them all."""

    def __init__(self, config: Config, num_games: int, others: WeightedOpponents) -> None:
        """`others` are those beside the config's bots and population."""
        game, settings = config.make_game(), config.selfplay
        self._game, self._settings, self._ppo = game, settings, config.ppo
        fixed: list[tuple[Any, float]] = [*settings.bots.items(), *others]
        if settings.population:
            fixed.append((game.population(game), settings.population))
        check_shares([share for _, share in fixed], settings.pool_share)
        agents = (load_opponent(each, game) for each, _ in fixed)
        self.fixed = [
            TrainingOpponent(name_of(agent), agent, share)
            for agent, (_, share) in zip(agents, fixed, strict=True)
        ]
        self.pool: list[LearnedAgent] = []
        self.scores = np.zeros(settings.pool_size)  # the learner's share of the wins against each
        self._snapshots_taken = 0
        # By game and seat: an index into `mixture()`, and which member it is of a population.
        self.seats: Ints = np.full((num_games, game.num_players), SELF)
        self.members = np.zeros(self.seats.shape, np.uint64)
        self._wins: Counter[str] = Counter()
        self._games: Counter[str] = Counter()

    def mixture(self) -> list[TrainingOpponent]:
        """Of the snapshots, those that the learner loses to get the larger shares."""
        if not self.pool:
            return self.fixed
        weights = (1 - self.scores[: len(self.pool)]) ** (2 * self._game.num_players) + 1e-3
        shares = self._settings.pool_share * weights / weights.sum()
        return [
            *self.fixed,
            *(TrainingOpponent("pool", *each) for each in zip(self.pool, shares, strict=True)),
        ]

    def seat(self, games: Ints, random: np.random.Generator) -> None:
        """Draw the opponents, and the learner's seat, for new games."""
        ends = np.cumsum([each.share for each in self.mixture()])
        if not ends.any():
            return
        self.seats[games] = SELF
        games = games[random.random(len(games)) < ends[-1]]
        shape = len(games), self._game.num_players
        seats = np.searchsorted(ends, ends[-1] * random.random(shape), side="right")
        members = draw_members(random, shape)
        alike = random.random(len(games)) >= self._settings.mixed_seats
        seats[alike], members[alike] = seats[alike, :1], members[alike, :1]
        seats[np.arange(len(games)), random.integers(shape[1], size=len(games))] = SELF
        self.seats[games], self.members[games] = seats, members

    def move(
        self, engine: Engine, movers: Ints, actions: Ints, random: np.random.Generator
    ) -> None:
        """Write into `actions` the moves of the opponents whose turn it is."""
        turns = self.seats[engine.all_rows, movers]
        for index, (_, agent, _) in enumerate(self.mixture()):
            if len(games := np.flatnonzero(turns == index)):
                if isinstance(agent, Population):
                    agent = MemberAgent(agent, self.members[games, movers[games]])
                actions[games] = choose(agent, engine, games, random.random(len(games)))

    def record(self, games: Ints, shares: Floats) -> None:
        """Note the learner's results in games that have ended, against all who sat in them."""
        seats = self.seats[games]
        own = (shares * (seats == SELF)).sum(axis=1)
        for index, opponent in enumerate(self.mixture()):
            results = own[(seats == index).any(axis=1)]
            self._wins[opponent.name] += results.sum()
            self._games[opponent.name] += len(results)
            if (slot := index - len(self.fixed)) >= 0:
                self.scores[slot] += (results - self.scores[slot]).sum() / (MEMORY + len(results))

    def move_results_to(self, wins: Counter[str], games: Counter[str]) -> None:
        """Add, by opponent, the results of the games that have ended since the last call."""
        wins.update(self._wins)
        games.update(self._games)
        self._wins.clear()
        self._games.clear()

    def wants_snapshot(self, steps: int) -> bool:
        settings = self._settings
        return settings.pool_share > 0 and steps >= self._snapshots_taken * settings.snapshot_every

    def add_snapshot(self, actor: Any) -> None:
        """A full pool drops its oldest."""
        slot = self._snapshots_taken % self._settings.pool_size
        self.pool[slot : slot + 1] = [self._snapshot(actor)]
        self.scores[slot] = 1 / self._game.num_players
        self._snapshots_taken += 1

    def state(self) -> dict[str, Any]:
        return {
            "pool": [agent.actor_layers for agent in self.pool],
            "scores": self.scores,
            "snapshots_taken": self._snapshots_taken,
            "seats": self.seats,
            "members": self.members,
        }

    def load_pool(self, state: dict[str, Any]) -> None:
        self.pool = [self._snapshot(actor) for actor in state["pool"]]
        self._snapshots_taken, self.scores[:] = state["snapshots_taken"], state["scores"]

    def load_state(self, state: dict[str, Any]) -> None:
        self.load_pool(state)
        self.seats[:], self.members[:] = state["seats"], state["members"]
        if not ((self.seats >= SELF) & (self.seats < len(self.mixture()))).all():
            raise ValueError("its opponents do not fit its config; start a new run with init_from")

    def _snapshot(self, actor: Any) -> LearnedAgent:
        ppo = self._ppo
        return checkpoint_agent(
            Checkpoint(self._game, ppo.network, actor, None, ppo.network_kwargs)
        )


def check_shares(shares: Sequence[Any], pool_share: float = 0.0) -> None:
    for share in shares:
        if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) <= 1:
            raise ValueError(f"an opponent's share of the games is from 0 to 1, not {share!r}")
    if (total := sum(shares) + pool_share) > 1 + 1e-6:
        raise ValueError(
            f"the shares of the opponents, with those in the config's selfplay section, add up to "
            f"{total:g}. They are shares of all games, so lower them until their sum is at most 1"
        )
