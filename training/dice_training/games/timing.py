"""Playing as many games as there is time for, or else a fixed number."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Self

import numpy as np
from numba.core import event

from dice_envs.runtime.arrays import Floats, Ints
from dice_training.games.results import Budget, ExploiterResult, Progress
from dice_training.intervals import win_interval

# Gives the scores of that many new games, and which of them share their rolls.
Play = Callable[[int], tuple[Floats, Ints]]

ENOUGH_GAMES = 200_000
GRACE = 4.0  # seconds for first games, so that even the shortest limit usually gives a result
_CLOCK: ContextVar["Clock | None"] = ContextVar("clock", default=None)


class OutOfTime(BaseException):
    """Abandons games in progress. It is no `Exception`, which would be blamed on the agent."""


class Clock:
    """Shares out the time for a piece of work, without counting the time spent compiling kernels.

    Inside `with clock:`, this module's functions use it.
    """

    def __init__(self, seconds: float, progress: Progress) -> None:
        self._seconds, self._progress, self._compiling = seconds, progress, event.TimingListener()
        self._deadline = self.now() + seconds
        self.grace = GRACE
        self._allowance = self.grace + seconds / 3  # for all first games together
        self.cutoff = math.inf
        self.slowest_first_games = 0.0  # seconds

    def __enter__(self) -> Self:
        self._token = _CLOCK.set(self)
        event.register("numba:compile", self._compiling)
        return self

    def __exit__(self, *_: object) -> None:
        event.unregister("numba:compile", self._compiling)
        _CLOCK.reset(self._token)

    def now(self) -> float:
        return time.monotonic() - (self._compiling.duration if self._compiling.done else 0.0)

    def left(self) -> float:
        """The seconds until the deadline, which are negative once it has passed."""
        return self._deadline - self.now()

    def tell(self, done: float | None = None) -> None:
        """Report the part of the time that has passed. Without a limit, report `done`, if any."""
        if math.isfinite(self._seconds):
            self._progress(1 - max(0.0, self.left()) / self._seconds)
        elif done is not None:
            self._progress(done)

    @contextmanager
    def first_games(self) -> Iterator[None]:
        """Limit games whose length nothing can foretell to half of the allowance that is left."""
        started = self.now()
        self.cutoff = started + self._allowance / 2
        try:
            yield
            self.slowest_first_games = max(self.slowest_first_games, self.now() - started)
        finally:
            self.cutoff = math.inf
            self._allowance -= self.now() - started

    def lift_limit(self) -> None:
        """Let all later games run to their end."""
        self._allowance = math.inf


def now() -> float:
    """The time in seconds, for deadlines."""
    clock = _CLOCK.get()
    return clock.now() if clock else time.monotonic()


def tell_progress() -> None:
    if clock := _CLOCK.get():
        clock.tell()


def check_time() -> None:
    """Raise `OutOfTime` if a method's first games have run past their limit."""
    if (clock := _CLOCK.get()) and clock.now() > clock.cutoff:
        raise OutOfTime


def in_waves(play: Callable[[int], object], seconds: float, fewest: int, most: int) -> None:
    """Call `play` with growing numbers of games, in multiples of `fewest`, so as to end in time.

    The first wave either ends or raises `OutOfTime`. No later one is cut short, since that would
    favour short games.
    """
    started, clock = now(), _CLOCK.get()
    deadline, size, played = started + seconds, fewest, 0
    while size >= fewest and played < ENOUGH_GAMES:
        with clock.first_games() if clock and not played else nullcontext():
            play(size)
        tell_progress()
        played, ended = played + size, now()
        fitting = 0.8 * size * (deadline - ended) / max(ended - started, 1e-6)
        size, started = int(min(most, 8 * size, fitting)) // fewest * fewest, ended


def measure_games(play: Play, budget: Budget, fewest: int, most: int, wave: int) -> ExploiterResult:
    """For a time, in waves of `fewest` to `most` games. For a number, in waves of `wave`."""
    waves = []
    if budget.games is None:
        in_waves(lambda games: waves.append(play(games)), budget.seconds, fewest, most)
    for played in range(0, games := budget.games or 0, wave):
        waves.append(play(min(wave, games - played)))
        budget.progress(min(1.0, (played + wave) / games))
    return _result_of(waves)


def _result_of(waves: list[tuple[Floats, Ints]]) -> ExploiterResult:
    scores, groups = np.zeros(0), np.zeros(0, np.int64)
    for more, their_groups in waves:
        groups = np.append(groups, their_groups + groups.max(initial=-1) + 1)
        scores = np.append(scores, more)
    rate = float(np.clip(scores.mean(), 0, 1))
    return ExploiterResult(rate, win_interval(scores, groups), len(scores))
