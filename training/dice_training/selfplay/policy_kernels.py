"""`Backend.policy_terms` and its gradient, as kernels that visit only the legal moves."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from dice_envs.jit import math_kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_training.networks.softmax import list_legal, softmax_of

_NO_MAGNET = np.zeros((0, 0), np.float32)


class LegalMoves(NamedTuple):
    """The legal moves of all rows, one row after another, which the backward pass reads."""

    starts: Ints  # [rows + 1]: where each row's moves begin
    moves: Any
    policy: Floats
    centred_logs: Floats  # each log-probability less its mean under the policy
    centred_magnet_logs: Floats  # likewise, for the magnet's log-probabilities


class SparsePolicyTerms(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, logits: Tensor, masks: Tensor, taken: Tensor, magnet_logits: Tensor | None
    ) -> tuple[Tensor, ...]:
        size = np.count_nonzero(masks.numpy()) + masks.shape[1]
        legal = LegalMoves(
            np.zeros(len(masks) + 1, np.int64),
            np.empty(size, np.uint32),
            *np.empty((3, size), np.float32),
        )
        magnet = _NO_MAGNET if magnet_logits is None else magnet_logits.numpy()
        log_probs, sums = np.empty(len(masks), np.float32), np.zeros(3)
        _forward(
            logits.detach().numpy(), masks.numpy(), taken.numpy(), magnet, legal, log_probs, sums
        )
        context.work = legal, taken.numpy(), logits.shape, len(magnet) > 0
        return torch.from_numpy(log_probs), *map(logits.new_tensor, (sums / len(masks)).tolist())

    @staticmethod
    @once_differentiable
    def backward(context: Any, by_log_prob: Tensor, *by_mean: Tensor) -> Any:
        legal, taken, shape, has_magnet = context.work
        gradient = np.zeros(shape, np.float32)
        scales = np.array([each.item() / len(taken) for each in by_mean], np.float32)
        scales[1] *= has_magnet
        _backward(legal, taken, by_log_prob.contiguous().numpy(), scales, gradient)
        return torch.from_numpy(gradient), None, None, None


@math_kernel
def _forward(
    logits: Floats,
    masks: Bools,
    taken: Ints,
    magnet_logits: Floats,
    legal: LegalMoves,
    log_probs: Floats,
    sums: Floats,
) -> None:
    has_magnet = len(magnet_logits) > 0
    for row in range(len(logits)):
        start = legal.starts[row]
        moves, policy = legal.moves[start:], legal.policy[start:]
        logs, magnet_logs = legal.centred_logs[start:], legal.centred_magnet_logs[start:]
        count = list_legal(masks[row], moves)
        legal.starts[row + 1] = start + count
        if has_magnet:
            softmax_of(magnet_logits[row], moves, count, policy, magnet_logs)
        else:
            magnet_logs[:count] = 0
        shift = softmax_of(logits[row], moves, count, policy, logs)
        log_probs[row] = logits[row, taken[row]] - shift

        mean = magnet_mean = total = np.float32(0)
        for i in range(count):
            mean += policy[i] * logs[i]
            magnet_mean += policy[i] * magnet_logs[i]
            total += logs[i]
        for i in range(count):
            logs[i] -= mean
            magnet_logs[i] -= magnet_mean
        sums[0] -= mean
        sums[1] += (mean - magnet_mean) * has_magnet
        sums[2] += total / count


@math_kernel
def _backward(
    legal: LegalMoves, taken: Ints, by_log_prob: Floats, by_mean: Floats, gradient: Floats
) -> None:
    by_entropy, by_kl, by_mean_log = by_mean[0], by_mean[1], by_mean[2]
    for row in range(len(taken)):
        start, stop = np.uint64(legal.starts[row]), np.uint64(legal.starts[row + 1])
        even, common = by_mean_log / np.float32(stop - start), by_log_prob[row] + by_mean_log
        for i in range(start, stop):
            push = (by_kl - by_entropy) * legal.centred_logs[i]
            push -= by_kl * legal.centred_magnet_logs[i] + common
            gradient[row, legal.moves[i]] = legal.policy[i] * push + even
        gradient[row, taken[row]] += by_log_prob[row]
