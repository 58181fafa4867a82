"""What a match keeps of its games. A place is a seat counted from the agent's, which is place 0."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from dice_envs.game import Game
from dice_envs.runtime.arrays import Bools, Floats, Ints, Records
from dice_envs.runtime.core import TERMINATED
from dice_training.evaluation.deals import by_seat
from dice_training.evaluation.saved_work import SavedGames
from dice_training.storage.match_file import SavedGame
from dice_training.storage.replays import Replay


class Played(NamedTuple):
    """Some games that are over."""

    won: Bools  # [games, places]
    finished: Bools
    turns: Ints  # the agent's place in the order of play
    counts: Ints  # behind the agent's behaviour statistics
    tallies: Ints  # [3, places]: the moves, the invalid replies and the fallback moves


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
    winners = np.flatnonzero(state["won"]).tolist()
    return Replay(game, int(start), by_seat(names, seat), moves, winners)


class Scoresheet:
    """A match's results, at a few bytes for each game. Games may come in any order."""

    def __init__(
        self,
        game: Game,
        names: Sequence[str],
        record: bool,
        saved: SavedGames | None,
        progress: Callable[[int], object] | None,
    ) -> None:
        self._record, self._saved, self._progress = record, saved, progress
        self._parts: dict[int, tuple[Bools, Bools, Ints]] = {}
        self._replays: dict[int, Replay] = {}
        self.names, self.is_saved = names, saved is not None
        self.wants_replays = record or self.is_saved
        self.counts = new_counts(game)
        self.tallies = np.zeros((3, game.num_players), np.int64)

    @property
    def replays(self) -> list[Replay]:
        return [self._replays[number] for number in sorted(self._replays)]

    def recall(self, number: int, deal: int, seat: int) -> SavedGame | None:
        """The game, if the match's file holds it already."""
        saved = self._saved.find(number, deal, seat) if self._saved else None
        if saved and self._record:
            self._replays[number] = saved.replay
        return saved

    def keep(self, games: Sequence[SavedGame]) -> None:
        """Record and save games that have just ended. Several threads may call this."""
        if self._record:
            self._replays |= {each.number: each.replay for each in games}
        if self._saved and games:
            self._saved.add(games)

    def add(self, first_number: int, played: Played) -> None:
        self._parts[first_number] = played.won, played.finished, played.turns
        self.counts += played.counts
        self.tallies += played.tallies
        if self._progress:
            self._progress(len(played.won))

    def totals(self) -> tuple[Bools, Bools, Ints]:
        parts = (self._parts[number] for number in sorted(self._parts))
        won, finished, turns = map(np.concatenate, zip(*parts, strict=True))
        return won, finished, turns


def shares_of(won: Bools, place: int) -> Floats:
    shares: Floats = won[:, place] / np.maximum(won.sum(axis=1), 1)
    return shares
