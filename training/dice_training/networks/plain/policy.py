"""The plain actor and critic, in torch."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, Self

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn
from torch.nn import functional

from dice_envs.runtime.arrays import Floats
from dice_envs.runtime.layout import Symmetry
from dice_training.networks.agent import Layers
from dice_training.networks.plain.sharing import assign, share, unit_roles, value_of
from dice_training.networks.plain.sparse import WIDEST, SparseLayers
from dice_training.networks.policy import SeatPolicy, to_array


class Net:
    """Dense ReLU layers, with their weights as they stand, in the type that they compute in."""

    def __init__(self, stack: list[tuple[Tensor, Tensor]]) -> None:
        self.stack, self.dtype = stack, stack[0][0].dtype

    @classmethod
    def of(cls, modules: Iterable[Any], dtype: torch.dtype) -> Self:
        return cls([(value_of(m, "weight", dtype), value_of(m, "bias", dtype)) for m in modules])

    def __call__(self, inputs: Tensor, privileged: Tensor | None = None) -> Tensor:
        """The outputs, in float32."""
        if privileged is not None and privileged.shape[1]:
            inputs = torch.cat([inputs, privileged], dim=1)
        values = inputs.to(self.dtype)
        for weight, bias in self.stack[:-1]:
            values = functional.linear(values, weight, bias).relu_()
        return functional.linear(values, *self.stack[-1]).float()

    def layers(self) -> Layers:
        return [(to_array(weight), to_array(bias)) for weight, bias in self.stack]


class SparseNet(Net):
    """The same, on a CPU in float32, by kernels. No gradient reaches the inputs."""

    def __init__(self, stack: list[tuple[Tensor, Tensor]]) -> None:
        super().__init__(stack)
        self._layers = SparseLayers(stack)

    def __call__(self, inputs: Tensor, privileged: Tensor | None = None) -> Tensor:
        return self._layers(inputs, privileged)


class PlainPolicy(SeatPolicy):
    """Two ReLU networks, laid out as a stock `MlpPolicy`'s."""

    @property
    def has_kernels(self) -> bool:
        return max(self.widths) <= WIDEST

    def by_kernels(self, network: Net) -> Net:
        return SparseNet(network.stack) if self.has_kernels else network

    def build(self, lr_schedule: Any) -> None:
        MaskableActorCriticPolicy._build(self, lr_schedule)
        width = critic_modules(self)[0].out_features
        # The weights of the privileged observation, under their name in checkpoints.
        self.secret_weight = nn.Parameter(0.1 * torch.randn(width, self.privileged_size))
        if self.settings["share_weights"] and (symmetry := self.game.symmetry()):
            self._share_weights(symmetry)

    @classmethod
    def load(cls, path: str, device: torch.device | str = "auto") -> Any:
        # Sharing gives each instance a class of its own, from which no other can be made.
        if "secret_weight" in vars(cls):
            parent: Any = cls.__base__
            return parent.load(path, device)
        return super().load(path, device)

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
        if self.privileged_size:
            share(self, "secret_weight", hidden[0], symmetry.privileged)

    def actor(self, dtype: torch.dtype = torch.float32) -> Net:
        return Net.of(actor_modules(self), dtype)

    def critic(self, dtype: torch.dtype = torch.float32) -> Net:
        (weight, bias), *rest = Net.of(critic_modules(self), dtype).stack
        return Net(
            [(torch.cat([weight, value_of(self, "secret_weight", dtype)], dim=1), bias), *rest]
        )

    def start_from(self, actor: Layers, critic: Layers | None) -> None:
        fill_layers(actor_modules(self), actor)
        if critic is not None and len(critic) == len(actor):
            fill_layers(critic_modules(self), critic)
            _overlay(self, "secret_weight", critic[0][0][:, self.features_dim :])


def actor_modules(policy: Any) -> list[Any]:
    """The linear layers, of ours or of a stock `MlpPolicy`."""
    return [*list(policy.mlp_extractor.policy_net)[::2], policy.action_net]


def critic_modules(policy: Any) -> list[Any]:
    return [*list(policy.mlp_extractor.value_net)[::2], policy.value_net]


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
