"""A game so far, as the positions that it went through. Information states are read from it."""

import functools
from typing import Any, Self

import numpy as np

from dice_envs.game import Game
from dice_envs.open_spiel.chance import DEAL, Runner
from dice_envs.runtime.arrays import Floats
from dice_envs.runtime.engine import Engine
from dice_envs.text.wording import seat_name


@functools.lru_cache(32)
def runner_of(game: Game) -> Runner:
    return Runner(game)


class Position:
    """One state, with the move that led to it. It never changes, so clones can share it.

    `move` is empty for the opening position. `rolled` says whether chance had a part in it.
    """

    action = DEAL

    def __init__(
        self, game: Game, state: bytes, to_move: int | None, move: str, action: int, rolled: bool
    ) -> None:
        self.game, self._state, self.to_move = game, state, to_move
        self.move, self.action, self.rolled = move, action, rolled
        self._lines: dict[int, str] = {}

    def engine(self) -> Engine:
        """With a copy of the state."""
        return Engine.of(self.game, np.frombuffer(bytearray(self._state), self.game.state_dtype))

    def observation(self, seat: int) -> Floats:
        """It holds until the next call, for any position."""
        observation, mask = runner_of(self.game).observe(self._state, seat)
        if seat == self.to_move:
            self.legal_actions = mask.nonzero()[0].tolist()
        return observation

    @functools.cached_property
    def legal_actions(self) -> list[int]:
        mask = runner_of(self.game).observe(self._state, self.to_move or 0)[1]
        actions: list[int] = mask.nonzero()[0].tolist()
        return actions

    def line(self, seat: int) -> str:
        """The move, and the seat's view after it. A view's `repr` rounds and omits nothing."""
        if seat not in self._lines:
            self._lines[seat] = f"{self.move or 'start'}: {self.engine().view(0, seat)!r}"
        return self._lines[seat]

    def redrawn(self, seat: int, seed: int) -> "Position":
        """With all that `seat` cannot see drawn anew."""
        engine = self.engine()
        engine.redraw_hidden(seat, seed)
        state = engine.states.tobytes()
        return Position(self.game, state, self.to_move, self.move, self.action, self.rolled)


class History(tuple[Position, ...]):
    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # OpenSpiel clones a state by deep-copying its attributes

    def then(self, position: Position) -> "History":
        return History(self + (position,))  # noqa: RUF005, which is slower

    def information_state(self, seat: int) -> str:
        """Every move, and the seat's view after each.

        Once play has begun, only the opener's has the opening view. A `Player` in another seat is
        never shown that view, and must arrive at the same text.
        """
        skips_opening = len(self) > 1 and not self[0].move and self[0].to_move != seat
        return "\n".join(position.line(seat) for position in self[skips_opening:])

    def resampled(self, seat: int, seed: int) -> "History":
        """Redraw what `seat` cannot see, back to the latest roll.

        One seed gives those positions the same hidden dice, so the other seats remember having
        held their new dice all along.
        """
        start = next((at for at in reversed(range(len(self))) if self[at].rolled), 0)
        return History((*self[:start], *(each.redrawn(seat, seed) for each in self[start:])))


def move_text(game: Game, mover: int, action: int) -> str:
    return f"{seat_name(mover)} {game.action_names[action]}"
