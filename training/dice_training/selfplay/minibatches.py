"""Running the networks on minibatches of the rollout buffer."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from dice_envs.runtime.arrays import Floats, Ints
from dice_training.config.schema import PPO
from dice_training.networks.plain.policy import Net, log_policy
from dice_training.selfplay.buffer import RolloutBuffer
from dice_training.selfplay.losses import ActorTerms, actor_terms, barrier_loss


class Minibatches:
    def __init__(self, stored: RolloutBuffer, device: torch.device, dtype: torch.dtype) -> None:
        self._stored, self._device = stored, device
        # One conversion serves the critic's two passes and the actor's.
        self._observations, self._privileged = (
            torch.from_numpy(array[: stored.count]).to(device, dtype)
            for array in (stored.observations, stored.privileged)
        )

    @torch.no_grad()
    def all_values(self, critic: Net, batch_size: int) -> Floats:
        """The critic's value of every row, in batches of one shape."""
        count = self._stored.count
        batches = np.minimum(np.arange(count + -count % batch_size), count - 1)
        values = [self._values(critic, rows) for rows in batches.reshape(-1, batch_size)]
        return torch.cat(values)[:count].cpu().numpy() if values else np.zeros(0, np.float32)

    def value_loss(self, critic: Net, rows: Ints, returns: Floats) -> Tensor:
        return torch.nn.functional.mse_loss(self._values(critic, rows), self._take(returns, rows))

    def actor_terms(
        self, actor: Net, magnet: Net | None, rows: Ints, advantages: Floats, ppo: PPO
    ) -> tuple[ActorTerms, Tensor | float]:
        """PPO's terms, and the barrier's if it is in use."""
        stored = self._stored
        observations, masks = self._select(self._observations, rows), self._take(stored.masks, rows)
        log_probs = log_policy(actor, observations, masks)
        terms = actor_terms(
            log_probs,
            log_policy(magnet, observations, masks) if magnet else None,
            self._take(stored.actions, rows),
            self._take(stored.log_probs, rows),
            self._take(advantages, rows),
            ppo.clip_range,
        )
        return terms, barrier_loss(log_probs, masks) if ppo.barrier_coef else 0.0

    def _values(self, critic: Net, rows: Ints) -> Tensor:
        seen = [self._select(part, rows) for part in (self._observations, self._privileged)]
        return critic(*seen)[:, 0]

    def _select(self, tensor: Tensor, rows: Ints) -> Tensor:
        return tensor.index_select(0, torch.from_numpy(rows).to(self._device))

    def _take(self, array: Any, rows: Ints) -> Tensor:
        return torch.from_numpy(array.take(rows, axis=0)).to(self._device)
