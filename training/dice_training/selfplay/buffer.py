"""The rollout buffer, and its GAE. Each seat has a trajectory of its own, with its own rewards."""

from typing import Any

import numpy as np

from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints

NO_ROW = -1  # as a successor: the seat has not moved again yet
END = -2  # as a successor: the trajectory is over
NO_ACTION = -1  # the row only teaches the critic the value of waiting


class RolloutBuffer:
    """Rows in the order of play, each linked to the next row of the same seat in the same game.

    A seat's latest row has no target until the seat moves again or its game ends. So it carries
    over to the next rollout, and no reward is lost at the seam.
    """

    def __init__(
        self, num_games: int, num_players: int, new_rows: int, sizes: tuple[int, int, int]
    ) -> None:
        observation_size, privileged_size, num_actions = sizes
        capacity = new_rows + num_games * num_players
        self.observations = np.zeros((capacity, observation_size), np.float32)
        self.privileged = np.zeros((capacity, privileged_size), np.float32)
        self.masks = np.zeros((capacity, num_actions), np.bool_)
        self.actions = np.zeros(capacity, np.int64)
        self.log_probs = np.zeros(capacity, np.float32)
        self.rewards = np.zeros(capacity, np.float32)  # all that the seat got until its next row
        self.successors = np.zeros(capacity, np.int64)
        self.latest = np.full((num_games, num_players), NO_ROW)
        self.count = 0

    def add(self, games: Ints, seats: Ints, **columns: Any) -> None:
        """A row for each of `games`. The columns are named like this class's arrays."""
        rows = slice(self.count, self.count + len(games))
        for name, values in (columns | {"rewards": 0, "successors": NO_ROW}).items():
            getattr(self, name)[rows] = values
        _link(games, seats, self.count, self.latest, self.successors)
        self.count = rows.stop

    def pay(self, rewards: Floats, ended: Bools) -> None:
        """Credit rewards [games, seats], then close the trajectories of the games that ended."""
        _pay(rewards, ended, self.latest, self.rewards, self.successors)

    def complete_rows(self) -> Ints:
        return np.flatnonzero(self.successors[: self.count] != NO_ROW)

    def advantages(self, values: Floats, gamma: float, gae_lambda: float) -> Floats:
        """Generalised advantage estimates, given the critic's value of every row."""
        advantages = np.zeros(self.count, np.float32)
        _estimate(self.rewards, self.successors, values, gamma, gae_lambda, advantages)
        return advantages

    def carry_over(self) -> None:
        """Forget all rows but each seat's latest."""
        waiting = self.latest != NO_ROW
        rows = self.latest[waiting]
        for column in self._columns().values():
            column[: len(rows)] = column[rows]
        self.latest[waiting] = np.arange(len(rows))
        self.count = len(rows)

    def state(self) -> dict[str, Any]:
        rows = {key: column[: self.count] for key, column in self._columns().items()}
        return rows | {"latest": self.latest}

    def load_state(self, state: dict[str, Any]) -> None:
        count, latest, successors = len(state["actions"]), state["latest"], state["successors"]
        columns = self._columns().items()
        if not (
            count <= len(self.actions)
            and all(state[key].shape == (count, *column.shape[1:]) for key, column in columns)
            and latest.shape == self.latest.shape
            and ((latest >= NO_ROW) & (latest < count)).all()
            and ((successors >= END) & (successors < count)).all()
            and ((state["actions"] >= NO_ACTION) & (state["actions"] < self.masks.shape[1])).all()
        ):
            raise ValueError("its rollout does not fit its config; start a new run with init_from")
        self.latest[:], self.count = latest, count
        for key, column in self._columns().items():
            column[: self.count] = state[key]

    def _columns(self) -> dict[str, Any]:
        """By their keys in a checkpoint."""
        names = ("observations", "masks", "actions", "log_probs", "rewards", "successors")
        return {name: getattr(self, name) for name in names} | {"secrets": self.privileged}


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
