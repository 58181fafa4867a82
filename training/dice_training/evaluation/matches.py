"""One agent against another, with the seats in rotation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dice_envs.agents import Agent, as_agent, choose, name_of
from dice_envs.game import Game, game_of
from dice_envs.runtime.arrays import Floats, Ints
from dice_envs.runtime.checks import check_integer, check_seed
from dice_envs.runtime.core import PLAYING, TRUNCATED
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.rng import stream_seeds
from dice_training.evaluation.intervals import win_interval
from dice_training.storage.replays import Replay

TABLES = 4096  # games in progress at once
MOST_GAMES = 10**8


@dataclass(frozen=True)
class MatchResult:
    """An agent's results in a match.

    Attributes:
        agent: Its name.
        opponent: The name of the agent in the other seats.
        games: How many were played.
        win_rate: Its mean share of the win. A tie counts in part, and an unfinished game as no win.
        interval: The 95% interval of that.
        unfinished: How many games were truncated.
        by_seat: The win rate by place in the order of play, the first player first.
        style: The game's behaviour statistics, for the agent's moves.
        shares: Its share of each game's win.
        finished: Whether each game ran to its end.
        groups: For each game, a number that it shares with those that had the same rolls.
        replays: The games, if they were recorded.
    """

    agent: str
    opponent: str
    games: int
    win_rate: float
    interval: tuple[float, float]
    unfinished: int
    by_seat: list[float | None]
    style: dict[str, float | None]
    shares: Floats = field(repr=False)
    finished: Any = field(repr=False)
    groups: Ints = field(repr=False)
    replays: list[Replay] = field(repr=False)

    def summary(self) -> dict[str, Any]:
        """The figures, as values that JSON can hold."""
        bulky = ("shares", "finished", "groups", "replays")
        return {key: value for key, value in vars(self).items() if key not in bulky}


def play_match(
    env: Any,
    agent: Agent | str,
    opponent: Agent | str,
    games: int = 1000,
    seed: int = 0,
    *,
    record: bool = False,
    progress: Callable[[int], object] | None = None,
) -> MatchResult:
    """Play an agent in one seat against an opponent in all the others.

    Each set of rolls is played once with the agent in each seat.

    Args:
        env: An environment, a batch or a game.
        agent: An agent, or a bot's name.
        opponent: Likewise.
        games: How many.
        seed: Fixes the rolls and the agents' draws.
        record: Keep the games as replays.
        progress: Is called with the number of games that have just ended.

    Returns:
        The agent's results.

    Raises:
        ValueError: If an agent does not fit the game, or an argument has a bad value.
        AgentError: If an agent raises, or answers with anything but probabilities of legal actions.
    """
    game = game_of(env)
    players = game.num_players
    sides = as_agent(agent, game), as_agent(opponent, game)
    games = check_integer("games", games, 1, MOST_GAMES)
    groups, seats = np.divmod(np.arange(games), players)
    starts = stream_seeds(check_seed(seed), groups[-1] + 1)[groups]
    tables = _Tables(game, sides, np.random.default_rng(seed).spawn(1)[0], record)
    parts = []
    for first in range(0, games, TABLES):
        parts.append(tables.play(starts[first : first + TABLES], seats[first : first + TABLES]))
        if progress:
            progress(len(parts[-1][0]))
    shares, finished, places = map(np.concatenate, zip(*parts, strict=True))
    return MatchResult(
        agent=name_of(sides[0]),
        opponent=name_of(sides[1]),
        games=games,
        win_rate=float(shares.mean()),
        interval=win_interval(shares, groups),
        unfinished=int((~finished).sum()),
        by_seat=[_ratio(shares[places == p].sum(), (places == p).sum()) for p in range(players)],
        style={name: _ratio(*tables.counts[list(pair)]) for name, pair in game.stats.items()},
        shares=shares,
        finished=finished,
        groups=groups,
        replays=tables.replays,
    )


class _Tables:
    """Plays games to their end, counting the first side's stats."""

    def __init__(
        self, game: Game, sides: Sequence[Agent], random: np.random.Generator, record: bool
    ) -> None:
        self._game, self._sides, self._random, self._record = game, sides, random, record
        self.counts = np.zeros(1 + max(map(max, game.stats.values()), default=0), np.int64)
        self.replays: list[Replay] = []

    def play(self, starts: Any, seats: Ints) -> tuple[Any, ...]:
        """For each game: the agent's share, whether it finished, and the agent's place."""
        engine = Engine(self._game, len(starts))
        engine.states["rng"] = starts
        live = engine.all_rows
        engine.start(live)
        places = (seats - engine.movers(live)) % self._game.num_players
        moves: list[list[int]] = [[] for _ in live] if self._record else []
        while len(live):
            for side in (0, 1):
                rows = live[(engine.movers(live) != seats[live]) == side]
                if len(rows):
                    self._move(engine, side, rows, moves)
                    live = live[engine.states["status"][live] == PLAYING]
        if self._record:
            self._keep(engine, starts, seats, moves)
        shares = engine.shares(engine.all_rows)[engine.all_rows, seats]
        return shares, engine.states["status"] != TRUNCATED, places

    def _move(self, engine: Engine, side: int, rows: Ints, moves: list[list[int]]) -> None:
        actions = choose(self._sides[side], engine, rows, self._random.random(len(rows)))
        if side == 0:
            self._game.kernels.tally(engine.states, self._game.rules, rows, actions, self.counts)
        if self._record:
            for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
                moves[row].append(action)
        engine.step(rows, actions)

    def _keep(self, engine: Engine, starts: Any, seats: Ints, moves: list[list[int]]) -> None:
        names = [name_of(side) for side in self._sides]
        for row, seat in enumerate(seats.tolist()):
            players = [names[other != seat] for other in range(self._game.num_players)]
            winners = np.flatnonzero(engine.states["won"][row]).tolist()
            self.replays.append(Replay(self._game, int(starts[row]), players, moves[row], winners))


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
