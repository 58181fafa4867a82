"""Sampling and the actor's loss as kernels, which visit the legal moves only.

`losses.py` is the definition. This is the same arithmetic, with its gradient written out.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from dice_envs.jit import math_kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_training.networks.softmax import Scratch, list_legal, scratch_for, softmax_of
from dice_training.selfplay.losses import ActorTerms, Coefficients


class Decisions(NamedTuple):
    masks: Bools
    taken: Ints
    old_log_probs: Floats
    advantages: Floats
    magnet_logits: Floats  # no rows if there is no magnet


def sample_moves(logits: Floats, masks: Bools, draws: Floats) -> tuple[Ints, Floats]:
    """A move from each row's softmax over its legal ones, and its log-probability."""
    moves, log_probs = np.empty(len(masks), np.int64), np.empty(len(masks), np.float32)
    _sample(logits, masks, draws, scratch_for(masks), moves, log_probs)
    return moves, log_probs


def fused_actor_loss(
    logits: Tensor, decisions: Decisions, coefficients: Coefficients
) -> tuple[Tensor, ActorTerms]:
    """The weighted sum of the terms, with its gradient, and the terms themselves without."""
    gradient, sums = np.zeros(logits.shape, np.float32), np.zeros(len(ActorTerms._fields))
    coefficients = Coefficients(*map(float, coefficients))
    values = logits.detach().numpy()
    _actor_loss(values, decisions, coefficients, scratch_for(decisions.masks), gradient, sums)
    terms = ActorTerms(*(sums / len(logits)).tolist())
    return _Known.apply(logits, coefficients.weigh(terms), torch.from_numpy(gradient)), terms


class _Known(torch.autograd.Function):
    """A loss whose value and gradient have been worked out already."""

    @staticmethod
    def forward(context: Any, logits: Tensor, loss: float, gradient: Tensor) -> Tensor:
        context.gradient = gradient
        return logits.new_tensor(loss)

    @staticmethod
    @once_differentiable
    def backward(context: Any, scale: Tensor) -> Any:
        return context.gradient if scale == 1 else context.gradient * scale, None, None


@math_kernel
def _sample(
    logits: Floats, masks: Bools, draws: Floats, scratch: Scratch, chosen: Ints, log_probs: Floats
) -> None:
    moves, chances, logs, _ = scratch
    for row in range(len(masks)):
        count = list_legal(masks[row], moves)
        softmax_of(logits[row], moves, count, chances, logs)
        pick, left = 0, draws[row] - chances[0]
        while left >= 0 and pick < count - 1:
            pick += 1
            left -= chances[pick]
        chosen[row], log_probs[row] = moves[pick], logs[pick]


@math_kernel
def _actor_loss(
    logits: Floats,
    decisions: Decisions,
    coefficients: Coefficients,
    scratch: Scratch,
    gradient: Floats,
    sums: Floats,
) -> None:
    moves, chances, logs, magnet_logs = scratch
    has_magnet, mean = len(decisions.magnet_logits) > 0, np.float32(1 / len(logits))
    by_entropy, by_barrier = np.float32(coefficients.entropy), np.float32(coefficients.barrier)
    by_magnet = np.float32(coefficients.magnet * has_magnet)
    for row in range(len(logits)):
        count, taken = list_legal(decisions.masks[row], moves), decisions.taken[row]
        if has_magnet:
            softmax_of(decisions.magnet_logits[row], moves, count, chances, magnet_logs)
        shift = softmax_of(logits[row], moves, count, chances, logs)

        log_ratio = logits[row, taken] - shift - decisions.old_log_probs[row]
        ratio, advantage = math.exp(log_ratio), decisions.advantages[row]
        clipped = min(max(ratio, 1 - coefficients.clip_range), 1 + coefficients.clip_range)
        # The clipped term is the lower only if the ratio has run the way that it is being pulled.
        pull = np.float32(ratio * advantage * ((ratio - clipped) * advantage <= 0))
        entropy_loss = magnet_loss = barrier_loss = np.float32(0)
        for i in range(count):
            entropy_loss += chances[i] * logs[i]
            magnet_loss += chances[i] * (logs[i] - magnet_logs[i])
            barrier_loss -= logs[i]

        even = np.float32(1 / count)
        for i in range(count):
            push = pull + by_entropy * (logs[i] - entropy_loss)
            push += by_magnet * (logs[i] - magnet_logs[i] - magnet_loss)
            gradient[row, moves[i]] = mean * (chances[i] * push + by_barrier * (chances[i] - even))
        gradient[row, taken] -= mean * pull

        sums[0] -= min(ratio * advantage, clipped * advantage)
        sums[1] += entropy_loss
        sums[2] += magnet_loss * has_magnet
        sums[3] += barrier_loss * even
        sums[4] += ratio - 1 - log_ratio
        sums[5] += ratio != clipped
