"""What a match keeps of its games. A place is a seat counted from the agent's, which is place 0."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dice_envs.game import Game
from dice_envs.runtime.arrays import Bools, Floats, Ints, Records
from dice_envs.runtime.core import TERMINATED
from dice_training.storage.replays import Replay, save_replays


class Played(NamedTuple):
    """Some games that are over."""

    won: Bools  # [games, places]
    finished: Bools
    turns: Ints  # the agent's place in the order of play
    counts: Ints  # behind the agent's behaviour statistics
    invalid_replies: Ints  # by place
    replays: list[Replay]


def new_counts(game: Game) -> Ints:
    return np.zeros(1 + max(map(max, game.stats.values()), default=0), np.int64)


def outcome(game: Game, states: Records, seats: Any, openers: Any) -> tuple[Bools, Bools, Ints]:
    """The first three fields of `Played`, given the agent's seats and the first movers."""
    players = game.num_players
    by_place = (seats[:, None] + np.arange(players)) % players
    won = np.take_along_axis(states["won"], by_place, axis=1).astype(np.bool_)
    return won, states["status"] == TERMINATED, ((seats - openers) % players).astype(np.int8)


def replay_of(
    game: Game, names: Sequence[str], seat: int, start: int, moves: list[int], state: Any
) -> Replay:
    """`names` go by place."""
    by_seat = [names[other - seat] for other in range(game.num_players)]
    return Replay(game, int(start), by_seat, moves, np.flatnonzero(state["won"]).tolist())


class Scoresheet:
    """It takes a few bytes for each game, and saves games as they come."""

    def __init__(
        self,
        game: Game,
        record: bool,
        save_to: Path | None,
        progress: Callable[[int], object] | None,
    ) -> None:
        self._record, self._save_to, self._progress = record, save_to, progress
        self._parts: list[tuple[Bools, Bools, Ints]] = []
        self.wants_replays = record or save_to is not None
        self.counts = new_counts(game)
        self.invalid_replies = np.zeros(game.num_players, np.int64)
        self.replays: list[Replay] = []

    def add(self, played: Played) -> None:
        self.keep(played.replays)
        self._parts.append((played.won, played.finished, played.turns))
        self.counts += played.counts
        self.invalid_replies += played.invalid_replies
        if self._progress:
            self._progress(len(played.won))

    def keep(self, replays: list[Replay]) -> None:
        if self._record:
            self.replays += replays
        if self._save_to and replays:
            save_replays(self._save_to, replays)

    def totals(self) -> tuple[Bools, Bools, Ints]:
        won, finished, turns = map(np.concatenate, zip(*self._parts, strict=True))
        return won, finished, turns


def shares_of(won: Bools, place: int) -> Floats:
    shares: Floats = won[:, place] / np.maximum(won.sum(axis=1), 1)
    return shares
