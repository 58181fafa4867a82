"""The by-face network in torch: a set network whose items are the faces."""

from typing import Any

import torch
from torch import nn

from dice_training.games.bluffers.networks.by_face.agent import NEVER
from dice_training.games.bluffers.networks.by_face.encoder import FaceEncoder
from dice_training.games.bluffers.networks.by_face.features import FULL_TABLE_SIZE, RULES
from dice_training.networks.kinds import Architecture
from dice_training.networks.sets.network import SetNetwork

FIRST_CLAIMS = -2.0  # the log-odds of a claim against a call, when training first meets claims


class FaceNetwork(SetNetwork):
    def __init__(self, architecture: Architecture, encoder: FaceEncoder) -> None:
        super().__init__(architecture, encoder)
        if encoder.form.table_size == FULL_TABLE_SIZE:
            for layer in (*self.actor[:2], *self.critic[:2]):
                # A rule that training never meets must not act on the network later.
                nn.init.zeros_(layer.weight[:, RULES - FULL_TABLE_SIZE :])

    @torch.no_grad()
    def prepare_to_train(self) -> None:
        """Weights from rules without claims never try one, and so would never learn its worth."""
        endings = self.actor[-2]
        if endings.bias[0] == NEVER:
            endings.weight[0], endings.bias[0] = endings.weight[-1], endings.bias[-1] + FIRST_CLAIMS

    def graph_encoder(self) -> Any:
        from dice_training.games.bluffers.networks.by_face.graph import FaceFeatures

        return FaceFeatures(self.architecture.game)
