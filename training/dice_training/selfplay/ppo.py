"""PPO self-play: the loop, the update, and the hooks for a loss or a reward of your own."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback, CallbackList
from stable_baselines3.common.type_aliases import MaybeCallback
from stable_baselines3.common.utils import explained_variance
from torch import Tensor

from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_training.networks.policy import Actor, log_policy
from dice_training.selfplay.buffer import NO_ACTION
from dice_training.selfplay.collector import Step, sample_from
from dice_training.selfplay.fused import sample_moves
from dice_training.selfplay.losses import Coefficients, value_loss
from dice_training.selfplay.minibatches import Minibatch, Rollout
from dice_training.selfplay.model import SelfPlayModel, decayed


class SelfPlayPPO(SelfPlayModel):
    """A `MaskablePPO` whose one policy learns from every seat that it plays.

    A timestep is one decision, by any seat. Each method and keyword of `MaskablePPO` has its
    effect, or raises and names the way that does.

    Args:
        config: From `load_config` or `make_config`.
        opponents: More agents to train against, each with its share of the games.
        partners: Those of `selfplay.partners`, if they are already loaded.
        **keywords: `MaskablePPO`'s, which replace the config's values. A number given as
            `learning_rate` or `ent_coef` stays constant.

    Raises:
        ValueError: If a keyword, a network or a partner cannot be used, or the device is not there.
        FloatingPointError: From `learn`, if the loss is not finite.
    """

    _reports = False  # whether anyone reads each step's rewards and episodes

    def loss(self, batch: Minibatch) -> Tensor:
        """What each step of the optimiser lowers. Override it to add or replace terms."""
        ppo, left = self.config.ppo, self._current_progress_remaining
        barrier_coef = decayed(ppo.barrier_coef, ppo.final_ent_fraction, left)
        coefficients = Coefficients(
            self.clip_range(left), self.ent_coef, self.config.selfplay.magnet_coef, barrier_coef
        )
        actor_loss, terms = batch.actor_loss(coefficients)
        targets, clip_range_vf = batch.targets, self.clip_range_vf and self.clip_range_vf(left)
        critic_loss = value_loss(targets.values, targets.old_values, targets.returns, clip_range_vf)
        for name, term in (*terms._asdict().items(), ("value_loss", critic_loss)):
            if name != "barrier_loss":
                batch.log(name, term)
        for teacher in self.collector.teachers:
            difference = batch.teacher_loss(teacher.lesson)
            batch.log(teacher.name, difference)
            actor_loss = (
                actor_loss + self.config.selfplay.teacher_coef * teacher.weight * difference
            )
        return actor_loss + self.vf_coef * critic_loss

    def shape_rewards(self, rewards: Floats, step: Step) -> Floats:
        """Override it to change the rewards `[games, players]` of a step, before they are credited.

        They come with the config's own shaping applied.
        """
        return rewards

    def learn(  # type: ignore[override]
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int | None = 1,
        tb_log_name: str = "SelfPlayPPO",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
        use_masking: bool = True,
    ) -> Self:
        """Train for this many decisions, over which the schedules run their course."""
        with self.env.held():  # the parent would reset the games
            total_timesteps, hooks = self._setup_learn(
                total_timesteps, callback, reset_num_timesteps, tb_log_name, progress_bar
            )
        is_logged = bool(log_interval and self.logger.output_formats)
        is_read = is_logged or (callback is not None and _reads_locals(callback))
        self._reports = bool(self.group.highest(is_read)[0])  # all processes keep in step
        self.stop_requested, iteration = False, 0
        hooks.on_training_start(locals(), globals())
        while self.num_timesteps < total_timesteps and not self.stop_requested:
            self._update_current_progress_remaining(self.num_timesteps, total_timesteps)
            if not self.collect_rollouts(
                self.env, hooks, self.rollout_buffer, self.n_steps, use_masking
            ):
                break
            self.train()
            iteration += 1
            if log_interval and iteration % log_interval == 0:
                self.dump_logs(iteration)
        hooks.on_training_end()
        return self

    @torch.no_grad()
    def collect_rollouts(
        self,
        env: Any,
        callback: BaseCallback,
        rollout_buffer: Any,
        n_rollout_steps: int,
        use_masking: bool = True,
    ) -> bool:
        """Make that many decisions in every game. Returns false if a callback stopped it."""
        collector = self.collector
        if env is not self.env or rollout_buffer is not collector.buffer:
            raise ValueError(
                "self-play fills only the model's own env and rollout_buffer; pass those"
            )
        if not use_masking:
            raise ValueError("self-play always masks; for unmasked play, use PPO on a DiceVecEnv")
        collector.buffer.carry_over()
        callback.on_rollout_start()
        if self.stop_requested:
            return False
        if collector.opponents.wants_snapshot(self.num_timesteps):
            collector.opponents.add_snapshot(
                collector.opponents.snapshot_of(self.policy.checkpoint().actor)
            )
        sampler = partial(self._sample, self.passes.actor(self.policy.eval()))
        if not self._reports:
            env.miss_steps()
        for n_steps in range(n_rollout_steps):
            step, rewards = collector.advance(
                sampler, self._current_progress_remaining, self._shape
            )
            self.num_timesteps += self.n_envs
            if self._reports:
                seen = env.report(step, rewards)
                self._update_info_buffer(seen["infos"], seen["dones"])
                callback.update_locals(
                    seen | {"env": env, "rollout_buffer": rollout_buffer, "n_steps": n_steps}
                )
            stop = not callback.on_step()
            if self._reports and self.group.size > 1:
                stop = bool(self.group.highest(stop)[0])
            if stop:
                return False
        callback.on_rollout_end()
        return True

    def train(self) -> None:
        """One update, from the rows collected since the last."""
        ppo, buffer = self.config.ppo, self.collector.buffer
        self._update_learning_rate(self.policy.optimizer)
        if "ent_coef" not in self._overrides:
            left = self._current_progress_remaining
            vars(self)["ent_coef"] = decayed(ppo.ent_coef, ppo.final_ent_fraction, left)

        rollout = Rollout(buffer, self.policy.eval(), self.passes)
        rollout.estimate(self.gamma, self.gae_lambda, self.batch_size)
        complete = buffer.complete_rows()
        decisions = complete[buffer.actions[complete] != NO_ACTION]
        most, starved = self.group.highest(len(decisions), len(decisions) == 0)
        if starved:
            return
        if self.normalize_advantage:
            rollout.advantages = rollout.advantages - rollout.advantages[decisions].mean()
            rollout.advantages /= rollout.advantages[decisions].std() + 1e-8

        logged = defaultdict(list)
        with self._training():
            for batch in self._minibatches(rollout, decisions, complete, most):
                loss = self.loss(batch)
                if not (isinstance(loss, Tensor) and loss.numel() == 1 and loss.requires_grad):
                    raise ValueError("loss must return one number, as a tensor with a gradient")
                batch.log("loss", loss)
                for name, value in batch.logged.items():
                    logged[name].append(value)
                if self._has_drifted(batch):
                    break
                self._descend(loss)
        self._n_updates += self.n_epochs
        self._update_emas()

        for name, values in logged.items():
            self.logger.record(f"train/{name}", torch.stack(values).float().mean().item())
        fit = explained_variance(rollout.values[complete], rollout.returns[complete])
        self.logger.record("train/explained_variance", fit)
        self.logger.record("train/ent_coef", self.ent_coef)

    def _sample(
        self, actor: Actor, inputs: Floats, masks: Bools, draws: Floats
    ) -> tuple[Ints, Floats]:
        logits = actor(torch.from_numpy(inputs).to(self.device))
        if self.passes.kernels:
            return sample_moves(logits.numpy(), masks, draws)
        logs = log_policy(logits, torch.from_numpy(masks).to(self.device))
        return sample_from(lambda *_: logs.softmax(dim=1).cpu().numpy(), inputs, masks, draws)

    def _minibatches(
        self, rollout: Rollout, decisions: Ints, complete: Ints, total: int
    ) -> Iterator[Minibatch]:
        """Shuffled rows in batches of one shape, as many in each epoch as `total` rows fill."""
        shape = max(1, round(total / self.batch_size)), self.batch_size
        magnet = self.passes.actor(self.magnet) if self.config.selfplay.magnet_coef else None
        is_shared = self.policy.is_joint or self.passes.kernels  # released runs drew the rows apart
        one_pass = is_shared and not self.config.selfplay.waiting_values
        for _ in range(self.n_epochs):
            batches = [
                np.resize(self._random.permutation(rows), shape) for rows in (decisions, complete)
            ]
            for rows, critic_rows in zip(*batches, strict=True):
                yield Minibatch.of(rollout, rows, rows if one_pass else critic_rows, magnet)

    def _has_drifted(self, batch: Minibatch) -> bool:
        """Past `target_kl`, with Stable-Baselines3's margin."""
        if self.target_kl is None:
            return False
        taken = batch.moves.log_policy.detach().gather(1, batch.moves.taken[:, None])[:, 0]
        log_ratio = taken - batch.old_log_probs
        drift = (log_ratio.exp() - 1 - log_ratio).mean().item()
        return bool(self.group.highest(drift > 1.5 * self.target_kl)[0])

    def _descend(self, loss: Tensor) -> None:
        self.policy.optimizer.zero_grad()
        loss.backward()
        parameters = [p for group in self.policy.optimizer.param_groups for p in group["params"]]
        if self.group.size > 1:
            for unused in (parameter for parameter in parameters if parameter.grad is None):
                unused.grad = torch.zeros_like(unused)
            self.group.average([parameter.grad for parameter in parameters])
        at_once = self.device.type != "mps"
        norm = torch.nn.utils.clip_grad_norm_(parameters, self.max_grad_norm, foreach=at_once)
        if not math.isfinite(norm.item() + loss.item()):
            raise FloatingPointError(
                f"the loss or its gradient is not finite at step {self.num_timesteps:,}; "
                "lower ppo.learning_rate"
            )
        self.policy.optimizer.step()

    @torch.no_grad()
    def _update_emas(self) -> None:
        selfplay, buffers = self.config.selfplay, list(self.policy.buffers())
        # Processors round differently, so equal gradients alone would not keep the weights equal.
        self.group.broadcast([*self.policy.parameters(), *filter(torch.is_floating_point, buffers)])
        # Early on, a plain mean: the first weights are noise, and should not linger.
        averaging_rate = max(selfplay.averaging_rate, self.n_epochs / self._n_updates)
        for ema, rate in ((self.magnet, selfplay.magnet_rate), (self.average, averaging_rate)):
            for own, target in zip(ema.parameters(), self.policy.parameters(), strict=True):
                own.lerp_(target, rate)
            if ema.is_joint:  # our own networks' buffers never change
                for kept, new in zip(ema.buffers(), buffers, strict=True):
                    kept.copy_(kept.lerp(new, rate) if kept.is_floating_point() else new)

    @contextmanager
    def _training(self) -> Iterator[None]:
        """Dropout, and any draws of a user's loss, follow from the seed and so resume exactly."""
        entropy = [self.seed or 0, self.group.rank, self._n_updates]
        seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
        gpus = [self.device] if self.device.type == "cuda" else []
        with torch.random.fork_rng(devices=gpus):
            torch.default_generator.manual_seed(seed)
            for gpu in gpus:
                torch.cuda.default_generators[gpu.index].manual_seed(seed)
            self.policy.train()
            yield
            self.policy.eval()

    def _shape(self, rewards: Floats, step: Step) -> Floats:
        if type(self).shape_rewards is SelfPlayPPO.shape_rewards and "shape_rewards" not in vars(
            self
        ):
            return rewards
        result: Any = self.shape_rewards(rewards, step)
        shaped = np.asarray(rewards if result is None else result, np.float32)
        if shaped.shape != rewards.shape or not np.isfinite(shaped).all():
            raise ValueError(
                f"shape_rewards must return finite numbers in shape {rewards.shape}, "
                f"[games, players]; it gave {shaped.shape}"
            )
        return shaped

    def _reads_observations(self) -> bool:
        return type(self).loss is not SelfPlayPPO.loss


def _reads_locals(callback: Any) -> bool:
    """A callback that does not can say so with `reads_locals = False`, which saves time."""
    inner = callback.callbacks if isinstance(callback, CallbackList) else callback
    if isinstance(inner, list):
        return any(map(_reads_locals, inner))
    return bool(getattr(callback, "reads_locals", True))
