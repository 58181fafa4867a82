"""The masked softmax for NumPy arrays, as kernels that visit only the legal moves."""

import math
from typing import Any

import numpy as np

from dice_envs.jit import inlined_math, math_kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints

LOG_2, SERIES = math.log(2), tuple(np.float32(1 / n) for n in range(6, 0, -1))
FLOOR = np.float32(-60)  # of a shifted logit; lower ones would give denormals, which are slow


def sample_moves(logits: Floats, masks: Bools, draws: Floats) -> tuple[Ints, Floats]:
    """A legal move for each row, given a uniform draw, and that move's log-probability."""
    moves, log_probs = np.empty(len(masks), np.int64), np.empty(len(masks), np.float32)
    _sample(logits, masks, draws, *softmax_scratch(masks.shape[1]), moves, log_probs)
    return moves, log_probs


def softmax_scratch(moves: int) -> tuple[Any, Floats, Floats]:
    # One block, because the distance between the two decides whether a loop runs vectorised, and
    # so how its sum is rounded. Separate arrays would leave that to the allocator.
    policy, logs = np.zeros((2, moves), np.float32)
    return np.zeros(moves, np.uint32), policy, logs


@math_kernel
def write_softmax(
    logits: Floats, masks: Bools, actions: Ints, scratch: Any, probabilities: Floats
) -> None:
    """Write each legal move's probability at the action that the move stands for."""
    legal, policy, logs = scratch
    for row in range(len(masks)):
        count = list_legal(masks[row], legal)
        softmax_of(logits[row], legal, count, policy, logs)
        for i in range(count):
            # `exp` would turn NaN into a number, and hide a broken network from the caller.
            probabilities[row, actions[row, legal[i]]] = np.nan if logs[i] != logs[i] else policy[i]


@math_kernel
def _sample(
    logits: Floats,
    masks: Bools,
    draws: Floats,
    legal: Any,
    policy: Floats,
    logs: Floats,
    moves: Ints,
    log_probs: Floats,
) -> None:
    for row in range(len(masks)):
        count = list_legal(masks[row], legal)
        softmax_of(logits[row], legal, count, policy, logs)
        pick, left = 0, draws[row] - policy[0]
        while left >= 0 and pick < count - 1:
            pick += 1
            left -= policy[pick]
        moves[row], log_probs[row] = legal[pick], logs[pick]


@inlined_math
def list_legal(mask: Bools, legal: Any) -> int:
    """Write the legal moves at the start of `legal`, and return their number."""
    count = np.uint64(0)
    for move in range(len(mask)):
        legal[count] = move
        count += np.uint64(mask[move])
    return int(np.int64(count))


@inlined_math
def softmax_of(logits: Floats, legal: Any, count: int, policy: Floats, logs: Floats) -> np.float32:
    """Write each legal move's probability and its log. Returns the log of the normaliser."""
    highest, total = np.float32(-np.inf), np.float32(0)
    for i in range(count):
        logs[i] = logits[legal[i]]
        highest = max(highest, logs[i])
    for i in range(count):
        policy[i] = exp(max(logs[i] - highest, FLOOR))
        total += policy[i]
    shift = highest + math.log(total)
    for i in range(count):
        policy[i] /= total
        logs[i] -= shift
    return np.float32(shift)


@inlined_math
def exp(value: np.float32) -> np.float32:
    """To seven digits, for values from `FLOOR` to 0. Unlike `math.exp`, this vectorises."""
    twos = np.int32(value * np.float32(1 / LOG_2) - np.float32(0.5))
    rest, series = value - np.float32(twos) * np.float32(LOG_2), np.float32(1)
    for inverse in SERIES:
        series = np.float32(1) + series * rest * inverse
    return series * np.int32((twos + 127) << 23).view(np.float32)
