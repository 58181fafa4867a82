"""A game in progress as a `pyspiel.State`, and what a seat observes of it."""

import functools
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
import pyspiel

from dice_envs.errors import IllegalActionError
from dice_envs.game import Game
from dice_envs.open_spiel.history import History, Position, move_text
from dice_envs.runtime.checks import check_integer
from dice_envs.runtime.engine import Engine

SEED_BYTES = 4
BYTE_OUTCOMES = [(byte, 1 / 256) for byte in range(256)]
CHANCE, TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)


class SpielState(pyspiel.State):
    """The rules roll their own dice, so chance nodes choose the seed that they roll from.

    The deal, and each move that needs chance, waits for a chance node for each byte of a new seed.
    So a state holds no roll to come, and a clone foresees none.
    """

    def __init__(self, spiel_game: Any, past: History | None = None) -> None:
        super().__init__(spiel_game)
        self._game: Game = spiel_game.dice_game
        self._past = past or History()
        self._waiting: int | None = None  # the action that the seed is for
        self._seed = b""
        # By seat: the rewards of this node, their sum so far, and what is owed at its next turn.
        self._rewards = self._returns = self._owed = (0.0,) * self._game.num_players
        self._pays_as_it_goes = spiel_game.pays_as_it_goes

    def current_player(self) -> int:
        if self._waiting is not None or not self._past:
            return CHANCE
        mover = self._past[-1].to_move
        return TERMINAL if mover is None else mover

    def is_terminal(self) -> bool:
        return self.current_player() == TERMINAL

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return BYTE_OUTCOMES.copy()

    def returns(self) -> list[float]:
        is_paid = self._pays_as_it_goes or self.is_terminal()
        return list(self._returns) if is_paid else [0.0] * self._game.num_players

    def rewards(self) -> list[float]:
        return list(self._rewards) if self._pays_as_it_goes else self.returns()

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "SpielState":
        """A state that `player` cannot tell from this one. Its `history()` is still this one's."""
        seat = check_integer("player", player, 0, self._game.num_players - 1)
        other: SpielState = self.clone()
        other._past = self._past.resampled(seat, int(sampler() * 2**53))
        return other

    def information_state_tensor(self, player: int | None = None) -> list[float]:
        raise NotImplementedError(
            "no tensor of a fixed size can recall a whole game; use observation_tensor or "
            "information_state_string"
        )

    def __str__(self) -> str:
        seats = range(self._game.num_players)
        seed = f"\nSeed so far: {list(self._seed)}" if self._seed else ""
        return self._describe(*seats) + seed

    def _legal_actions(self, player: int) -> list[int]:
        return self._past[-1].legal_actions

    def _action_to_string(self, player: int, action: int) -> str:
        return f"seed byte {action}" if player == CHANCE else self._game.action_name(action)

    def _apply_action(self, action: int) -> None:
        player = self.current_player()
        if player == TERMINAL:
            raise IllegalActionError("the game is over")
        if player == CHANCE:
            self._seed += bytes([check_integer("a chance outcome", action, 0, 255)])
            if len(self._seed) == SEED_BYTES:
                self._roll()
            return
        engine = self._past[-1].engine()
        stream = engine.states["rng"].item()
        rewards = engine.step(engine.all_rows, engine.check_one(action, forfeit=False))
        if engine.states["rng"].item() == stream:
            self._advance(engine, action, rewards[0].tolist(), rolled=False)
        else:  # the move drew from the stream, so it is played again once it has a seed
            self._waiting, self._rewards = action, (0.0,) * self._game.num_players

    def _roll(self) -> None:
        game, action = self._game, self._waiting
        engine = Engine(game, 1, seed=0) if action is None else self._past[-1].engine()
        engine.states["rng"] = int.from_bytes(self._seed)
        self._waiting, self._seed = None, b""
        if action is None:
            engine.start(engine.all_rows)
            self._past = self._past.then(Position(game, engine.states, "", rolled=True))
        else:
            rewards = engine.step(engine.all_rows, np.array([action]))
            self._advance(engine, action, rewards[0].tolist(), rolled=True)

    def _advance(self, engine: Engine, action: int, rewards: list[float], rolled: bool) -> None:
        move = move_text(self._game, self.current_player(), action)
        self._past = self._past.then(Position(self._game, engine.states, move, rolled))
        # OpenSpiel's learners read a reward only when it is their turn, and at the end.
        owed = list(map(sum, zip(self._owed, map(_in_full_precision, rewards), strict=True)))
        paid = self._past[-1].to_move
        self._rewards = tuple(each * (paid in (seat, None)) for seat, each in enumerate(owed))
        self._owed = tuple(each * (paid not in (seat, None)) for seat, each in enumerate(owed))
        self._returns = tuple(map(sum, zip(self._returns, self._rewards, strict=True)))

    def _describe(self, *seats: int) -> str:
        if not self._past:
            return "Nothing has been dealt."
        engine = self._past[-1].engine()
        return self._game.describe(*(engine.view(0, seat) for seat in seats)) + self._waiting_line()

    def _waiting_line(self) -> str:
        if self._waiting is None:
            return ""
        return "\n" + move_text(self._game, self._past[-1].to_move or 0, self._waiting)


class Observer:
    """A seat's observation, or with `perfect_recall` its information state, which is only text."""

    def __init__(self, game: Game, perfect_recall: bool) -> None:
        self.tensor = None if perfect_recall else np.zeros(game.observation_size, np.float32)
        self.dict = {} if self.tensor is None else {"observation": self.tensor}

    def set_from(self, state: SpielState, player: int) -> None:
        if self.tensor is None:
            return
        self.tensor[:] = 0
        if state._past:
            seat = check_integer("player", player, 0, state.num_players() - 1)
            engine = state._past[-1].engine()
            self.tensor[:] = engine.observe_seats(engine.all_rows, np.array([seat]))[0][0]

    def string_from(self, state: SpielState, player: int) -> str:
        seat = check_integer("player", player, 0, state.num_players() - 1)
        if self.tensor is None:
            return state._past.information_state(seat) + state._waiting_line()
        return state._describe(seat)


@functools.lru_cache(1024)
def _in_full_precision(reward: float) -> float:
    """Kernels pay in float32, whose thirds miss the sum of zero that OpenSpiel checks for."""
    fraction = float(Fraction(reward).limit_denominator(1000))
    return fraction if np.float32(fraction) == np.float32(reward) else reward
