"""The by-face actor and critic, in torch. `agent.py` describes their layers."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from dice_training.games.bluffers.networks.by_face.agent import (
    NEVER,
    Shapes,
    actor_shapes,
    critic_shapes,
)
from dice_training.games.bluffers.networks.by_face.encoder import FaceEncoder
from dice_training.games.bluffers.networks.by_face.features import (
    FACE_SIZE,
    FULL_TABLE_SIZE,
    PRIVILEGED_SIZE,
    RULES,
)
from dice_training.games.bluffers.networks.by_face.passes import FacePasses
from dice_training.networks.actor_critic import ActorCritic, Forward, to_array
from dice_training.networks.kinds import Architecture
from dice_training.storage.checkpoints import Checkpoint, Layers

FIRST_CLAIMS = -2.0  # the log-odds of a claim against a call, when training first meets claims


class FaceNetwork(ActorCritic):
    encoder: FaceEncoder
    suits_bfloat16 = False  # its kernels are faster in float32

    def __init__(self, architecture: Architecture, encoder: FaceEncoder) -> None:
        super().__init__(architecture, encoder)
        self.actor: Any = _layers(actor_shapes(architecture.net_arch, encoder.form), heads=2)
        self.critic: Any = _layers(critic_shapes(architecture.net_arch, encoder.form), heads=1)
        if encoder.form.table_size == FULL_TABLE_SIZE:
            for layer in (*self.actor[:2], *self.critic[:2]):
                # A rule that training never meets must not act on the network later.
                nn.init.zeros_(layer.weight[:, RULES - FULL_TABLE_SIZE :])

    def logits(self, inputs: Tensor) -> Tensor:
        *blocks, endings, raises = self.actor
        faces, table = _run_blocks(blocks, *self._split(inputs))
        return torch.cat([raises(faces).transpose(0, 1).flatten(1), endings(table)], dim=1)

    def values(self, inputs: Tensor, privileged: Tensor) -> Tensor:
        *blocks, value = self.critic
        faces, table = self._split(inputs)
        if privileged.shape[1]:
            faces = torch.cat([faces, _by_face(privileged, PRIVILEGED_SIZE)], dim=2)
        else:
            faces = functional.pad(faces, (0, PRIVILEGED_SIZE))
        values: Tensor = value(_run_blocks(blocks, faces, table)[1])
        return values[:, 0]

    def with_kernels(self) -> Forward:
        return KernelFaceNetwork(self)

    def checkpoint(self) -> Checkpoint:
        game = self.architecture.game
        return Checkpoint(game, "by_face", _arrays(self.actor), _arrays(self.critic))

    @torch.no_grad()
    def load_checkpoint(self, checkpoint: Checkpoint) -> None:
        for layers, arrays in ((self.actor, checkpoint.actor), (self.critic, checkpoint.critic)):
            for layer, (weight, bias) in zip(layers, arrays or [], strict=False):
                layer.weight.copy_(torch.tensor(weight))
                layer.bias.copy_(torch.tensor(bias))

    @torch.no_grad()
    def prepare_to_train(self) -> None:
        """Weights from rules without claims never try one, and so would never learn its worth."""
        endings = self.actor[-2]
        if endings.bias[0] == NEVER:
            endings.weight[0], endings.bias[0] = endings.weight[-1], endings.bias[-1] + FIRST_CLAIMS

    def graph_encoder(self) -> Any:
        from dice_training.games.bluffers.networks.by_face.graph import FaceFeatures

        return FaceFeatures(self.architecture.game)

    def _split(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The features of the faces, and those of the table."""
        split = -self.encoder.form.table_size
        return _by_face(inputs[:, :split], FACE_SIZE), inputs[:, split:]


class KernelFaceNetwork:
    """A `FaceNetwork`'s current weights, run by kernels. No gradient reaches the inputs."""

    def __init__(self, network: FaceNetwork) -> None:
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
        encoder, weights = self._network.encoder, list(layers.parameters())
        passes = FacePasses(_arrays(layers), encoder.sides, FACE_SIZE, encoder.form.table_size)
        return lambda *inputs: KernelPass.apply(passes, inputs, *weights)


class KernelPass(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, passes: FacePasses, inputs: Any, *weights: Tensor) -> Tensor:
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


def _by_face(values: Tensor, size: int) -> Tensor:
    """Reshape to `[face, row, feature]`. With the faces outermost, their mean is fast."""
    return values.unflatten(1, (-1, size)).transpose(0, 1)


def _run_blocks(blocks: list[Any], faces: Tensor, table: Tensor) -> tuple[Tensor, Tensor]:
    faces = faces.contiguous()
    for face_layer, table_layer in zip(blocks[::2], blocks[1::2], strict=True):
        own, common = face_layer.weight.split([faces.shape[2], table.shape[1]], dim=1)
        from_table = functional.linear(table, common, face_layer.bias)
        faces = functional.linear(faces, own).add_(from_table).relu_()
        mean = faces.sum(dim=0) / faces.shape[0]
        table = table_layer(torch.cat([mean, table], dim=1)).relu_()
    return faces, table
