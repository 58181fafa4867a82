"""Every agent against every other."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import permutations
from typing import Any

from dice_envs.agents import Agent, as_agent, name_of
from dice_envs.game import game_of
from dice_training.evaluation.matches import MatchResult, play_match
from dice_training.evaluation.ratings import rate


@dataclass(frozen=True)
class Rating:
    """An agent's strength in a tournament.

    Attributes:
        agent: Its name.
        rating: On the Elo scale. A tournament's ratings average 0.
        interval: The 95% bootstrap interval of that.
    """

    agent: str
    rating: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Tournament:
    """The results of every agent against every other.

    Attributes:
        names: In the order that the agents were given.
        matches: By a pair of indices: the first agent in one seat, and the second in all others.
        ratings: The best first.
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


def play_tournament(
    env: Any,
    agents: Sequence[Agent | str],
    games: int = 1000,
    seed: int = 0,
    *,
    progress: Callable[[int], object] | None = None,
) -> Tournament:
    """Play every agent, in one seat, against every other, all on the same rolls.

    Args:
        env: An environment, a batch or a game.
        agents: At least two agents or bots' names.
        games: For each match.
        seed: Fixes the rolls, the agents' draws and the bootstrap.
        progress: Is called with the number of games that have just ended.

    Returns:
        The matches and the ratings.

    Raises:
        ValueError: If an agent does not fit the game, or an argument has a bad value.
        AgentError: If an agent raises, or answers with anything but probabilities of legal actions.
    """
    game = game_of(env)
    players = [as_agent(agent, game) for agent in agents]
    if len(players) < 2:
        raise ValueError(f"a tournament needs at least two agents, not {len(players)}")
    names = _distinct([name_of(player) for player in players])
    matches = {}
    for one, others in permutations(range(len(players)), 2):
        match = play_match(game, players[one], players[others], games, seed, progress=progress)
        matches[one, others] = replace(match, agent=names[one], opponent=names[others])
    values, intervals = rate(matches, len(players), game.num_players, seed)
    ratings = [
        Rating(name, float(value), (float(low), float(high)))
        for name, value, (low, high) in zip(names, values, intervals, strict=True)
    ]
    return Tournament(names, matches, sorted(ratings, key=lambda rating: -rating.rating))


def _distinct(names: list[str]) -> list[str]:
    repeats = (names[:index].count(name) for index, name in enumerate(names))
    return [f"{name} ({n + 1})" if n else name for name, n in zip(names, repeats, strict=True)]
