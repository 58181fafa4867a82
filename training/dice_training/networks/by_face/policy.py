"""The by-face actor and critic, in torch. `agent.py` describes their layers."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dice_training.networks.agent import Layers
from dice_training.networks.by_face.agent import NEVER, Shapes, actor_shapes, critic_shapes
from dice_training.networks.by_face.encoder import FaceEncoder
from dice_training.networks.by_face.features import FACE_SIZE, PRIVILEGED_SIZE
from dice_training.networks.by_face.graph import FaceFeatures
from dice_training.networks.plain.policy import Net, fill_layers
from dice_training.networks.policy import ILLEGAL, SeatPolicy

FIRST_CLAIMS = -2.0  # the log-odds of a claim against a call, when training first meets claims


class FaceActor(Net):
    def __call__(self, inputs: Tensor, privileged: Tensor | None = None) -> Tensor:
        *blocks, endings, raises = self.stack
        faces, table = _run_blocks(blocks, *_split(inputs.to(self.dtype), blocks))
        by_face = functional.linear(faces, *raises).transpose(0, 1).flatten(1)
        return torch.cat([by_face, functional.linear(table, *endings)], dim=1).float()


class FaceCritic(Net):
    def __call__(self, inputs: Tensor, privileged: Tensor | None = None) -> Tensor:
        *blocks, value = self.stack
        faces, table = _split(inputs.to(self.dtype), blocks)
        if privileged is None or not privileged.shape[1]:
            faces = functional.pad(faces, (0, PRIVILEGED_SIZE))
        else:
            faces = torch.cat([faces, _by_face(privileged.to(self.dtype), PRIVILEGED_SIZE)], dim=2)
        return functional.linear(_run_blocks(blocks, faces, table)[1], *value).float()


class FacePolicy(SeatPolicy):
    encoder: FaceEncoder
    _never_claims = False  # true of the weights that it was started from

    def build(self, lr_schedule: Any) -> None:
        self.actor_layers = _layers(actor_shapes(self.widths, self.encoder.form), heads=2)
        self.critic_layers = _layers(critic_shapes(self.widths, self.encoder.form), heads=1)
        self._features = FaceFeatures(self.game)

    def actor(self, dtype: torch.dtype = torch.float32) -> Net:
        return FaceActor.of(self.actor_layers, dtype)

    def critic(self, dtype: torch.dtype = torch.float32) -> Net:
        return FaceCritic.of(self.critic_layers, dtype)

    def start_from(self, actor: Layers, critic: Layers | None) -> None:
        *blocks, (weight, bias), raises = actor
        self._never_claims = bool(bias[0] == NEVER)
        if self._never_claims:  # what is never tried is never learnt
            weight, bias = weight[[-1, -1]], bias[-1] + np.array([FIRST_CLAIMS, 0], np.float32)
        fill_layers(list(self.actor_layers), [*blocks, (weight, bias), raises])
        if critic is not None:
            fill_layers(list(self.critic_layers), critic)

    def in_graph(self, observations: Tensor, masks: Tensor) -> Tensor:
        inputs, moves, actions = self._features(observations, masks)
        if self._never_claims:  # an export is of those weights as they were
            moves = moves & (actions != self.game.num_actions - 2)
        chances = torch.where(moves, self.actor()(inputs), ILLEGAL).softmax(dim=1) * moves
        return torch.zeros_like(masks, dtype=chances.dtype).scatter_add(1, actions, chances)


def _layers(shapes: Shapes, heads: int) -> nn.ModuleList:
    layers = [nn.Linear(inputs, outputs) for outputs, inputs in shapes]
    for index, layer in enumerate(layers):
        nn.init.orthogonal_(layer.weight, 2**0.5 if index < len(layers) - heads else 0.01)
        nn.init.zeros_(layer.bias)
    return nn.ModuleList(layers)


def _by_face(values: Tensor, size: int) -> Tensor:
    """As [face, row, feature]: with the faces outermost, their mean is quick."""
    return values.unflatten(1, (-1, size)).transpose(0, 1)


def _split(inputs: Tensor, blocks: list[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    width, reads = blocks[1][0].shape  # that layer reads the faces' mean and the table
    return _by_face(inputs[:, : width - reads], FACE_SIZE), inputs[:, width - reads :]


def _run_blocks(
    blocks: list[tuple[Tensor, Tensor]], faces: Tensor, table: Tensor
) -> tuple[Tensor, Tensor]:
    faces = faces.contiguous()
    for (weight, bias), table_layer in zip(blocks[::2], blocks[1::2], strict=True):
        own, common = weight.split([faces.shape[2], table.shape[1]], dim=1)
        faces = functional.linear(faces, own).add_(functional.linear(table, common, bias)).relu_()
        mean = faces.sum(dim=0) / faces.shape[0]
        table = functional.linear(torch.cat([mean, table], dim=1), *table_layer).relu_()
    return faces, table
