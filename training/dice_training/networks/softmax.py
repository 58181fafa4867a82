"""The softmax over a row's legal moves, as kernels that visit no others."""

import math
from typing import Any, NamedTuple

import numpy as np

from dice_envs.jit import inlined_math, math_kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints

LOG_2, SERIES = math.log(2), tuple(np.float32(1 / n) for n in range(6, 0, -1))
FLOOR = np.float32(-60)  # of a shifted logit; lower ones would give denormals, which are slow


class Scratch(NamedTuple):
    """One row's legal moves, and for each its probability and logs."""

    moves: Any
    chances: Floats
    logs: Floats
    magnet_logs: Floats


def scratch_for(masks: Bools) -> Scratch:
    return Scratch(np.zeros(masks.shape[1], np.uint32), *np.zeros((3, masks.shape[1]), np.float32))


def write_softmax(logits: Floats, masks: Bools, actions: Ints, weights: Floats) -> None:
    """Write each legal move's probability into `weights`, at the action that it stands for."""
    _write_softmax(logits, masks, actions, scratch_for(masks), weights)


@math_kernel
def _write_softmax(
    logits: Floats, masks: Bools, actions: Ints, scratch: Scratch, weights: Floats
) -> None:
    moves, chances, logs, _ = scratch
    for row in range(len(masks)):
        count = list_legal(masks[row], moves)
        softmax_of(logits[row], moves, count, chances, logs)
        for i in range(count):
            weights[row, actions[row, moves[i]]] = chances[i]


@inlined_math
def list_legal(mask: Bools, moves: Any) -> int:
    count = np.uint64(0)
    for move in range(len(mask)):
        moves[count] = move
        count += np.uint64(mask[move])
    return int(np.int64(count))


@inlined_math
def _exp(value: np.float32) -> np.float32:
    """To seven digits, for values from `FLOOR` to 0. Unlike `math.exp`, this vectorises."""
    twos = np.int32(value * np.float32(1 / LOG_2) - np.float32(0.5))
    rest, series = value - np.float32(twos) * np.float32(LOG_2), np.float32(1)
    for inverse in SERIES:
        series = np.float32(1) + series * rest * inverse
    return series * np.int32((twos + 127) << 23).view(np.float32)


@inlined_math
def softmax_of(logits: Floats, moves: Any, count: int, chances: Floats, logs: Floats) -> np.float32:
    """Returns what turns a logit into a log-probability, when it is taken away."""
    highest, total = np.float32(-np.inf), np.float32(0)
    for i in range(count):
        logs[i] = logits[moves[i]]
        highest = max(highest, logs[i])
    for i in range(count):
        chances[i] = _exp(max(logs[i] - highest, FLOOR))
        total += chances[i]
    shift = highest + math.log(total)
    for i in range(count):
        chances[i] /= total
        logs[i] -= shift
    return np.float32(shift)
