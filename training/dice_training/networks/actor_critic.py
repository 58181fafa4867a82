"""What every kind of network is in torch: a module that returns logits and values."""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dice_envs.runtime.arrays import Floats
from dice_training.networks.encoder import Encoder
from dice_training.networks.kinds import Architecture
from dice_training.storage.checkpoints import Checkpoint

ILLEGAL = -1e9  # the logit of an illegal move


class Forward(Protocol):
    """A network's outputs. `inputs` and `privileged` are as its encoder gives them."""

    def logits(self, inputs: Tensor) -> Tensor:
        """`[n, moves]`, before the mask."""

    def values(self, inputs: Tensor, privileged: Tensor) -> Tensor:
        """`[n]`. `privileged` has no columns unless the critic is central."""

    def __call__(self, inputs: Tensor, privileged: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and values."""


class ActorCritic(nn.Module):
    """A subclass defines the methods of `Forward`, and how it is stored in a checkpoint."""

    suits_bfloat16 = True  # whether `precision: auto` may choose it

    def __init__(self, architecture: Architecture, encoder: Encoder) -> None:
        super().__init__()
        self.architecture, self.encoder = architecture, encoder
        self.privileged_size = encoder.privileged_size * architecture.central_critic

    def forward(self, inputs: Tensor, privileged: Tensor) -> tuple[Tensor, Tensor]:
        return self.logits(inputs), self.values(inputs, privileged)

    def logits(self, inputs: Tensor) -> Tensor:
        raise NotImplementedError

    def values(self, inputs: Tensor, privileged: Tensor) -> Tensor:
        raise NotImplementedError

    def checkpoint(self) -> Checkpoint:
        raise NotImplementedError

    def load_checkpoint(self, checkpoint: Checkpoint) -> None:
        raise NotImplementedError

    def with_kernels(self) -> Forward:
        """The fastest way to run the current weights on a CPU in float32, until they change."""
        return self

    def prepare_to_train(self) -> None:
        """Called when training begins, and after it is given other weights to start from."""

    def graph_encoder(self) -> Callable[[Tensor, Tensor], tuple[Tensor, Tensor, Tensor | None]]:
        """The encoder in torch's operations, for export. None means that moves are actions."""
        return lambda observations, masks: (observations, masks, None)


def masked_log_softmax(logits: Tensor, masks: Tensor) -> Tensor:
    """The log-probability of each move, which is about `ILLEGAL` where the mask is false."""
    # Adding a penalty is faster than `masked_fill`, above all in the backward pass.
    return functional.log_softmax(logits.add((~masks).float(), alpha=ILLEGAL), dim=1)


def by_action(log_policy: Tensor, actions: Tensor, num_actions: int) -> Tensor:
    """Reindex log-probabilities from an encoder's moves to the `actions` that they stand for."""
    impossible = log_policy.new_full((len(log_policy), num_actions), ILLEGAL)
    return impossible.scatter_reduce(1, actions.long(), log_policy, "amax")


def distillation_loss(logits: Tensor, masks: Tensor, targets: Tensor) -> Tensor:
    """The mean KL divergence from a teacher's probabilities, some of which may be zero."""
    log_policy = masked_log_softmax(logits, masks)
    return (torch.xlogy(targets, targets) - targets * log_policy).sum() / len(targets)


def to_array(tensor: Tensor) -> Floats:
    return np.array(tensor.detach().cpu().numpy())


def to_arrays(tensors: Mapping[str, Tensor]) -> dict[str, Floats]:
    return {name: to_array(tensor) for name, tensor in tensors.items()}


def to_tensors(arrays: Mapping[str, Floats]) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
