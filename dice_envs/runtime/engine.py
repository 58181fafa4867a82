"""An array of games in progress, with the operations from which every adapter is built."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from dice_envs import migrations
from dice_envs.errors import IllegalActionError
from dice_envs.jit import bound
from dice_envs.runtime.arrays import Bools, Floats, Ints, Records
from dice_envs.runtime.base import BaseGame
from dice_envs.runtime.checks import as_integer, check_choice
from dice_envs.runtime.core import win_reward
from dice_envs.runtime.loops import FORFEIT
from dice_envs.runtime.rng import stream_seeds
from dice_envs.runtime.view_sources import note_source
from dice_envs.text.wording import seat_name


def forfeits(illegal_action: str) -> bool:
    return check_choice("illegal_action", illegal_action, ("raise", "forfeit")) == "forfeit"


class Engine:
    """Games that move only when told to. `rows` is an int64 array of the games meant."""

    __setstate__ = migrations.load_engine

    def __init__(self, game: BaseGame, num_games: int, seed: int | None = None) -> None:
        self.game = game
        self.states: Records = np.zeros(num_games, game.state_dtype)
        self.all_rows: Ints = np.arange(num_games, dtype=np.int64)
        self.seed(seed)

    @classmethod
    def of(cls, game: BaseGame, states: Records) -> "Engine":
        """For states that exist already. It works on them in place."""
        engine = cls.__new__(cls)
        engine.game, engine.states, engine.all_rows = game, states, np.arange(len(states))
        return engine

    def seed(self, seed: int | None) -> None:
        self.states["rng"] = stream_seeds(seed, len(self.states))

    def start(
        self, rows: Ints, position: Mapping[str, Any] | None = None, seed: int | None = None
    ) -> None:
        """Deal new games. An impossible position raises, and changes nothing."""
        game = self.game
        if not position and seed is None:
            game.kernels.start(self.states, game.rules, rows)
            return
        fresh = self.states[rows]
        if seed is not None:
            fresh["rng"] = stream_seeds(seed, len(rows))
        game.kernels.start(fresh, game.rules, self.all_rows[: len(rows)])
        for index in range(len(rows) if position else 0):
            game.set_up(fresh[index : index + 1], position or {})
        self.states[rows] = fresh

    def as_action_id(self, action: Any) -> int:
        """For an engine of one game: the action as a number, if the game has such an action."""
        number = action if type(action) is int else as_integer(action)
        if number is None or not 0 <= number < self.game.num_actions:
            raise self.illegal_action(0, action)
        return number

    def check_one(self, action: Any, forfeit: bool) -> Ints:
        """The action of a lone game, made safe for `step`. An illegal one raises or forfeits."""
        checked = np.array([self.as_action_id(action)])
        if self.mark_illegal(self.all_rows, checked) and not forfeit:
            raise self.illegal_action(0, action)
        return checked

    def mark_illegal(self, rows: Ints, actions: Ints) -> bool:
        """Replace each illegal action with FORFEIT. Returns whether there was any."""
        game = self.game
        return (
            game.kernels.find_illegal(self.states, game.rules, rows, actions, game.num_actions) >= 0
        )

    def as_action_ids(self, actions: Any) -> Ints:
        """A new int64 array of the actions, if they have the right shape and type."""
        given = np.asarray(actions)
        if given.shape != self.states.shape:
            raise IllegalActionError(
                f"expected one action for each game, in shape {self.states.shape}, "
                f"not {given.shape}"
            )
        if given.dtype.kind not in "iu":
            for row, action in enumerate(actions):
                number = as_integer(action)
                if number is None or not 0 <= number < self.game.num_actions:
                    raise self.illegal_action(row, action)
        return given.astype(np.int64)

    def refuse_unless_forfeit(self, actions: Any, checked: Ints, forfeit: bool) -> None:
        """Only an action that exists can forfeit. Any other is a bug in the caller."""
        given = np.asarray(actions)
        refused = checked == FORFEIT
        if forfeit:
            refused &= (given < 0) | (given >= self.game.num_actions)
        if refused.any():
            row = int(refused.argmax())
            raise self.illegal_action(row, int(given[row]))

    def illegal_action(self, row: int, action: Any) -> IllegalActionError:
        player = seat_name(self.states["to_move"][row])
        where = player if len(self.states) == 1 else f"game {row}, {player}"
        return self.game.illegal_action(
            action, self.observe(self.all_rows[row : row + 1])[1][0], where
        )

    def step(self, rows: Ints, actions: Ints) -> Floats:
        """Apply actions that are known to be legal. Returns rewards, [rows, players]."""
        game = self.game
        rewards = np.empty((len(rows), game.num_players), np.float32)
        game.kernels.step(self.states, game.rules, rows, actions, rewards)
        return rewards

    def redraw_hidden(self, seat: int, seed: int | None) -> None:
        """Replace, in an engine of one game, all that `seat` cannot see."""
        # A stream of its own: the seed that dealt this game must not deal it again.
        self.states["rng"] = np.random.SeedSequence(seed, spawn_key=[1]).generate_state(
            1, np.uint64
        )
        self.game.redraw_hidden(self.states, seat)

    def movers(self, rows: Ints) -> Ints:
        return self.states["to_move"][rows].astype(np.int64)

    def observe(self, rows: Ints) -> tuple[Floats, Bools]:
        """The observation and mask of the seat to move."""
        return self.observe_seats(rows, self.movers(rows))

    def observe_seats(self, rows: Ints, seats: Ints) -> tuple[Floats, Bools]:
        game = self.game
        observations = np.empty((len(rows), game.observation_size), np.float32)
        masks = np.empty((len(rows), game.num_actions), np.bool_)
        game.kernels.observe(self.states, game.rules, rows, seats, observations, masks)
        return observations, masks

    def observe_all(self, rows: Ints) -> Floats:
        """[rows, players, size]: every seat's observation."""
        players = self.game.num_players
        seen = self.observe_seats(np.repeat(rows, players), np.tile(np.arange(players), len(rows)))
        return seen[0].reshape(len(rows), players, self.game.observation_size)

    def reveal(self, rows: Ints, seats: Ints) -> Floats:
        """Each seat's privileged observation: what it cannot see, for a central critic."""
        game = self.game
        privileged = np.empty((len(rows), game.privileged_size), np.float32)
        game.kernels.reveal(self.states, game.rules, rows, seats, privileged)
        return privileged

    def shares(self, rows: Ints) -> Floats:
        """[rows, players]: each seat's share of the win, which is zero in an unfinished game."""
        won = self.states["won"][rows, : self.game.num_players]
        return won / np.maximum(won.sum(axis=1, keepdims=True), 1)

    def win_rewards(self, rows: Ints) -> Floats:
        """[rows, players]: what `reward="win"` pays for those shares."""
        rewards: Floats = win_reward(self.shares(rows), self.game.num_players)
        return rewards

    def view(self, row: int, seat: int) -> Any:
        view = self.game.view(self.states[row], seat)
        note_source(view, self.game, self.states[row])
        return view

    def describe(self, row: int) -> str:
        """The position as the seat to move sees it."""
        return self.game.describe(self.view(row, int(self.states["to_move"][row])))


class LoneGame:
    """An engine of one game, with its kernels bound to their arrays, which makes calls cheap.

    Each call writes over the arrays. It cannot be copied or pickled, so make another.
    """

    def __init__(self, engine: Engine) -> None:
        game, players, states = engine.game, engine.game.num_players, engine.states
        self.status, self.to_move, self.out = states["status"], states["to_move"], states["out"][0]
        self.actions, rewards = np.zeros(1, np.int64), np.zeros((1, players), np.float32)
        rows, seats = np.zeros(players, np.int64), np.arange(players)
        self.observations, masks = engine.observe_seats(rows, seats)
        self.rewards, self.masks = rewards[0], masks.view(np.int8)

        kernels, given = game.kernels, (states, game.rules, engine.all_rows)
        self._find_illegal = bound(kernels.find_illegal, *given, self.actions, game.num_actions)
        self.step = bound(kernels.step, *given, self.actions, rewards)
        self.observe_all = bound(kernels.observe, *given[:2], rows, seats, self.observations, masks)
        self._observers = [
            partial(self.observe_all.func, *given, seats[seat:], self.observations, masks)
            for seat in range(players)
        ]
        self.seen = list(zip(self.observations, self.masks, strict=True))  # by seat

    def choose(self, action: int) -> bool:
        """Set the action for `step`. An illegal one becomes FORFEIT, and the result is false."""
        self.actions[0] = action
        return bool(self._find_illegal() < 0)

    def observe(self, seat: int) -> dict[str, Any]:
        self._observers[seat]()
        observation, mask = self.seen[0]
        return {"observation": observation.copy(), "action_mask": mask.copy()}
