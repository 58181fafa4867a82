"""Drawing one action for each row of weights or of masks."""

from typing import Any

import numpy as np

from dice_envs.jit import inlined_kernel, kernel, math_kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints


def sample(weights: Floats | Bools, draws: Floats) -> Ints:
    """One action for each row, in proportion to its weight. A mask gives a uniform choice."""
    if weights.ndim != 2 or draws.shape != weights.shape[:1]:
        raise ValueError(
            f"expected weights [n, actions] and draws [n], not {weights.shape} and {draws.shape}"
        )
    actions = np.empty(len(weights), np.int64)
    if weights.dtype == np.bool_:
        _pick_legal(np.ascontiguousarray(weights).view(np.uint8), draws, actions)
    else:
        pick_weighted(weights, draws, actions)
    return actions


@math_kernel
def pick_weighted(weights: Any, draws: Floats, actions: Ints) -> None:
    for row in range(len(weights)):
        total = np.float32(0)
        for action in range(weights.shape[1]):
            total += weights[row, action]
        left, chosen = draws[row] * total, 0
        for action in range(weights.shape[1]):
            if weights[row, action] > 0:
                chosen = action
                left -= weights[row, action]
                if left < 0:
                    break
        actions[row] = chosen


@kernel
def _pick_legal(masks: Any, draws: Floats, actions: Ints) -> None:
    """Counts up to the chosen action eight at a time, with no branch to mispredict."""
    width = masks.shape[1]
    for row in range(len(masks)):
        mask, count = masks[row], 0
        words = mask[: width & ~7].view(np.uint64)
        for word in words:
            count += _sum_of_bytes(word)
        for action in range(width & ~7, width):
            count += mask[np.uint64(action)]
        wanted, seen, skipped, start = int(draws[row] * count), 0, 0, 0
        for word in words:
            seen += _sum_of_bytes(word)
            skipped = seen if seen <= wanted else skipped
            start += 8 * (seen <= wanted)
        chosen = start
        for step in range(7):
            skipped += mask[np.uint64(min(start + step, width - 1))]
            chosen += skipped <= wanted
        actions[row] = min(chosen, width - 1)


@inlined_kernel
def _sum_of_bytes(word: np.uint64) -> Any:
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))
