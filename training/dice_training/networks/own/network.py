"""A user's module, in training."""

import torch
from torch import Tensor

from dice_training.networks.actor_critic import ActorCritic, to_arrays
from dice_training.networks.encoder import Encoder
from dice_training.networks.kinds import Architecture
from dice_training.networks.own.module import check_is_function, load_weights, make_module
from dice_training.storage.checkpoints import Checkpoint


class OwnNetwork(ActorCritic):
    suits_bfloat16 = False  # only its author knows

    def __init__(self, architecture: Architecture, encoder: Encoder) -> None:
        super().__init__(architecture, encoder)
        self.module = make_module(
            architecture.game, architecture.network, architecture.network_kwargs
        )

    def forward(self, inputs: Tensor, privileged: Tensor | None = None) -> tuple[Tensor, Tensor]:
        # The module gets a copy, since it might write to the rollout's own record.
        logits, values = self.module(inputs.to(torch.float32, copy=True))
        return logits.float(), values.float()

    def logits(self, inputs: Tensor) -> Tensor:
        return self.forward(inputs)[0]

    def values(self, inputs: Tensor, privileged: Tensor) -> Tensor:
        return self.forward(inputs)[1]

    def checkpoint(self) -> Checkpoint:
        game, name, _, arguments, *_ = self.architecture
        return Checkpoint(game, name, to_arrays(self.module.state_dict()), None, arguments)

    def load_checkpoint(self, checkpoint: Checkpoint) -> None:
        load_weights(self.module, checkpoint.actor, self.architecture.network)

    def prepare_to_train(self) -> None:
        check_is_function(self.module, self.architecture.game, self.architecture.network)
