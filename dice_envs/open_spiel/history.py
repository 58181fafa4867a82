"""A game so far, as the positions that it went through. Information states are read from it."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from dice_envs.game import Game
from dice_envs.runtime.arrays import Records
from dice_envs.runtime.core import seat_to_move
from dice_envs.runtime.engine import Engine
from dice_envs.text.wording import seat_name


class Position:
    """One state, with the move that led to it. It never changes, so clones can share it.

    `move` is empty for the opening position. `rolled` says whether chance had a part in it.
    """

    def __init__(self, game: Game, states: Records, move: str, rolled: bool) -> None:
        self.game, self.move, self.rolled = game, move, rolled
        self.to_move = seat_to_move(states[0])
        self._state = states.tobytes()
        self._lines: dict[int, str] = {}

    def engine(self) -> Engine:
        """With a copy of the state."""
        return Engine.of(self.game, np.frombuffer(bytearray(self._state), self.game.state_dtype))

    @cached_property
    def legal_actions(self) -> list[int]:
        engine = self.engine()
        actions: list[int] = np.flatnonzero(engine.observe(engine.all_rows)[1]).tolist()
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
        return Position(self.game, engine.states, self.move, self.rolled)


class History(tuple[Position, ...]):
    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # OpenSpiel clones a state by deep-copying its attributes

    def then(self, position: Position) -> "History":
        return History((*self, position))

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
