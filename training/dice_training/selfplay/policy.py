"""The actor and the critic, as a policy of sb3-contrib's."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn
from torch.nn import functional

from dice_envs.arrays import Floats
from dice_envs.layout import Symmetry
from dice_training.network import Layers
from dice_training.selfplay.sharing import assign, share, unit_roles

Stack = list[tuple[Tensor, Tensor]]  # each layer's weight and bias
ILLEGAL = -1e9


class SeatPolicy(MaskableActorCriticPolicy):
    """Two ReLU networks. In training, the critic may also see what the seat cannot."""

    def __init__(
        self, *args: Any, secret_size: int, symmetry: Symmetry | None, **kwargs: Any
    ) -> None:
        self.secret_size, self.symmetry = secret_size, symmetry
        kwargs["activation_fn"] = nn.ReLU
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Any) -> None:
        super()._build(lr_schedule)
        width = critic_modules(self)[0].out_features
        self.secret_weight = nn.Parameter(0.1 * torch.randn(width, self.secret_size))
        if self.symmetry:
            self._share_weights(self.symmetry)
        self.optimizer = torch.optim.Adam(
            self.parameters(), lr_schedule(1), betas=(0.9, 0.99), eps=1e-5, fused=True
        )

    def _share_weights(self, symmetry: Symmetry) -> None:
        twins = int(symmetry.actions.twins.max()) + 1
        hidden = [unit_roles(layer.out_features, twins) for layer in actor_modules(self)[:-1]]
        for layers, outputs in (
            (actor_modules(self), symmetry.actions),
            (critic_modules(self), unit_roles(1, twins)),
        ):
            roles = pairwise([symmetry.observation, *hidden, outputs])
            for layer, (before, after) in zip(layers, roles, strict=True):
                share(layer, "weight", after, before)
                share(layer, "bias", after)
        if self.secret_size:
            share(self, "secret_weight", hidden[0], symmetry.secrets)

    def actor(self, dtype: torch.dtype = torch.float32) -> Stack:
        return _stack(actor_modules(self), dtype)

    def critic(self, dtype: torch.dtype = torch.float32) -> Stack:
        """Takes an observation followed by its secrets."""
        (weight, bias), *rest = _stack(critic_modules(self), dtype)
        return [(torch.cat([weight, self.secret_weight.to(dtype)], dim=1), bias), *rest]

    def start_from(self, actor: Layers, critic: Layers | None) -> None:
        fill_layers(actor_modules(self), actor)
        if critic is not None and len(critic) == len(actor):
            fill_layers(critic_modules(self), critic)
            _overlay(self, "secret_weight", critic[0][0][:, self.features_dim :])


def actor_modules(policy: Any) -> list[Any]:
    """The linear layers, of ours or of a stock `MlpPolicy`."""
    return [*policy.mlp_extractor.policy_net[::2], policy.action_net]


def critic_modules(policy: Any) -> list[Any]:
    return [*policy.mlp_extractor.value_net[::2], policy.value_net]


def run(stack: Stack, values: Tensor) -> Tensor:
    """A network's outputs in float32, whatever type it computes in."""
    values = values.to(stack[0][0].dtype)
    for weight, bias in stack[:-1]:
        values = functional.linear(values, weight, bias).relu_()
    return functional.linear(values, *stack[-1]).float()


def log_policy(actor: Stack, observations: Tensor, masks: Tensor) -> Tensor:
    """Log-probabilities of all actions. Adding a penalty is quicker than `masked_fill`."""
    illegal = (~masks).view(torch.uint8).float()
    return functional.log_softmax(run(actor, observations).add(illegal, alpha=ILLEGAL), dim=1)


def to_layers(stack: Stack) -> Layers:
    return [(to_array(weight), to_array(bias)) for weight, bias in stack]


def to_array(tensor: Tensor) -> Floats:
    return np.array(tensor.detach().cpu().numpy())


def _stack(modules: Iterable[Any], dtype: torch.dtype) -> Stack:
    return [(module.weight.to(dtype), module.bias.to(dtype)) for module in modules]


def fill_layers(modules: list[Any], layers: Layers) -> None:
    for module, (weight, bias) in zip(modules, layers, strict=True):
        _overlay(module, "weight", weight)
        _overlay(module, "bias", bias)


def _overlay(module: nn.Module, name: str, values: Floats) -> None:
    """Copy the corner that both have, and clear the rest."""
    padded = torch.zeros(getattr(module, name).shape)
    corner = tuple(slice(min(sizes)) for sizes in zip(padded.shape, values.shape, strict=True))
    padded[corner] = torch.tensor(values[corner])
    assign(module, name, padded)
