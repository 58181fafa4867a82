"""Every agent against every other."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import permutations
from typing import Any

from dice_envs.agents import name_of
from dice_envs.game import game_of
from dice_envs.runtime.checks import check_seed
from dice_training.display import html_table
from dice_training.evaluation.deals import match_seed
from dice_training.evaluation.matches import MatchResult, Spec, load_entrant, play_match
from dice_training.evaluation.ratings import rate
from dice_training.evaluation.wording import elo, elo_range, percent


@dataclass(frozen=True)
class Rating:
    """An agent's strength in a tournament.

    Attributes:
        agent: Its name.
        rating: On the Elo scale. A tournament's ratings average 0. None if it finished no game.
        interval: The 95% bootstrap interval of that, or None likewise.
    """

    agent: str
    rating: float | None
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Tournament:
    """The results of every agent against every other.

    Attributes:
        names: In the order that the agents were given.
        matches: By a pair of indices: the first agent in one seat, and the second in all others.
        ratings: The best first, and the unrated last.
    """

    names: list[str]
    matches: dict[tuple[int, int], MatchResult]
    ratings: list[Rating]

    def cross_table(self) -> list[list[float | None]]:
        """The win rate of each row's agent against each column's."""
        indices = range(len(self.names))
        return [
            [None if row == column else self.matches[row, column].win_rate for column in indices]
            for row in indices
        ]

    def summary(self) -> dict[str, Any]:
        """The figures, as values that JSON can hold."""
        return {
            "agents": self.names,
            "ratings": [asdict(rating) for rating in self.ratings],
            "cross_table": self.cross_table(),
            "results": [match.summary() for match in self.matches.values()],
        }

    def _repr_html_(self) -> str:
        rates = dict(zip(self.names, self.cross_table(), strict=True))
        rows = (
            [
                each.agent,
                elo(each.rating),
                elo_range(each.interval),
                *map(percent, rates[each.agent]),
            ]
            for each in self.ratings
        )
        against = (f"v {name}" for name in self.names)
        return html_table(["agent", "rating", "95% interval", *against], rows)


def play_tournament(
    env: Any,
    agents: Sequence[Spec],
    games: int = 1000,
    seed: int = 0,
    *,
    progress: Callable[[int], object] | None = None,
    concurrency: int = 1,
) -> Tournament:
    """Play every agent, in one seat, against every other, all on the same rolls.

    A player that remembers keeps its memory from match to match, and gets new rolls in each.

    Args:
        env: An environment, a batch or a game. Games are played through PettingZoo wrappers.
        agents: At least two: agents, players, or anything that `load_agent` takes.
        games: For each match.
        seed: Fixes the rolls, the agents' draws and the bootstrap.
        progress: Is called with the number of games that have just ended.
        concurrency: As for `play_match`.

    Returns:
        The matches and the ratings.

    Raises:
        ValueError: If an agent does not fit the game, or an argument has a bad value.
        AgentError: If an agent or a player raises, or answers with anything but legal moves.
    """
    game = game_of(env)
    check_seed(seed)
    if isinstance(agents, str):
        raise ValueError(f"a tournament takes a list of agents, not {agents!r}")
    players = [load_entrant(agent, env) for agent in agents]
    if len(players) < 2:
        raise ValueError(f"a tournament needs at least two agents, not {len(players)}")
    names = _distinct([name_of(player) for player in players])
    matches = {}
    for number, (one, others) in enumerate(permutations(range(len(players)), 2)):
        pair = players[one], players[others]
        own_seed = match_seed(seed, number, pair)
        match = play_match(env, *pair, games, own_seed, progress=progress, concurrency=concurrency)
        matches[one, others] = _renamed(match, names[one], names[others])
    values, intervals = rate(matches, len(players), game.num_players, seed)
    ratings = [
        Rating(name, None, None) if math.isnan(value) else Rating(name, value, (low, high))
        for name, value, (low, high) in zip(names, values.tolist(), intervals.tolist(), strict=True)
    ]
    ratings.sort(key=lambda each: math.inf if each.rating is None else -each.rating)
    return Tournament(names, matches, ratings)


def _renamed(match: MatchResult, agent: str, opponent: str) -> MatchResult:
    table = (replace(each, agent=opponent if n else agent) for n, each in enumerate(match.table))
    return replace(match, agent=agent, opponent=opponent, table=tuple(table))


def _distinct(names: list[str]) -> list[str]:
    repeats = (names[:index].count(name) for index, name in enumerate(names))
    return [f"{name} ({n + 1})" if n else name for name, n in zip(names, repeats, strict=True)]
