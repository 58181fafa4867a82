"""A user's module, in training."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from dice_training.networks.own.module import load_weights, make_module
from dice_training.networks.policy import ILLEGAL, Actor, Critic, SeatPolicy, to_arrays
from dice_training.storage.checkpoints import Checkpoint


class ModulePolicy(SeatPolicy):
    is_joint = True

    def build(self, lr_schedule: Any) -> None:
        self.module = make_module(self.game, self.network, self._arguments)

    def both(self, inputs: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        with torch.autocast(inputs.device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            # A copy, since the inputs are also the rollout's record.
            logits, values = self.module(inputs.to(torch.float32, copy=True))
        return logits.float(), values.float()[:, None]

    def actor(self, dtype: torch.dtype = torch.float32) -> Actor:
        return lambda inputs: self.both(inputs, dtype)[0]

    def critic(self, dtype: torch.dtype = torch.float32) -> Critic:
        return lambda inputs, privileged: self.both(inputs, dtype)[1]

    def in_graph(self, observations: Tensor, masks: Tensor) -> Tensor:
        return torch.where(masks, self.module(observations)[0], ILLEGAL).softmax(dim=1) * masks

    def start_from(self, actor: Any, critic: Any) -> None:
        load_weights(self.module, actor, self.network)

    def checkpoint(self) -> Checkpoint:
        weights = to_arrays(self.module.state_dict())
        return Checkpoint(self.game, self.network, weights, None, self._arguments)

    def portable_settings(self) -> dict[str, Any]:
        return self.settings | {"network": type(self.module)}

    @property
    def _arguments(self) -> Mapping[str, Any]:
        arguments: Mapping[str, Any] = self.settings["network_kwargs"]
        return arguments
