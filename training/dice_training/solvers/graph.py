"""The public positions of a round, and the moves between them.

A position is known by its key: one bit for each remembered bid. With full memory the positions
form a tree. With less, histories that end in the same bids share a position.
"""

from typing import NamedTuple

import numpy as np

from dice_envs.arrays import Bools, Ints
from dice_envs.jit import allocating_kernel, kernel
from dice_training.solvers.round import OPENING, Round

MOST_RUNGS = 61
FORGOT = 1 << 61  # earlier bids have dropped out of the key
SECOND_PLAYER = 1 << 62
CALL = -1  # as a move's rung and as its target


class Graph(NamedTuple):
    keys: Ints  # [position]; the opening comes first
    rungs: Ints  # [position]: the standing bid
    first_move: Ints  # [position + 1]: a position's moves run up to the next one's first
    move_rungs: Ints  # [move]
    targets: Ints  # [move]: the position that it leads to


@kernel
def key_after(key: int, rung: int, memory: int) -> int:
    key = (key ^ SECOND_PLAYER) | (1 << rung)
    bids = rest = key & (FORGOT - 1)
    count = 0
    while rest:
        rest, count = rest & (rest - 1), count + 1
    return (key ^ (bids & -bids)) | FORGOT if count > memory else key


@kernel
def mover_of(key: int) -> int:
    return 1 if key & SECOND_PLAYER else 0


def count_moves(raises: Bools, memory: int | None) -> float:
    """How many moves the graph has, or with limited memory a bound on that."""
    steps = raises[:OPENING].astype(np.float64)
    ending_at, moves = raises[OPENING].astype(np.float64), float(raises[OPENING].sum())
    for length in range(1, min(memory or len(steps), len(steps)) + 1):
        moves += (3 if length == memory else 1) * float(ending_at @ (1 + steps.sum(axis=1)))
        ending_at = ending_at @ steps
    return moves


def make_graph(round_: Round, memory: int | None) -> Graph:
    most_moves = int(count_moves(round_.raises, memory))
    return Graph(*_explore(round_.raises, memory or MOST_RUNGS, most_moves))


@allocating_kernel
def _explore(raises: Bools, memory: int, most_moves: int) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    keys, rungs = np.zeros(most_moves + 1, np.int64), np.full(most_moves + 1, OPENING)
    first_move = np.zeros(most_moves + 2, np.int64)
    move_rungs, targets = np.full(most_moves, CALL, np.int8), np.full(most_moves, CALL, np.int32)
    index, position, move = {0: 0}, 0, 0
    while position < len(index):
        move += rungs[position] != OPENING  # the call comes first
        for rung in range(raises.shape[1]):
            if raises[rungs[position], rung]:
                key = key_after(keys[position], rung, memory)
                if key not in index:
                    count = len(index)
                    keys[count], rungs[count], index[key] = key, rung, count
                move_rungs[move], targets[move] = rung, index[key]
                move += 1
        position += 1
        first_move[position] = move
    count = position
    return keys[:count], rungs[:count], first_move[: count + 1], move_rungs[:move], targets[:move]
