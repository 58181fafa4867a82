"""What solvers and best responses give back."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from dice_training.document import Table
from dice_training.wording import percent, percent_range

Progress = Callable[[float], object]  # is told what part of the work is done


@dataclass(frozen=True)
class ExploiterResult:
    """An exploiter's share of the wins, as measured over some games."""

    win_rate: float
    interval: tuple[float, float]  # 95%
    games: int
    details: dict[str, Any] = field(default_factory=dict)
    exact: bool = False  # whether no opponent can win more


class Budget(NamedTuple):
    """What an exploiter may spend. With `games` it never reads the clock, so a seed decides all."""

    seconds: float = 0.0
    games: int | None = None
    progress: Progress = lambda done: None


class Exploiter(Protocol):
    """One way to beat an agent.

    Attributes:
        name: For results.
        effort: The relative times for its trial and for its measurement. Training's trial is 1.
    """

    name: str
    effort: tuple[float, float]

    def try_out(self, budget: Budget, random: np.random.Generator) -> ExploiterResult:
        """Prepare, and estimate the result roughly. The most promising ones are then measured."""

    def measure(self, budget: Budget, random: np.random.Generator) -> ExploiterResult:
        """Play games that it has not seen."""


@dataclass(frozen=True)
class Exploitability:
    """What a best response gains against an agent.

    Attributes:
        agent: Its name.
        exploitability: The best response's mean reward, from 0 (sound) to 1. With two players that
            is half the sum of both seats' gains.
        exact: Whether the figure is exact. Otherwise it is a lower bound.
        method: What found it.
        best_response_win_rate: The share of games that the best response wins.
        details: Each round's figures, the games and the interval of an estimate, and under
            "tried" each method's rough win rate. "too_slow" lists the methods that were given up
            because their first games did not end in time.
    """

    agent: str
    exploitability: float
    exact: bool
    method: str
    best_response_win_rate: float
    details: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        kind = "exact" if self.exact else "a lower bound"
        wins = f"the {self.method} wins {percent(self.best_response_win_rate)} of games"
        if games := self.details.get("games"):
            interval = percent_range(self.details["interval"])
            wins += f" ({interval}, {games:,} played); the bound is from the interval's low end"
        lines = [f"exploitability {self.exploitability:.6f} ({kind})", wins]
        if len(tried := self.details.get("tried", {})) > 1:
            rates = (f"{name} {rate:.0%}" for name, rate in tried.items())
            lines.append(f"rough trials: {', '.join(rates)}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        figure = f"{'' if self.exact else 'at least '}{self.exploitability:.4f}"
        row = [self.agent, figure, self.method, percent(self.best_response_win_rate)]
        return Table(["agent", "exploitability", "found by", "which wins"], [row]).html()


@dataclass(frozen=True)
class RoundSolution:
    """How closely one round is solved.

    Attributes:
        dice: The opener's and the other player's.
        value: To the opener, on a scale of ±1. The true value is within `exploitability` of it.
        exploitability: Exact.
        iterations: Of CFR.
    """

    dice: tuple[int, int]
    value: float
    exploitability: float
    iterations: int


@dataclass(frozen=True)
class Solution:
    """An equilibrium of a game.

    Attributes:
        agent: The `StrategyAgent` that plays it.
        rounds: The first is the game's opening round, with seat 0 opening.
    """

    agent: Any
    rounds: list[RoundSolution]

    @property
    def value(self) -> float:
        """Of the opening round."""
        return self.rounds[0].value

    @property
    def exploitability(self) -> float:
        """Of the opening round."""
        return self.rounds[0].exploitability

    def summary(self) -> dict[str, Any]:
        """The figures, as values that JSON can hold."""
        rounds = [asdict(each) for each in self.rounds]
        return rounds[0] | {"exact": True, "rounds": rounds}

    def table(self) -> Table:
        """The header and the rows of each round's figures."""
        rows = [
            [
                "{} v {}".format(*each.dice),
                f"{each.value:+.6f}",
                f"{each.exploitability:.6f}",
                f"{each.iterations:,}",
            ]
            for each in self.rounds
        ]
        header = ["dice (opener v other)", "value", "exploitability (exact)", "iterations"]
        return Table(header, rows)

    def __str__(self) -> str:
        return str(self.table())

    def _repr_html_(self) -> str:
        return self.table().html("The value is to the opener, on a scale of ±1.")
