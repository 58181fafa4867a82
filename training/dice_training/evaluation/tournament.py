"""Every agent against every other."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import permutations
from typing import Any

from dice_envs.game import Game, game_of
from dice_training.document import Table
from dice_training.evaluation.entrants import Entrant, Spec, entrant_of, load_entrant
from dice_training.evaluation.matches import (
    MatchResult,
    Share,
    fallback_share,
    play_matches,
    result_name,
)
from dice_training.evaluation.ratings import rate
from dice_training.wording import elo, elo_range, percent


@dataclass(frozen=True)
class Rating:
    """An agent's strength in a tournament, by a Bradley-Terry fit.

    Each side of each match gets half a win more, which keeps an unbeaten agent's rating finite. The
    interval comes from a Bayesian bootstrap over the sets of rolls, and is widened when the sets
    are few. Each resample gives every agent a few imaginary wins, so an agent that won or lost
    every game still has a wide interval. The far end of that interval is no real limit.

    Attributes:
        agent: Its name, followed by "(mostly fallback moves)" if over half of its moves were.
        rating: On the Elo scale. A tournament's ratings average 0. None if it finished no game.
        interval: The 95% interval of that, or None likewise.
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

    def fallback_shares(self) -> list[float]:
        """For each of `names`, the share of fallback moves over all its seats and matches."""
        return [fallback_share(seats_of(self.matches, n)) for n in range(len(self.names))]

    def summary(self) -> dict[str, Any]:
        """The figures, `fallback_shares` among them, as values that JSON can hold."""
        return {
            "agents": self.names,
            "ratings": [asdict(rating) for rating in self.ratings],
            "cross_table": self.cross_table(),
            "fallback_shares": self.fallback_shares(),
            "results": [match.summary() for match in self.matches.values()],
        }

    def __str__(self) -> str:
        return str(self._table())

    def _repr_html_(self) -> str:
        return self._table().html()

    def _table(self) -> Table:
        rates = dict(zip(self.names, self.cross_table(), strict=True))
        fallbacks = dict(zip(self.names, self.fallback_shares(), strict=True))
        rows = (
            [
                each.agent,
                elo(each.rating),
                elo_range(each.interval),
                *map(percent, rates[each.agent]),
                percent(fallbacks[each.agent]),
            ]
            for each in self.ratings
        )
        against = (f"v {name}" for name in self.names)
        header = ["agent", "rating", "95% interval", *against, "fallback moves"]
        return Table(header, [*rows])


def play_tournament(
    env: Any,
    agents: Sequence[Spec] | Mapping[str, Spec],
    games: int = 1000,
    seed: int = 0,
    *,
    progress: Callable[[int], object] | None = None,
    concurrency: int = 1,
    save_to: str | os.PathLike[str] | None = None,
) -> Tournament:
    """Play every agent, in one seat, against every other, all on the same rolls.

    A player that remembers keeps its memory from match to match, and gets new rolls in each.

    Ratings average 0, and their intervals come from a Bayesian bootstrap over the sets of rolls.
    They leave unfinished games out. If an agent won every game, read only the low end of its
    interval.

    Args:
        env: An environment, a batch or a game. Games are played through PettingZoo wrappers.
        agents: At least two: agents, players, or anything that `load_agent` takes. In a mapping,
            the keys are their names.
        games: For each match.
        seed: Fixes the rolls and the agents' draws.
        progress: Is called with the number of games that have just ended.
        concurrency: As for `play_match`.
        save_to: As for `play_match`. All the matches share the file.

    Raises:
        ValueError: If an agent does not fit the game, or an argument has a bad value.
        AgentError: If an agent or a player raises, or answers with anything but legal moves.
    """
    game = game_of(env)
    if isinstance(agents, str | os.PathLike):
        raise ValueError(f"a tournament takes a list of agents, not {agents!r}")
    specs = agents.values() if isinstance(agents, Mapping) else agents
    entrants = [entrant_of(load_entrant(spec, env, may_be_drawn=True), spec) for spec in specs]
    if isinstance(agents, Mapping):
        entrants = [e._replace(name=str(name)) for e, name in zip(entrants, agents, strict=True)]
    pairs = RoundRobin(game, entrants)
    matches = play_matches(
        env, pairs.lineups, games, seed, progress=progress, concurrency=concurrency, save_to=save_to
    )
    return pairs.rated(list(matches), seed)


class RoundRobin:
    """A tournament's matches: each entrant in one seat, against each other in all the rest."""

    def __init__(self, game: Game, entrants: Sequence[Entrant]) -> None:
        if len(entrants) < 2:
            raise ValueError(f"a tournament needs at least two agents, not {len(entrants)}")
        self._seats, self._names = (
            game.num_players,
            distinct_names([each.name for each in entrants]),
        )
        named = [each._replace(name=name) for each, name in zip(entrants, self._names, strict=True)]
        self._pairs = list(permutations(range(len(named)), 2))
        self.lineups = [[named[a], *[named[b]] * (self._seats - 1)] for a, b in self._pairs]

    def rated(self, results: Sequence[MatchResult], seed: int) -> Tournament:
        """The tournament that the results of all `lineups` make."""
        matches = dict(zip(self._pairs, results, strict=True))
        # An agent has one name throughout, so that its results can be joined by it.
        names = [
            result_name(name, fallback_share(seats_of(matches, agent)))
            for agent, name in enumerate(self._names)
        ]
        matches = {(a, b): _renamed(match, names[a], names[b]) for (a, b), match in matches.items()}
        values, intervals = (each.tolist() for each in rate(matches, len(names), self._seats, seed))
        ratings = [
            Rating(name, None, None) if math.isnan(value) else Rating(name, value, (low, high))
            for name, value, (low, high) in zip(names, values, intervals, strict=True)
        ]
        ratings.sort(key=lambda each: math.inf if each.rating is None else -each.rating)
        return Tournament(names, matches, ratings)


def seats_of(matches: Mapping[tuple[int, int], MatchResult], agent: int) -> list[Share]:
    """An agent's `Share` from every seat that it took."""
    return [
        share
        for (one, others), match in matches.items()
        for place, share in enumerate(match.table)
        if agent == (others if place else one)
    ]


def _renamed(match: MatchResult, agent: str, opponent: str) -> MatchResult:
    table = (replace(each, agent=opponent if n else agent) for n, each in enumerate(match.table))
    return replace(match, agent=agent, opponent=opponent, table=tuple(table))


def distinct_names(names: list[str]) -> list[str]:
    repeats = (names[:index].count(name) for index, name in enumerate(names))
    return [f"{name} ({n + 1})" if n else name for name, n in zip(names, repeats, strict=True)]
