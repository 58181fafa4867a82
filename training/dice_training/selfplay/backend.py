"""How an update's arithmetic is run: by torch, or by compiled kernels that agree with it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from dice_training.networks.actor_critic import ActorCritic, Forward, masked_log_softmax
from dice_training.selfplay.policy_kernels import SparsePolicyTerms


class PolicyTerms(NamedTuple):
    """What PPO's loss needs to know of the policy in a minibatch, with gradients."""

    log_probs: Tensor  # [n], of the moves that were taken
    entropy: Tensor  # this and the next two are means over the rows
    magnet_kl: Tensor  # the KL divergence of the policy from the magnet; 0 without one
    mean_log_prob: Tensor  # over a row's legal moves


class Backend:
    """Runs everything in torch, on any device."""

    def __init__(self, dtype: torch.dtype) -> None:
        self.dtype = dtype

    def bind(self, network: ActorCritic) -> Forward:
        """The network's current weights, ready to run. Bind again after they change."""
        return network if self.dtype == torch.float32 else _InBfloat16(network)

    def policy_terms(
        self, logits: Tensor, masks: Tensor, moves: Tensor, magnet_logits: Tensor | None
    ) -> PolicyTerms:
        log_policy = masked_log_softmax(logits, masks)
        policy = log_policy.softmax(dim=1)  # `exp` is slow on the illegal moves' huge negatives
        entropy = -(policy * log_policy).sum() / len(moves)
        magnet_kl = entropy.new_zeros(())
        if magnet_logits is not None:
            log_magnet = masked_log_softmax(magnet_logits, masks)
            magnet_kl = -entropy - (policy * log_magnet).sum() / len(moves)
        legal = masks.view(torch.uint8).float()
        mean_log_prob = ((log_policy * legal).sum(dim=1) / legal.sum(dim=1)).mean()
        return PolicyTerms(
            log_policy.gather(1, moves[:, None])[:, 0], entropy, magnet_kl, mean_log_prob
        )


class KernelBackend(Backend):
    """Skips illegal moves, and lets a network use kernels of its own. It needs a CPU."""

    def bind(self, network: ActorCritic) -> Forward:
        return network.with_kernels() if self.dtype == torch.float32 else super().bind(network)

    def policy_terms(
        self, logits: Tensor, masks: Tensor, moves: Tensor, magnet_logits: Tensor | None
    ) -> PolicyTerms:
        return PolicyTerms(*SparsePolicyTerms.apply(logits, masks, moves, magnet_logits))


def pick_backend(kernels: bool, device: torch.device, dtype: torch.dtype) -> Backend:
    return KernelBackend(dtype) if kernels and device.type == "cpu" else Backend(dtype)


def padded_size(rows: int) -> int:
    """The next of a few sizes. torch compiles, and keeps, its bfloat16 products for each size."""
    step = max(64, 2 ** (rows.bit_length() - 4))
    return -(-rows // step) * step


class _InBfloat16:
    """Multiplies in bfloat16, and returns float32."""

    def __init__(self, network: ActorCritic) -> None:
        self._network = network

    def __call__(self, inputs: Tensor, privileged: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast(inputs.device.type, torch.bfloat16):
            logits, values = self._network(inputs, privileged)
        return logits.float(), values.float()

    def logits(self, inputs: Tensor) -> Tensor:
        return self._run(self._network.logits, inputs)

    def values(self, inputs: Tensor, privileged: Tensor) -> Tensor:
        return self._run(self._network.values, inputs, privileged)

    def _run(self, function: Callable[..., Tensor], *tensors: Any) -> Tensor:
        count = len(tensors[0])
        if (size := padded_size(count)) > count:
            rows = torch.from_numpy(np.arange(size) % count).to(tensors[0].device)
            tensors = tuple(tensor.index_select(0, rows) for tensor in tensors)
        with torch.autocast(tensors[0].device.type, torch.bfloat16):
            return function(*tensors)[:count].float()
