"""The rows of a rollout that one step of the optimiser learns from, as tensors."""

from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor

from dice_envs.runtime.arrays import Floats, Ints
from dice_training.networks.actor_critic import Forward, by_action, masked_log_softmax
from dice_training.networks.distillation import DistillationBatch
from dice_training.networks.encoder import Encoder
from dice_training.selfplay.backend import Backend, PolicyTerms
from dice_training.selfplay.buffer import RolloutBuffer


class Rollout(NamedTuple):
    """All that the minibatches of one update have in common."""

    buffer: RolloutBuffer
    values: Floats  # the critic's, of each row, before the update
    advantages: Floats
    returns: Floats
    encoder: Encoder
    magnet: Forward | None
    backend: Backend
    device: torch.device


class Minibatch:
    """Some of a rollout's decisions, as `SelfPlayPPO.loss` gets them.

    Each attribute is a tensor on the model's device with a row for each decision, and is computed
    when it is first read. Actions are the game's own, whatever the network.

    Args:
        rollout: The update's rows, with their advantages.
        rows: The indices of those in this minibatch.
        network: The learner's, with its current weights.

    Attributes:
        observations: `[n, size]`.
        action_masks: `[n, actions]`.
        actions: `[n]`, the ones that were taken.
        advantages: `[n]`, normalised over the rollout if the config says so.
        returns: `[n]`, the critic's targets.
        values: `[n]`, the critic's output now, with its gradient.
        old_values: `[n]`, its output before this update.
        old_log_probs: `[n]`, of the actions when they were taken.
        log_policy: `[n, actions]`, the policy now, with its gradient. It is about -1e9 where an
            action is illegal.
    """

    def __init__(self, rollout: Rollout, rows: Ints, network: Forward) -> None:
        self._rollout, self._buffer, self._rows = rollout, rollout.buffer, rows
        self.network = network
        self.waiting: Minibatch | None = None  # rows without a move, which teach only the critic
        self.lesson: DistillationBatch | None = None  # the teacher's positions
        self.logged: dict[str, Tensor] = {}

    def log(self, name: str, value: Any) -> None:
        """Log the mean of a number over the update, as train/NAME."""
        self.logged[name] = torch.as_tensor(value).detach()

    @cached_property
    def observations(self) -> Tensor:
        return self._take(self._originals[0])

    @cached_property
    def action_masks(self) -> Tensor:
        return self._take(self._originals[1])

    @cached_property
    def actions(self) -> Tensor:
        return self._meanings.gather(1, self._take(self._buffer.actions)[:, None])[:, 0]

    @cached_property
    def advantages(self) -> Tensor:
        return self._take(self._rollout.advantages)

    @cached_property
    def returns(self) -> Tensor:
        return self._take(self._rollout.returns)

    @cached_property
    def values(self) -> Tensor:
        return self._outputs[1]

    @cached_property
    def old_values(self) -> Tensor:
        return self._take(self._rollout.values)

    @cached_property
    def old_log_probs(self) -> Tensor:
        return self._take(self._buffer.log_probs)

    @cached_property
    def log_policy(self) -> Tensor:
        log_policy = masked_log_softmax(self._outputs[0], self._take(self._buffer.masks))
        if self._rollout.encoder.is_plain:
            return log_policy
        return by_action(log_policy, self._meanings, self.action_masks.shape[1])

    @cached_property
    def policy(self) -> PolicyTerms:
        masks, moves = self._take(self._buffer.masks), self._take(self._buffer.actions)
        magnet = self._rollout.magnet.logits(self._inputs) if self._rollout.magnet else None
        return self._rollout.backend.policy_terms(self._outputs[0], masks, moves, magnet)

    @cached_property
    def _inputs(self) -> Tensor:
        return self._take(self._buffer.observations)

    @cached_property
    def _outputs(self) -> tuple[Tensor, Tensor]:
        return self.network(self._inputs, self._take(self._buffer.privileged))

    @property
    def _originals(self) -> tuple[Any, Any]:
        if self._rollout.encoder.is_plain:
            return self._buffer.observations, self._buffer.masks
        return self._buffer.original_observations, self._buffer.original_masks

    @cached_property
    def _meanings(self) -> Tensor:
        """`[n, moves]`: the action that each of the encoder's moves stands for."""
        seen = (array.take(self._rows, axis=0) for array in self._originals)
        actions = self._rollout.encoder.encode(*seen).actions
        return torch.tensor(actions, dtype=torch.int64, device=self._rollout.device)

    def _take(self, array: Any) -> Tensor:
        return torch.from_numpy(array.take(self._rows, axis=0)).to(self._rollout.device)
