"""The plain actor and critic, in torch."""

from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dice_envs.runtime.layout import NO_TWIN, Roles, Symmetry
from dice_training.networks.actor_critic import ActorCritic, Forward, to_array
from dice_training.networks.encoder import Encoder
from dice_training.networks.kinds import Architecture
from dice_training.networks.plain.sparse import WIDEST, SparseLayers
from dice_training.storage.checkpoints import Checkpoint, Layers

OWN_PART = 0.3  # the scale of a weight's own part, which thus learns more slowly
TWINNED_UNITS = 0.8  # the share of a hidden layer's units that come in sets of twins
Stack = list[tuple[Tensor, Tensor]]  # each layer's weight and bias


class Weight(nn.Module):
    """A weight matrix or a bias, with or without a shared part. Calling it gives its value."""

    index: Tensor  # of each entry's shared part

    def __init__(self, values: Tensor) -> None:
        super().__init__()
        self.own = nn.Parameter(values)
        self.shared: nn.Parameter | None = None

    def forward(self) -> Tensor:
        if self.shared is None:
            return self.own
        shared = self.shared.index_select(0, self.index).view_as(self.own)
        return shared.add(self.own, alpha=OWN_PART)

    def share(self, outputs: Roles, inputs: Roles | None = None) -> None:
        """Add the shared part. A bias has no `inputs`."""
        labels = outputs.roles
        if inputs is not None:
            same = outputs.twins[:, None] == inputs.twins
            labels = 2 * (outputs.roles[:, None] * (inputs.roles.max() + 1) + inputs.roles) + same
        distinct, index = np.unique(labels, return_inverse=True)
        self.register_buffer("index", torch.from_numpy(index.ravel()), persistent=False)
        scale = self.own.detach().square().mean().sqrt()
        self.shared = nn.Parameter(scale * torch.randn(len(distinct)))

    @torch.no_grad()
    def assign(self, values: Tensor) -> None:
        if self.shared is not None:
            self.shared.zero_()
            values = values / OWN_PART
        self.own.copy_(values)


def unit_roles(width: int, twins: int) -> Roles:
    """Most hidden units come in sets, with one unit for each twin."""
    units = np.arange(width)
    twinned = units < int(TWINNED_UNITS * width) // twins * twins
    return Roles(
        np.where(twinned, units // twins, units), np.where(twinned, units % twins, NO_TWIN)
    )


class Dense(nn.Module):
    def __init__(self, inputs: int, outputs: int, gain: float) -> None:
        super().__init__()
        self.weight = Weight(nn.init.orthogonal_(torch.empty(outputs, inputs), gain))
        self.bias = Weight(torch.zeros(outputs))


class PlainNetwork(ActorCritic):
    """Two separate ReLU networks, initialised as Stable-Baselines3's `MlpPolicy` is."""

    def __init__(self, architecture: Architecture, encoder: Encoder) -> None:
        super().__init__(architecture, encoder)
        sizes = [encoder.input_size, *architecture.net_arch]
        self.actor: Any = _layers(sizes, encoder.num_moves, last_gain=0.01)
        self.critic: Any = _layers(sizes, 1, last_gain=1.0)
        # The columns of the critic's first layer that read the privileged observation.
        self.privileged = None
        if self.privileged_size:
            self.privileged = Weight(0.1 * torch.randn(sizes[1], self.privileged_size))
        self._is_narrow = max(architecture.net_arch) <= WIDEST
        self.suits_bfloat16 = not self._is_narrow  # the sparse kernels are faster in float32
        if architecture.share_weights and (symmetry := architecture.game.symmetry()):
            self._share_weights(symmetry)

    def logits(self, inputs: Tensor) -> Tensor:
        return _run(self.actor_stack(), inputs)

    def values(self, inputs: Tensor, privileged: Tensor) -> Tensor:
        return _run(self.critic_stack(), torch.cat([inputs, privileged], dim=1))[:, 0]

    def with_kernels(self) -> Forward:
        return SparseNetwork(self) if self._is_narrow else self

    def actor_stack(self) -> Stack:
        return [(layer.weight(), layer.bias()) for layer in self.actor]

    def critic_stack(self) -> Stack:
        (weight, bias), *rest = [(layer.weight(), layer.bias()) for layer in self.critic]
        if self.privileged:
            weight = torch.cat([weight, self.privileged()], dim=1)
        return [(weight, bias), *rest]

    def checkpoint(self) -> Checkpoint:
        actor, critic = as_layers(self.actor_stack()), as_layers(self.critic_stack())
        return Checkpoint(self.architecture.game, "plain", actor, critic)

    def load_checkpoint(self, checkpoint: Checkpoint) -> None:
        """A critic of another depth is left out, and one of another width is cut or padded."""
        pairs = list(zip(self.actor, checkpoint.actor, strict=True))
        if checkpoint.critic is not None and len(checkpoint.critic) == len(self.critic):
            pairs += zip(self.critic, checkpoint.critic, strict=True)
            if self.privileged:
                _assign(self.privileged, checkpoint.critic[0][0][:, self.encoder.input_size :])
        for layer, (weight, bias) in pairs:
            _assign(layer.weight, weight)
            _assign(layer.bias, bias)

    def _share_weights(self, symmetry: Symmetry) -> None:
        twins = int(symmetry.actions.twins.max()) + 1
        hidden = [unit_roles(width, twins) for width in self.architecture.net_arch]
        for layers, last in ((self.actor, symmetry.actions), (self.critic, unit_roles(1, twins))):
            roles = pairwise([symmetry.observation, *hidden, last])
            for layer, (inputs, outputs) in zip(layers, roles, strict=True):
                layer.weight.share(outputs, inputs)
                layer.bias.share(outputs)
        if self.privileged:
            self.privileged.share(hidden[0], symmetry.privileged)


class SparseNetwork:
    """A `PlainNetwork`'s current weights, run by kernels. No gradient reaches the inputs."""

    def __init__(self, network: PlainNetwork) -> None:
        self._network = network

    def __call__(self, inputs: Tensor, privileged: Tensor) -> tuple[Tensor, Tensor]:
        return self.logits(inputs), self.values(inputs, privileged)

    def logits(self, inputs: Tensor) -> Tensor:
        return self._actor(inputs, None)

    def values(self, inputs: Tensor, privileged: Tensor) -> Tensor:
        return self._critic(inputs, privileged)[:, 0]

    @cached_property
    def _actor(self) -> SparseLayers:
        return SparseLayers(self._network.actor_stack())

    @cached_property
    def _critic(self) -> SparseLayers:
        return SparseLayers(self._network.critic_stack())


def as_layers(stack: Iterable[tuple[Tensor, Tensor]]) -> Layers:
    return [(to_array(weight), to_array(bias)) for weight, bias in stack]


def _layers(sizes: list[int], outputs: int, last_gain: float) -> nn.ModuleList:
    hidden = [Dense(*pair, gain=2**0.5) for pair in pairwise(sizes)]
    return nn.ModuleList([*hidden, Dense(sizes[-1], outputs, last_gain)])


def _run(stack: Stack, values: Tensor) -> Tensor:
    for weight, bias in stack[:-1]:
        values = functional.linear(values, weight, bias).relu_()
    return functional.linear(values, *stack[-1])


def _assign(weight: Weight, values: Any) -> None:
    """Copy the corner that both shapes have, and set the rest to zero."""
    padded = np.zeros(weight.own.shape, np.float32)
    corner = tuple(slice(min(sizes)) for sizes in zip(padded.shape, values.shape, strict=True))
    padded[corner] = values[corner]
    weight.assign(torch.from_numpy(padded))
