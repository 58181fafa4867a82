"""A set network's actor and critic, in torch. `agent.py` describes their layers."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from dice_training.networks.actor_critic import ActorCritic, Forward, to_array
from dice_training.networks.kinds import Architecture
from dice_training.networks.sets.encoder import SetEncoder, Shapes
from dice_training.networks.sets.passes import SetPasses
from dice_training.storage.checkpoints import Checkpoint, Layers


class SetNetwork(ActorCritic):
    encoder: SetEncoder
    suits_bfloat16 = False  # its kernels are faster in float32

    def __init__(self, architecture: Architecture, encoder: SetEncoder) -> None:
        super().__init__(architecture, encoder)
        self.actor: Any = _layers(encoder.sizes.actor_shapes(architecture.net_arch), heads=2)
        self.critic: Any = _layers(encoder.sizes.critic_shapes(architecture.net_arch), heads=1)

    def logits(self, inputs: Tensor) -> Tensor:
        *blocks, table_head, item_head = self.actor
        items, table = _run_blocks(blocks, *self._split(inputs))
        return torch.cat([item_head(items).transpose(0, 1).flatten(1), table_head(table)], dim=1)

    def values(self, inputs: Tensor, privileged: Tensor) -> Tensor:
        *blocks, value = self.critic
        (items, table), size = self._split(inputs), self.encoder.sizes.privileged
        if privileged.shape[1]:
            items = torch.cat([items, _by_item(privileged, size)], dim=2)
        else:
            items = functional.pad(items, (0, size))
        values: Tensor = value(_run_blocks(blocks, items, table)[1])
        return values[:, 0]

    def with_kernels(self) -> Forward:
        return KernelSetNetwork(self)

    def checkpoint(self) -> Checkpoint:
        game, kind = self.architecture.game, self.architecture.network
        return Checkpoint(game, kind, _arrays(self.actor), _arrays(self.critic))

    @torch.no_grad()
    def load_checkpoint(self, checkpoint: Checkpoint) -> None:
        for layers, arrays in ((self.actor, checkpoint.actor), (self.critic, checkpoint.critic)):
            for layer, (weight, bias) in zip(layers, arrays or [], strict=False):
                layer.weight.copy_(torch.tensor(weight))
                layer.bias.copy_(torch.tensor(bias))

    def _split(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The features of the items, and those of the table."""
        sizes = self.encoder.sizes
        return _by_item(inputs[:, : -sizes.table], sizes.item), inputs[:, -sizes.table :]


class KernelSetNetwork:
    """A `SetNetwork`'s current weights, run by kernels. No gradient reaches the inputs."""

    def __init__(self, network: SetNetwork) -> None:
        self._network = network

    def __call__(self, inputs: Tensor, privileged: Tensor) -> tuple[Tensor, Tensor]:
        return self.logits(inputs), self.values(inputs, privileged)

    def logits(self, inputs: Tensor) -> Tensor:
        return self._actor(inputs, inputs[:, :0])

    def values(self, inputs: Tensor, privileged: Tensor) -> Tensor:
        return self._critic(inputs, privileged)[:, 0]

    @cached_property
    def _actor(self) -> Callable[[Tensor, Tensor], Tensor]:
        return self._bind(self._network.actor)

    @cached_property
    def _critic(self) -> Callable[[Tensor, Tensor], Tensor]:
        return self._bind(self._network.critic)

    def _bind(self, layers: Any) -> Callable[[Tensor, Tensor], Tensor]:
        passes = SetPasses(_arrays(layers), self._network.encoder.sizes)
        weights = list(layers.parameters())
        return lambda *inputs: KernelPass.apply(passes, inputs, *weights)


class KernelPass(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, passes: SetPasses, inputs: Any, *weights: Tensor) -> Tensor:
        context.passes, context.inputs = passes, [each.contiguous().numpy() for each in inputs]
        return torch.from_numpy(passes.forward(*context.inputs))

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> Any:
        layers = context.passes.backward(*context.inputs, gradient.contiguous().numpy())
        return None, None, *(torch.from_numpy(array) for layer in layers for array in layer)


def _layers(shapes: Shapes, heads: int) -> nn.ModuleList:
    layers = [nn.Linear(inputs, outputs) for outputs, inputs in shapes]
    for index, layer in enumerate(layers):
        nn.init.orthogonal_(layer.weight, 2**0.5 if index < len(layers) - heads else 0.01)
        nn.init.zeros_(layer.bias)
    return nn.ModuleList(layers)


def _arrays(layers: Any) -> Layers:
    return [(to_array(layer.weight), to_array(layer.bias)) for layer in layers]


def _by_item(values: Tensor, size: int) -> Tensor:
    """Reshape to `[item, row, feature]`. With the items outermost, their mean is fast."""
    return values.unflatten(1, (-1, size)).transpose(0, 1)


def _run_blocks(blocks: list[Any], items: Tensor, table: Tensor) -> tuple[Tensor, Tensor]:
    items = items.contiguous()
    for item_layer, table_layer in zip(blocks[::2], blocks[1::2], strict=True):
        own, common = item_layer.weight.split([items.shape[2], table.shape[1]], dim=1)
        from_table = functional.linear(table, common, item_layer.bias)
        items = functional.linear(items, own).add_(from_table).relu_()
        mean = items.sum(dim=0) / items.shape[0]
        table = table_layer(torch.cat([mean, table], dim=1)).relu_()
    return items, table
