"""Playing as many games as there is time for."""

import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Self

import numpy as np

from dice_envs.runtime.arrays import Floats, Ints
from dice_training.games.results import Estimate, Progress
from dice_training.intervals import win_interval

ENOUGH_GAMES = 200_000
_CLOCK: ContextVar["Clock | None"] = ContextVar("clock", default=None)


class Clock:
    """Shares out the time for a piece of work. Within it, `tell_progress` reaches `progress`."""

    def __init__(self, seconds: float, progress: Progress) -> None:
        self._seconds, self._deadline = seconds, time.monotonic() + seconds
        self._progress = progress

    def __enter__(self) -> Self:
        self._token = _CLOCK.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _CLOCK.reset(self._token)

    def part(self, share: float) -> float:
        """Of the seconds that are left."""
        return share * max(0.0, self._deadline - time.monotonic())

    def tell(self) -> None:
        self._progress(1 - self.part(1) / self._seconds)


def tell_progress() -> None:
    if clock := _CLOCK.get():
        clock.tell()


def waves(seconds: float, fewest: int, most: int) -> Iterator[int]:
    """How many games to play next, in multiples of `fewest`, so as to end in time.

    There is always a first wave. None is cut short, which would favour short games.
    """
    deadline, size, played = time.monotonic() + seconds, fewest, 0
    while size >= fewest and played < ENOUGH_GAMES:
        started = time.monotonic()
        yield size
        tell_progress()
        played, now = played + size, time.monotonic()
        fitting = 0.8 * size * (deadline - now) / max(now - started, 1e-6)
        size = int(min(most, 8 * size, fitting)) // fewest * fewest


def measure_games(
    play: Callable[[int], tuple[Floats, Ints]], seconds: float, fewest: int, most: int
) -> Estimate:
    """`play` gives the scores of that many new games, and which of them share their rolls."""
    scores, groups = np.zeros(0), np.zeros(0, np.int64)
    for games in waves(seconds, fewest, most):
        more, their_groups = play(games)
        groups = np.append(groups, their_groups + groups.max(initial=-1) + 1)
        scores = np.append(scores, more)
    rate = float(np.clip(scores.mean(), 0, 1))
    return Estimate(rate, win_interval(scores, groups), len(scores))
