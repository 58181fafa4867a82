"""The part of a state that all games share, and how a game ends and pays."""

from typing import Protocol

import numpy as np

from dice_envs.jit import inlined_kernel
from dice_envs.runtime.arrays import Floats, Ints

MAX_SEATS = 16
PLAYING, TERMINATED, TRUNCATED = range(3)

CORE_FIELDS = [
    ("rng", np.uint64),
    ("to_move", np.int32),
    ("status", np.int32),
    ("won", np.uint8, MAX_SEATS),
    ("out", np.uint8, MAX_SEATS),
]


class Core(Protocol):
    rng: np.uint64
    to_move: int
    status: int
    won: Ints  # the seats that share the win
    out: Ints  # the seats that have been paid and have left a game that goes on


@inlined_kernel
def open_game(game: Core) -> None:
    game.status = PLAYING
    game.won[:] = 0
    game.out[:] = 0


@inlined_kernel
def win_reward(share: float, num_players: int) -> float:
    return (num_players * share - 1) / (num_players - 1)


@inlined_kernel
def pay_shares(game: Core, rewards: Floats) -> None:
    """Pay every seat that is still at the table for its share of the win."""
    num_players = len(rewards)
    winners = game.won.sum()
    for seat in range(num_players):
        if not game.out[seat]:
            rewards[seat] += win_reward(1 / winners if game.won[seat] else 0.0, num_players)


@inlined_kernel
def seat_after(seat: int, places: int, num_players: int) -> int:
    """The seat `places` further round the table, for `places` of at most one lap."""
    later = seat + places
    return later - num_players if later >= num_players else later
