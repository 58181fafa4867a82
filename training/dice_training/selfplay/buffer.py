"""The rollout buffer, and its GAE. Each seat has a trajectory of its own, with its own rewards."""

from typing import Any

import numpy as np

from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_envs.runtime.checks import check_integer

NO_ROW = -1  # as a successor: the seat has not moved again yet
END = -2  # as a successor: the trajectory is over
NO_ACTION = -1  # the row only teaches the critic the value of waiting


class RolloutBuffer:
    """Decisions in the order of play, each linked to the same seat's next one in the same game.

    A single stream of moves would hide the loser's reward, and run advantages across seats. A
    seat's latest row has no target until the seat moves again or its game ends, so it carries over
    to the next rollout. The buffer needs no torch. Each column that you `add` is an attribute. So
    is `rewards`: all that the seat was paid until its next row.

    To bootstrap a truncated game, add your critic's values of its `final_observations` to its
    rewards before you `pay` them.

    Args:
        num_games: How many are played at once.
        num_players: The seats in each.
        capacity: The rows to make room for. More is made when it is needed.

    Raises:
        ValueError: If an argument of any method has the wrong shape, or is out of range.
    """

    def __init__(self, num_games: int, num_players: int, capacity: int = 0) -> None:
        shape = (
            check_integer("num_games", num_games, 1),
            check_integer("num_players", num_players, 1),
        )
        self.latest = np.full(shape, NO_ROW)
        self.count = 0
        self._columns: dict[str, Any] = {
            "rewards": np.zeros(capacity, np.float32),
            "successors": np.zeros(capacity, np.int64),
        }

    def __len__(self) -> int:
        return self.count

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("_columns", ()):
            raise AttributeError(f"no column {name!r} has been added to this buffer")
        return self._columns[name][: self.count]

    def add(self, games: Ints, seats: Ints, **columns: Any) -> None:
        """Add a row for each of `games`, by index, in which `seats` have just decided."""
        games, seats = (np.ascontiguousarray(each, np.int64) for each in (games, seats))
        if (
            games.ndim != 1
            or games.shape != seats.shape
            or not _in_range(games, seats, self.latest)
        ):
            raise ValueError(f"expected a game and a seat for each row, within {self.latest.shape}")
        rows = slice(self.count, self.count + len(games))
        self._make_room(rows.stop)
        for name, values in columns.items():
            if name in ("rewards", "successors") or hasattr(type(self), name) or name in vars(self):
                raise ValueError(f"the buffer keeps {name!r} itself; give the column another name")
            if name not in self._columns:
                example = np.asarray(values)
                shape = (len(self._columns["rewards"]), *example.shape[1:])
                self._columns[name] = np.zeros(shape, example.dtype)
        for name, column in self._columns.items():
            column[rows] = columns.get(name, NO_ROW if name == "successors" else 0)
        _link(games, seats, self.count, self.latest, self._columns["successors"])
        self.count = rows.stop

    def pay(self, rewards: Floats, ended: Bools, first_game: int | None = None) -> None:
        """Credit rewards `[games, players]`, and close the trajectories of games that ended.

        With `first_game`, they are for just that many games from there on, and their first seats.
        """
        rewards, ended = (
            np.ascontiguousarray(rewards, np.float32),
            np.ascontiguousarray(ended, np.bool_),
        )
        latest = self.latest
        if first_game is not None and rewards.ndim == 2:
            latest = latest[first_game:][: len(rewards), : rewards.shape[1]]
        if rewards.shape != latest.shape or ended.shape != rewards.shape[:1]:
            raise ValueError(
                f"expected rewards {latest.shape} and ended {latest.shape[:1]}, "
                f"not {rewards.shape} and {ended.shape}"
            )
        _pay(rewards, ended, latest, self.rewards, self.successors)

    def complete_rows(self) -> Ints:
        """The rows that have a target, and so can be learnt from."""
        return np.flatnonzero(self.successors != NO_ROW)

    def advantages(self, values: Floats, gamma: float, gae_lambda: float) -> Floats:
        """Generalised advantage estimates for every row, given the critic's value of each."""
        values, advantages = (
            np.ascontiguousarray(values, np.float32),
            np.zeros(self.count, np.float32),
        )
        if values.shape != advantages.shape:
            raise ValueError(f"expected a value for each of {self.count} rows, not {values.shape}")
        _estimate(
            self.rewards, self.successors, values, float(gamma), float(gae_lambda), advantages
        )
        return advantages

    def carry_over(self) -> None:
        """Forget all rows but each seat's latest. Call this after each update."""
        waiting = self.latest != NO_ROW
        rows = self.latest[waiting]
        for column in self._columns.values():
            column[: len(rows)] = column[rows]
        self.latest[waiting] = np.arange(len(rows))
        self.count = len(rows)

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._columns} | {"latest": self.latest}

    def load_state(self, state: dict[str, Any]) -> None:
        count, latest, successors = len(state["rewards"]), state["latest"], state["successors"]
        columns = self._columns.items()
        if not (
            all(state[name].shape == (count, *column.shape[1:]) for name, column in columns)
            and latest.shape == self.latest.shape
            and ((latest >= NO_ROW) & (latest < count)).all()
            and ((successors >= END) & (successors < count)).all()
        ):
            raise ValueError("its rollout does not fit its config; start a new run with init_from")
        self._make_room(count)
        self.latest[:], self.count = latest, count
        for name, column in self._columns.items():
            column[:count] = state[name]

    def _make_room(self, rows: int) -> None:
        if rows > len(self._columns["rewards"]):
            for name, column in self._columns.items():
                self._columns[name] = np.resize(column, (2 * rows, *column.shape[1:]))


@kernel
def _in_range(games: Ints, seats: Ints, latest: Ints) -> bool:
    fits = True
    for i in range(len(games)):
        fits &= 0 <= games[i] < latest.shape[0] and 0 <= seats[i] < latest.shape[1]
    return fits


@kernel
def _link(games: Ints, seats: Ints, first_row: int, latest: Ints, successors: Ints) -> None:
    for i in range(len(games)):
        previous = latest[games[i], seats[i]]
        if previous != NO_ROW:
            successors[previous] = first_row + i
        latest[games[i], seats[i]] = first_row + i


@kernel
def _pay(paid: Floats, ended: Bools, latest: Ints, rewards: Floats, successors: Ints) -> None:
    for game in range(len(latest)):
        for seat in range(latest.shape[1]):
            row = latest[game, seat]
            if row != NO_ROW:
                rewards[row] += paid[game, seat]
                if ended[game]:
                    successors[row] = END
                    latest[game, seat] = NO_ROW


@kernel
def _estimate(
    rewards: Floats,
    successors: Ints,
    values: Floats,
    gamma: float,
    gae_lambda: float,
    advantages: Floats,
) -> None:
    for row in range(len(advantages) - 1, -1, -1):
        after = successors[row]
        if after != NO_ROW:
            future = 0.0 if after == END else values[after] + gae_lambda * advantages[after]
            advantages[row] = rewards[row] + gamma * future - values[row]
