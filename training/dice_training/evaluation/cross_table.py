"""A report's matches. Each is played once, so all its tables and figures tell the same story."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import Self

from dice_envs.agents import Agent
from dice_envs.game import Game
from dice_envs.runtime.core import win_reward
from dice_training.evaluation.matches import MatchResult, play_match
from dice_training.evaluation.ratings import rate
from dice_training.games.results import Exploitability
from dice_training.intervals import win_interval


@dataclass(frozen=True)
class Matchup:
    """An agent in one seat, against an opponent in all the others."""

    agent: str
    opponent: str
    games: int
    win_rate: float
    interval: tuple[float, float]
    unfinished: int

    @classmethod
    def of(cls, match: MatchResult, agent: str, opponent: str, reverse: bool = False) -> Self:
        """With `reverse`, a two-player match from its opponent's side."""
        shares = match.finished - match.shares if reverse else match.shares
        interval = win_interval(shares, match.groups)
        return cls(agent, opponent, match.games, float(shares.mean()), interval, match.unfinished)


@dataclass(frozen=True)
class CrossTable:
    """`matches` are those that were played, and `cells` every pair in both orders, by name."""

    names: list[str]
    matches: dict[tuple[str, str], MatchResult]
    cells: dict[tuple[str, str], Matchup]
    ratings: dict[str, tuple[float, ...] | None]  # Elo and its interval, if a game was finished

    def best_against(self, name: str) -> Matchup:
        rivals = (cell for cell in self.cells.values() if cell.opponent == name)
        return max(rivals, key=lambda cell: cell.interval[0])


@dataclass(frozen=True)
class Bound:
    """The most that any opponent was shown to gain against one checkpoint."""

    search: Exploitability
    rival: Matchup
    num_players: int

    @property
    def rival_gain(self) -> float:
        return max(0.0, win_reward(self.rival.interval[0], self.num_players))

    @property
    def is_from_rival(self) -> bool:
        """True if an agent of the cross-table gained as much as the search, which may be short."""
        return not self.search.exact and self.rival_gain >= self.search.exploitability

    @property
    def opponent(self) -> str:
        return self.rival.agent if self.is_from_rival else self.search.method

    @property
    def value(self) -> float:
        return self.rival_gain if self.is_from_rival else self.search.exploitability


def play_cross_table(
    game: Game,
    agents: Mapping[str, Agent | str],
    games: int,
    seed: int,
    progress: Callable[[float], object],
) -> CrossTable:
    names, is_duel = [*agents], game.num_players == 2
    pairs = [*(combinations if is_duel else permutations)(names, 2)]
    matches, cells = {}, {}
    for done, (one, other) in enumerate(pairs, 1):
        match = matches[one, other] = play_match(game, agents[one], agents[other], games, seed)
        cells[one, other] = Matchup.of(match, one, other)
        if is_duel:
            cells[other, one] = Matchup.of(match, other, one, reverse=True)
        progress(done / len(pairs))
    by_index = {(names.index(a), names.index(b)): match for (a, b), match in matches.items()}
    values, intervals = rate(by_index, len(names), game.num_players, seed)
    ratings = {
        name: None if math.isnan(elo) else (elo, *interval)
        for name, elo, interval in zip(names, values.tolist(), intervals.tolist(), strict=True)
    }
    return CrossTable(names, matches, cells, ratings)
