"""A game in progress as a `pyspiel.State`, and what a seat observes of it."""

import functools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple, Self

import numpy as np
import pyspiel

from dice_envs.errors import IllegalActionError
from dice_envs.game import Game
from dice_envs.open_spiel.chance import CERTAIN, DEAL, Draw
from dice_envs.open_spiel.history import History, Position, move_text, runner_of
from dice_envs.runtime.checks import check_integer

CHANCE, TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)


def pays_as_it_goes(game: Game) -> bool:
    return getattr(game.options, "reward", None) == "dense"


class Waiting(NamedTuple):
    """A move, or the deal, whose draws are being decided."""

    action: int
    answers: tuple[int, ...]  # to the earlier draws
    draw: Draw
    decided: int = 0  # of this draw's nodes
    total: int = 0  # of their values

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # OpenSpiel clones a state by deep-copying its attributes


class SpielState(pyspiel.State):
    """A move that needs chance waits for a chance node for each of its draws.

    So a state holds no roll to come, and a clone foresees none. The public methods spare a Python
    caller the way through OpenSpiel's C++.
    """

    _waiting: Waiting | None = None
    # By seat: the rewards of this node, their sum so far, and what is owed at its next turn.
    _rewards: tuple[float, ...] = ()
    _returns: tuple[float, ...] = ()
    _owed: tuple[float, ...] = ()

    def __init__(self, spiel_game: Any, past: History | None = None) -> None:
        super().__init__(spiel_game)
        self._game: Game = spiel_game.dice_game
        self._past, self._waiting = past or History(), None
        self._player = CHANCE if not past else _player_of(past[-1])

    def current_player(self) -> int:
        return self._player

    def is_terminal(self) -> bool:
        return self._player == TERMINAL

    def is_chance_node(self) -> bool:
        return self._player == CHANCE

    def chance_outcomes(self) -> list[tuple[int, float]]:
        waiting = self._at_chance()
        return waiting.draw.nodes[waiting.decided].outcomes.copy()

    def legal_actions(self, player: int | None = None) -> list[int]:
        if player is None and self._player >= 0:
            return self._past[-1].legal_actions.copy()
        actions: list[int] = super().legal_actions(*[player] * (player is not None))
        return actions

    def legal_actions_mask(self, player: int | None = None) -> list[int]:
        if player is not None or self._player < 0:
            return list(super().legal_actions_mask(*[player] * (player is not None)))
        mask = [0] * self._game.num_actions
        for action in self._past[-1].legal_actions:
            mask[action] = 1
        return mask

    def observation_tensor(self, player: int | None = None) -> list[float]:
        if player is not None or self._player < 0:
            return list(super().observation_tensor(*[player] * (player is not None)))
        values: list[float] = self._past[-1].observation(self._player).tolist()
        return values

    def information_state_tensor(self, player: int | None = None) -> list[float]:
        if not self._game.perfect_recall:
            raise NotImplementedError(
                "no tensor of a fixed size can recall a whole game; use observation_tensor or "
                "information_state_string, or a game of one round"
            )
        return self.observation_tensor(player)

    def returns(self) -> list[float]:
        is_paid = self._player == TERMINAL or pays_as_it_goes(self._game)
        return self._by_seat(self._returns * is_paid)

    def rewards(self) -> list[float]:
        return self._by_seat(self._rewards) if pays_as_it_goes(self._game) else self.returns()

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "SpielState":
        """A state that `player` cannot tell from this one. Its `history()` is still this one's."""
        seat = check_integer("player", player, 0, self._game.num_players - 1)
        other: SpielState = self.clone()
        other._past = self._past.resampled(seat, int(sampler() * 2**53))
        if self._past and self._waiting:  # other hidden dice may call for other draws
            other._waiting = _waiting_for(self._game, other._past[-1]._state, self._waiting.action)
        return other

    def __str__(self) -> str:
        seen, waiting = self._describe(*range(self._game.num_players)), self._waiting
        drawn = [*waiting.answers, *[waiting.total] * bool(waiting.decided)] if waiting else []
        return f"{seen}\nDrawn so far: {drawn}" if drawn else seen

    def _legal_actions(self, player: int) -> list[int]:
        return self._past[-1].legal_actions

    def _action_to_string(self, player: int, action: int) -> str:
        if player != CHANCE:
            return self._game.action_name(action)
        waiting = self._at_chance() if self._player == CHANCE else None
        names = waiting.draw.nodes[waiting.decided].names if waiting else []
        return names[action] if 0 <= action < len(names) else f"outcome {action}"

    def _apply_action(self, action: int) -> None:
        if self._player == CHANCE:
            self._decide(action)
        elif action in self._past[-1].legal_actions:
            self._play(action, ())
        elif self._player == TERMINAL:
            raise IllegalActionError("the game is over")
        else:
            raise self._past[-1].engine().illegal_action(0, action)

    def _at_chance(self) -> Waiting:
        if self._player != CHANCE:
            raise ValueError("this is no chance node")
        return self._waiting or _waiting_for(self._game, None, DEAL)

    def _decide(self, outcome: int) -> None:
        action, answers, draw, decided, total = self._at_chance()
        values = draw.nodes[decided].values
        if not 0 <= outcome < len(values) or values[outcome] is None:
            raise IllegalActionError(f"{outcome} is not among this node's chance_outcomes()")
        total += values[outcome]  # type: ignore[operator]
        if decided + 1 < len(draw.nodes):
            self._waiting = Waiting(action, answers, draw, decided + 1, total)
        else:
            self._play(action, (*answers, int(total * draw.scale)))

    def _play(self, action: int, answers: tuple[int, ...]) -> None:
        game, past = self._game, self._past
        before = past[-1] if past else None
        result = runner_of(game).play(before._state if before else None, action, answers)
        self._rewards = ()
        if isinstance(result, Draw):
            self._player, self._waiting = CHANCE, Waiting(action, answers, result)
            return
        state, mover, rewards = result
        move = move_text(game, before.to_move or 0, action) if before else ""
        self._past = past.then(Position(game, state, mover, move, action, bool(answers)))
        self._player, self._waiting = TERMINAL if mover is None else mover, None
        if before and (any(rewards) or self._owed):
            self._pay(rewards, mover)

    def _pay(self, rewards: list[float], paid: int | None) -> None:
        """OpenSpiel's learners read a reward only when it is their turn, and at the end."""
        new = map(_in_full_precision, rewards)
        owed = list(map(sum, zip(self._by_seat(self._owed), new, strict=True)))
        self._rewards = tuple(each * (paid in (seat, None)) for seat, each in enumerate(owed))
        owed = [each * (paid not in (seat, None)) for seat, each in enumerate(owed)]
        self._owed = tuple(owed) * any(owed)
        self._returns = tuple(
            map(sum, zip(self._by_seat(self._returns), self._rewards, strict=True))
        )

    def _by_seat(self, values: tuple[float, ...]) -> list[float]:
        return list(values) or [0.0] * self._game.num_players

    def _describe(self, *seats: int) -> str:
        if not self._past:
            return "Nothing has been dealt."
        engine = self._past[-1].engine()
        return self._game.describe(*(engine.view(0, seat) for seat in seats)) + self._waiting_line()

    def _waiting_line(self) -> str:
        if not (self._waiting and self._past):
            return ""
        return "\n" + move_text(self._game, self._past[-1].to_move or 0, self._waiting.action)


class Observer:
    """A seat's observation, or with `perfect_recall` its information state.

    That has a tensor only in a game whose observations recall everything.
    """

    def __init__(self, game: Game, perfect_recall: bool) -> None:
        self._recalls, has_tensor = perfect_recall, game.perfect_recall or not perfect_recall
        self.tensor = np.zeros(game.observation_size, np.float32) if has_tensor else None
        self.dict = {} if self.tensor is None else {"observation": self.tensor}

    def set_from(self, state: SpielState, player: int) -> None:
        if self.tensor is None:
            return
        self.tensor[:] = 0
        if state._past:
            seat = check_integer("player", player, 0, state._game.num_players - 1)
            self.tensor[:] = state._past[-1].observation(seat)

    def string_from(self, state: SpielState, player: int) -> str:
        seat = check_integer("player", player, 0, state._game.num_players - 1)
        if self._recalls:
            return state._past.information_state(seat) + state._waiting_line()
        return state._describe(seat)


def _player_of(position: Position) -> int:
    return TERMINAL if position.to_move is None else position.to_move


@functools.lru_cache(32)
def _waiting_for(game: Game, state: bytes | None, action: int) -> Waiting:
    """Before the first draw. If there is none, there is a chance node with one outcome."""
    draw = runner_of(game).play(state, action, ())
    return Waiting(action, (), draw if isinstance(draw, Draw) else CERTAIN)


@functools.lru_cache(1024)
def _in_full_precision(reward: float) -> float:
    """Kernels pay in float32, whose thirds miss the sum of zero that OpenSpiel checks for."""
    fraction = float(Fraction(reward).limit_denominator(1000))
    return fraction if math.isclose(fraction, reward, rel_tol=2**-22, abs_tol=2**-24) else reward
