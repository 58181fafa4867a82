"""The actor and the critic, as a policy of sb3-contrib's."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn
from torch.nn import functional

from dice_envs.arrays import Floats
from dice_training.network import Layers

Stack = list[tuple[Tensor, Tensor]]  # each layer's weight and bias
ILLEGAL = -1e9


class SharedHead(nn.Module):
    """An action's weights are its own plus those of its traits, such as a bid's face.

    What is learnt about one bid then carries over to its like. The sum is a plain layer.
    """

    mix: Tensor

    def __init__(self, width: int, traits: Floats) -> None:
        super().__init__()
        mix = torch.cat([torch.eye(len(traits)), torch.from_numpy(traits)], dim=1)
        self.register_buffer("mix", mix, persistent=False)
        self.parts = nn.Linear(width, mix.shape[1])
        MaskableActorCriticPolicy.init_weights(self.parts, gain=0.01)

    @property
    def weight(self) -> Tensor:
        return self.mix @ self.parts.weight

    @property
    def bias(self) -> Tensor:
        return self.mix @ self.parts.bias

    def forward(self, latent: Tensor) -> Tensor:
        return functional.linear(latent, self.weight, self.bias)


class SeatPolicy(MaskableActorCriticPolicy):
    """Two ReLU networks. In training, the critic may also see what the seat cannot."""

    def __init__(self, *args: Any, secret_size: int, traits: Floats, **kwargs: Any) -> None:
        self.secret_size, self.traits = secret_size, traits
        super().__init__(*args, activation_fn=nn.ReLU, **kwargs)

    def _build(self, lr_schedule: Any) -> None:
        super()._build(lr_schedule)
        extractor = self.mlp_extractor
        self.secret_weight = nn.Parameter(
            0.1 * torch.randn(extractor.value_net[0].out_features, self.secret_size)
        )
        if self.traits.size:
            self.action_net = SharedHead(extractor.latent_dim_pi, self.traits)
        self.optimizer = torch.optim.Adam(
            self.parameters(), lr_schedule(1), betas=(0.9, 0.99), eps=1e-5, fused=True
        )

    def actor(self, dtype: torch.dtype = torch.float32) -> Stack:
        return _stack([*self.mlp_extractor.policy_net[::2], self.action_net], dtype)

    def critic(self, dtype: torch.dtype = torch.float32) -> Stack:
        """Takes an observation followed by its secrets."""
        (weight, bias), *rest = _stack([*self.mlp_extractor.value_net[::2], self.value_net], dtype)
        return [(torch.cat([weight, self.secret_weight.to(dtype)], dim=1), bias), *rest]

    @torch.no_grad()
    def start_from(self, actor: Layers, critic: Layers | None) -> None:
        extractor, head = self.mlp_extractor, self.action_net
        _fill([*extractor.policy_net[::2], getattr(head, "parts", head)], actor)
        if critic is not None:
            _fill([*extractor.value_net[::2], self.value_net], critic)
            _overlay(self.secret_weight, critic[0][0][:, self.features_dim :])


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


def _fill(modules: list[Any], layers: Layers) -> None:
    for module, (weight, bias) in zip(modules, layers, strict=True):
        _overlay(module.weight, weight)
        _overlay(module.bias, bias)


def _overlay(parameter: Tensor, values: Floats) -> None:
    """Copy the corner that both have, and clear the rest."""
    corner = tuple(slice(min(sizes)) for sizes in zip(parameter.shape, values.shape, strict=True))
    parameter.zero_()
    parameter[corner] = torch.tensor(values[corner])
