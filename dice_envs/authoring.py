"""What a game's rules are written with, beside `Game` and the decorators of `dice_envs.jit`."""

from dice_envs.runtime.checks import check_integer
from dice_envs.runtime.core import MAX_SEATS, end_game, seat_after
from dice_envs.runtime.rng import below, uniform

__all__ = ["MAX_SEATS", "below", "check_integer", "end_game", "seat_after", "uniform"]
