"""A finished rollout on the device, and the minibatches that a loss is computed from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dice_envs.runtime.arrays import Floats, Ints
from dice_training.networks.passes import Passes
from dice_training.networks.policy import Actor, SeatPolicy, log_policy, spread
from dice_training.selfplay.buffer import RolloutBuffer
from dice_training.selfplay.fused import Decisions, fused_actor_loss
from dice_training.selfplay.losses import ActorTerms, Coefficients, actor_terms, teacher_loss
from dice_training.selfplay.teacher import Lesson


class Rollout:
    values: Floats  # of each row, before the update
    advantages: Floats
    returns: Floats

    def __init__(self, buffer: RolloutBuffer, policy: SeatPolicy, passes: Passes) -> None:
        self.buffer, self.policy, self.passes, self.device = buffer, policy, passes, policy.device
        # One conversion serves the critic's two passes and the actor's.
        stored = torch.float32 if policy.is_joint else passes.dtype
        self.inputs, self.privileged = (
            torch.from_numpy(array).to(self.device, stored)
            for array in (buffer.observations, buffer.privileged)
        )

    @torch.no_grad()
    def estimate(self, gamma: float, gae_lambda: float, batch_size: int) -> None:
        """Value every row, and find its advantage and return. torch gets batches of one shape."""
        count, critic = len(self.buffer), self.passes.critic(self.policy)
        whole = count if self.passes.is_compiled(self.policy) else count - count % batch_size
        parts: list[Any] = [slice(at, at + batch_size) for at in range(0, whole, batch_size)]
        if whole < count:
            parts.append(np.minimum(np.arange(whole, whole + batch_size), count - 1))
        values = [critic(self.inputs[part], self.privileged[part])[:, 0] for part in parts]
        self.values = torch.cat(values)[:count].cpu().numpy() if values else np.zeros(0, np.float32)
        self.advantages = self.buffer.advantages(self.values, gamma, gae_lambda)
        self.returns = self.advantages + self.values

    def select(self, tensor: Tensor, rows: Ints) -> Tensor:
        return tensor.index_select(0, torch.from_numpy(rows).to(self.device))

    def take(self, array: Any, rows: Ints) -> Tensor:
        return torch.from_numpy(array.take(rows, axis=0)).to(self.device)


@dataclass(frozen=True)
class Moves:
    """Decisions in the terms of the network's encoder, which our own loss works in."""

    masks: Tensor
    taken: Tensor
    log_policy: Tensor


@dataclass(frozen=True)
class Targets:
    """The rows that the critic learns from, which may include those of waiting seats."""

    values: Tensor
    old_values: Tensor
    returns: Tensor


class Minibatch:
    """Some of a rollout's decisions, as `SelfPlayPPO.loss` gets them.

    Each attribute is a tensor on the model's device with a row for each decision, and is computed
    when it is first read. Actions are the game's own, whatever the network.

    Attributes:
        observations: `[n, size]`.
        action_masks: `[n, actions]`.
        actions: `[n]`, the ones that were taken.
        advantages: `[n]`, normalised over the rollout if the config says so.
        returns: `[n]`, the critic's targets.
        values: `[n]`, the critic's output now, with its gradient.
        old_log_probs: `[n]`, of the actions when they were taken.
        log_policy: `[n, actions]`, the policy now, with its gradient. It is about -1e9 where an
            action is illegal.
    """

    @classmethod
    def of(
        cls, rollout: Rollout, rows: Ints, critic_rows: Ints, magnet: Actor | None
    ) -> "Minibatch":
        batch = cls()
        batch._rollout, batch._rows, batch._critic_rows = rollout, rows, critic_rows
        batch._magnet, batch._lessons, batch.logged = magnet, {}, {}
        return batch

    _rollout: Rollout
    _rows: Ints
    _critic_rows: Ints
    _magnet: Actor | None
    _lessons: dict[Callable[[], Lesson], Lesson]
    logged: dict[str, Tensor]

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
        taken = self.moves.taken
        return taken if self._is_plain else self._meanings.gather(1, taken[:, None])[:, 0]

    @cached_property
    def advantages(self) -> Tensor:
        return self._take(self._rollout.advantages)

    @cached_property
    def returns(self) -> Tensor:
        return self._take(self._rollout.returns)

    @cached_property
    def values(self) -> Tensor:
        return self._outputs[1][:, 0] if self._rollout.policy.is_joint else self._values(self._rows)

    @cached_property
    def old_log_probs(self) -> Tensor:
        return self._take(self._rollout.buffer.log_probs)

    @cached_property
    def log_policy(self) -> Tensor:
        logs, actions = self.moves.log_policy, self._rollout.policy.game.num_actions
        return logs if self._is_plain else spread(logs, self._meanings, actions)

    @cached_property
    def moves(self) -> Moves:
        buffer = self._rollout.buffer
        masks = self._take(buffer.masks)
        return Moves(masks, self._take(buffer.actions), log_policy(self._outputs[0], masks))

    def actor_loss(self, coefficients: Coefficients) -> tuple[Tensor, ActorTerms]:
        """PPO's loss of the policy, and its terms."""
        magnet = self._magnet(self._inputs) if self._magnet else None
        if self._rollout.passes.kernels:
            buffer, rows = self._rollout.buffer, self._rows
            decisions = Decisions(
                buffer.masks.take(rows, axis=0),
                buffer.actions[rows],
                buffer.log_probs[rows],
                self._rollout.advantages[rows],
                np.zeros((0, 0), np.float32) if magnet is None else magnet.numpy(),
            )
            return fused_actor_loss(self._outputs[0], decisions, coefficients)
        moves = self.moves
        log_magnet = None if magnet is None else log_policy(magnet, moves.masks)
        terms = actor_terms(
            moves.log_policy,
            log_magnet,
            moves.masks,
            moves.taken,
            self.old_log_probs,
            self.advantages,
            coefficients,
        )
        return coefficients.weigh(terms), terms

    def teacher_loss(self, draw: Callable[[], Lesson]) -> Tensor:
        """How far the policy is from a teacher, in positions that are drawn once for this batch."""
        rollout = self._rollout
        if draw not in self._lessons:
            self._lessons[draw] = draw()
        lesson = self._lessons[draw]
        inputs, moves, wanted = (torch.from_numpy(part).to(rollout.device) for part in lesson)
        return teacher_loss(log_policy(rollout.passes.actor(rollout.policy)(inputs), moves), wanted)

    @cached_property
    def targets(self) -> Targets:
        rollout, rows = self._rollout, self._critic_rows
        values = self.values if rows is self._rows else self._values(rows)
        return Targets(
            values, rollout.take(rollout.values, rows), rollout.take(rollout.returns, rows)
        )

    @cached_property
    def _inputs(self) -> Tensor:
        return self._rollout.select(self._rollout.inputs, self._rows)

    @cached_property
    def _outputs(self) -> tuple[Any, ...]:
        policy, passes = self._rollout.policy, self._rollout.passes
        if policy.is_joint:
            return policy.both(self._inputs, passes.dtype)
        return (passes.actor(policy)(self._inputs),)

    @property
    def _is_plain(self) -> bool:
        return self._rollout.policy.encoder.is_plain

    @property
    def _originals(self) -> tuple[Any, Any]:
        buffer = self._rollout.buffer
        if self._is_plain:
            return buffer.observations, buffer.masks
        return buffer.original_observations, buffer.original_masks

    @cached_property
    def _meanings(self) -> Tensor:
        """[n, moves]: the action that each of the encoder's moves stands for."""
        seen = (array.take(self._rows, axis=0) for array in self._originals)
        actions = self._rollout.policy.encoder.encode(*seen).actions
        return torch.from_numpy(actions).to(self._rollout.device, torch.int64)

    def _values(self, rows: Ints) -> Tensor:
        rollout = self._rollout
        inputs = self._inputs if rows is self._rows else rollout.select(rollout.inputs, rows)
        critic = rollout.passes.critic(rollout.policy)
        values: Tensor = critic(inputs, rollout.select(rollout.privileged, rows))
        return values[:, 0]

    def _take(self, array: Any) -> Tensor:
        return self._rollout.take(array, self._rows)
