"""The part of a state that all games share, and how a game ends and pays."""

from typing import Any, Protocol

import numpy as np
from numba.extending import register_jitable

from dice_envs.jit import inlined_kernel
from dice_envs.runtime.arrays import Floats, Ints

MAX_SEATS = 16
PLAYING, TERMINATED, TRUNCATED = range(3)
REWARDS = ("win", "dense", "rank")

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


@register_jitable(inline="always")
def win_reward(share: Any, num_players: int) -> Any:
    """For one share of the win, or an array of them. Python and kernels both call this."""
    return (num_players * share - 1) / (num_players - 1)


@inlined_kernel
def rank_reward(ahead: int, tied: int, num_players: int) -> float:
    """From +1 for the first place to -1 for the last. The `tied` seats, which `ahead` others
    beat, share the mean of their places."""
    return (num_players - 2 * ahead - tied) / (num_players - 1)


@inlined_kernel
def pay_shares(game: Core, rewards: Floats) -> None:
    """Pay every seat that is still at the table for its share of the win."""
    num_players = len(rewards)
    winners = game.won.sum()
    for seat in range(num_players):
        if not game.out[seat]:
            rewards[seat] += win_reward(1 / winners if game.won[seat] else 0.0, num_players)


@inlined_kernel
def end_game(game: Core, rewards: Floats) -> None:
    """End the game, and pay the win reward. With no winner, the game is truncated.

    Args:
        game: The state, with the winners marked in `game.won`.
        rewards: The array that `play` was given.
    """
    game.status = TERMINATED if game.won.sum() else TRUNCATED
    pay_shares(game, rewards)


@inlined_kernel
def forfeit(game: Core, rules: Any, rewards: Floats) -> None:
    """The seat to move loses, and all others who are still at the table share the win."""
    for seat in range(len(rewards)):
        game.won[seat] = seat != game.to_move and not game.out[seat]
    end_game(game, rewards)


@inlined_kernel
def seat_after(seat: int, places: int, num_players: int) -> int:
    """A seat further round the table.

    Args:
        seat: Where to count from.
        places: How far, from 0 to `num_players`.
        num_players: How many sit at the table.
    """
    later = seat + places
    return later - num_players if later >= num_players else later


def seat_to_move(state: Any) -> int | None:
    """For views: None once the game is over."""
    return int(state["to_move"]) if state["status"] == PLAYING else None


def winners(state: Any) -> tuple[int, ...]:
    return tuple(np.flatnonzero(state["won"]).tolist())
