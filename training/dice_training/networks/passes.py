"""How a policy's networks are run in training."""

from dataclasses import dataclass
from typing import Any

import torch

from dice_training.networks.policy import SeatPolicy


@dataclass(frozen=True)
class Passes:
    """Each network is made from the weights as they stand."""

    dtype: torch.dtype
    kernels: bool  # whether our compiled kernels stand in for torch's operations

    def actor(self, policy: SeatPolicy) -> Any:
        return self._quickest(policy, policy.actor(self.dtype))

    def critic(self, policy: SeatPolicy) -> Any:
        return self._quickest(policy, policy.critic(self.dtype))

    def is_compiled(self, policy: SeatPolicy) -> bool:
        """Whether kernels run the networks too, and not only the loss."""
        return self.kernels and self.dtype == torch.float32 and policy.has_kernels

    def _quickest(self, policy: SeatPolicy, network: Any) -> Any:
        return policy.by_kernels(network) if self.is_compiled(policy) else network
