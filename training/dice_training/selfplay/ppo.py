"""`MaskablePPO`, with collection and updates that suit turn-based games."""

import copy
import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.type_aliases import MaybeCallback
from stable_baselines3.common.utils import explained_variance
from torch import Tensor

from dice_envs.agents import Agent
from dice_envs.game import make_bot
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_envs.runtime.compat import alias
from dice_envs.sb3 import DiceVecEnv
from dice_training.config.limits import check_processes
from dice_training.config.schema import Config
from dice_training.export.formats import export_zip
from dice_training.networks.agent import LearnedAgent
from dice_training.networks.building import new_policy
from dice_training.networks.hardware import pick_device, pick_dtype
from dice_training.networks.plain.policy import SeatPolicy, log_policy, to_array
from dice_training.networks.registry import NETWORKS
from dice_training.networks.soap import Soap
from dice_training.selfplay.buffer import NO_ACTION
from dice_training.selfplay.collector import Collector
from dice_training.selfplay.distributed import ProcessGroup
from dice_training.selfplay.losses import ActorTerms
from dice_training.selfplay.minibatches import Minibatches
from dice_training.selfplay.partners import load_partners

OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": partial(torch.optim.Adam, betas=(0.9, 0.99), eps=1e-5, fused=True),
    "soap": Soap,
}
LOGGED = (*ActorTerms._fields, "value_loss", "loss")


class SelfPlayPPO(MaskablePPO):
    """One policy that learns from every seat it plays. A timestep is one decision, by any seat.

    Args:
        config: From `load_config` or `make_config`.
        opponents: More agents to train against, each with its share of the games.
        partners: Those of `selfplay.partners`, if they are already loaded.
        **logging: `verbose` and `tensorboard_log`, as for `MaskablePPO`.

    Raises:
        ValueError: If a partner cannot be loaded, or the device is not there.
        FloatingPointError: From `learn`, if the loss is not finite.
    """

    policy: SeatPolicy
    batch_size: int  # this process's part
    team = alias("group")

    def __init__(
        self,
        config: Config,
        opponents: Sequence[tuple[Agent, float]] = (),
        *,
        partners: Sequence[tuple[Agent, float]] | None = None,
        **logging: Any,
    ) -> None:
        self.config, self.game, self.group = config, config.make_game(), ProcessGroup()
        ppo = config.ppo
        check_processes(config, self.group.size)
        super().__init__(
            SeatPolicy,
            # Callbacks look for an environment here. The training games are the collector's.
            DiceVecEnv(self.game, ppo.n_envs),
            learning_rate=lambda left: _decayed(ppo.learning_rate, ppo.final_lr_fraction, left),
            batch_size=ppo.batch_size // self.group.size,
            device=pick_device(config.device),
            _init_setup_model=False,
            **ppo.model_dump(include=_SB3_SETTINGS),
            **logging,
        )
        self.dtype = pick_dtype(config.precision, self.device)
        self.stop_requested = False  # set this to make `learn` return after the next update
        self._random = np.random.default_rng([config.seed, self.group.rank])
        bots = [(make_bot(name, self.game), share) for name, share in config.selfplay.bots.items()]
        rivals = [*bots, *(load_partners(config) if partners is None else partners), *opponents]
        self.collector = Collector(config, ppo.n_envs // self.group.size, rivals, self._random)
        self._setup_model()

    def _setup_model(self) -> None:
        self._setup_lr_schedule()
        ppo = self.config.ppo
        sizes = (ppo.net_arch, self.config.seed, self.collector.privileged_size)
        self.policy = new_policy(ppo.network, self.game, *sizes, ppo.share_weights).to(self.device)
        self.policy.optimizer = OPTIMIZERS[ppo.optimizer](
            self.policy.parameters(), ppo.learning_rate
        )
        if isinstance(self.policy.optimizer, Soap):
            self.policy.optimizer.share = self.group.broadcast
        self._reset_emas()

    def start_from(self, agent: LearnedAgent) -> None:
        """Take an agent's weights, and nothing else of its training."""
        agent.check_shape(self.config.ppo.net_arch, self.config.ppo.network)
        self.policy.start_from(agent.actor_layers, agent.critic_layers)
        self._reset_emas()

    def agent(self, name: str = "network") -> LearnedAgent:
        """The agent to save and judge: the running average of the weights."""
        actor, critic = self.average.actor().layers(), self.average.critic().layers()
        return NETWORKS[self.config.ppo.network].agent(self.game, actor, critic, name)

    def learn(  # type: ignore[override]
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int | None = 1,
        tb_log_name: str = "SelfPlayPPO",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        total_timesteps, hooks = self._setup_learn(
            total_timesteps, callback, reset_num_timesteps, tb_log_name, progress_bar
        )
        self.stop_requested, iteration = False, 0
        hooks.on_training_start(locals(), globals())
        while self.num_timesteps < total_timesteps and not self.stop_requested:
            self._update_current_progress_remaining(self.num_timesteps, total_timesteps)
            if not self._collect(hooks):
                break
            self.train()
            iteration += 1
            if log_interval and iteration % log_interval == 0:
                self.dump_logs(iteration)
        hooks.on_training_end()
        return self

    @torch.no_grad()
    def _collect(self, hooks: BaseCallback) -> bool:
        self.collector.buffer.carry_over()
        hooks.on_rollout_start()
        if self.stop_requested:
            return False
        if self.collector.opponents.wants_snapshot(self.num_timesteps):
            snapshot = NETWORKS[self.config.ppo.network].agent(
                self.game, self.policy.actor().layers()
            )
            self.collector.opponents.add_snapshot(snapshot)
        actor = self.policy.actor(self.dtype)

        def policy(observations: Floats, masks: Bools) -> Floats:
            seen = (torch.from_numpy(array).to(self.device) for array in (observations, masks))
            return log_policy(actor, *seen).softmax(dim=1).cpu().numpy()

        for _ in range(self.n_steps):
            self.collector.step(policy, self._current_progress_remaining)
            self.num_timesteps += self.n_envs
            if not hooks.on_step():
                return False
        hooks.on_rollout_end()
        return True

    def train(self) -> None:
        """One update, from the rows collected since the last."""
        ppo, selfplay, rows = self.config.ppo, self.config.selfplay, self.collector.buffer
        self._update_learning_rate(self.policy.optimizer)
        left = self._current_progress_remaining
        self.ent_coef = _decayed(ppo.ent_coef, ppo.final_ent_fraction, left)

        minibatches = Minibatches(rows, self.device, self.dtype)
        values = minibatches.all_values(self.policy.critic(self.dtype), self.batch_size)
        advantages = rows.advantages(values, self.gamma, self.gae_lambda)
        returns = advantages + values
        complete = rows.complete_rows()
        decisions = complete[rows.actions[complete] != NO_ACTION]
        most, starved = self.group.highest(len(decisions), len(decisions) == 0)
        if starved:
            return
        if self.normalize_advantage:
            advantages = advantages - advantages[decisions].mean()
            advantages /= advantages[decisions].std() + 1e-8

        magnet = self.magnet.actor(self.dtype) if selfplay.magnet_coef else None
        logged = []
        for _ in range(self.n_epochs):
            batches = (self._shuffled(chosen, most) for chosen in (decisions, complete))
            for actor_rows, critic_rows in zip(*batches, strict=True):
                actor, critic = self.policy.actor(self.dtype), self.policy.critic(self.dtype)
                terms, barrier = minibatches.actor_terms(actor, magnet, actor_rows, advantages, ppo)
                value_loss = minibatches.value_loss(critic, critic_rows, returns)
                loss = (
                    terms.policy_gradient_loss
                    + self.ent_coef * terms.entropy_loss
                    + selfplay.magnet_coef * terms.magnet_loss
                    + _decayed(ppo.barrier_coef, ppo.final_ent_fraction, left) * barrier
                    + self.vf_coef * value_loss
                )
                self._descend(loss)
                logged.append(torch.stack([*terms, value_loss, loss]).detach())
            self._n_updates += 1
        # Processors round differently, so equal gradients alone would not keep the weights equal.
        self.group.broadcast(list(self.policy.parameters()))
        self._update_emas()

        for name, mean in zip(LOGGED, torch.stack(logged).mean(dim=0).tolist(), strict=True):
            self.logger.record(f"train/{name}", mean)
        fit = explained_variance(values[complete], returns[complete])
        self.logger.record("train/explained_variance", fit)
        self.logger.record("train/ent_coef", self.ent_coef)

    def save(self, path: Any, *args: Any, **kwargs: Any) -> None:
        """Write a zip that stock `MaskablePPO.load` opens. `train` writes resumable checkpoints."""
        export_zip(self.agent(), Path(path if Path(path).suffix else f"{path}.zip"))

    def training_state(self) -> dict[str, Any]:
        """All that an identical continuation needs. Every process of a group must call this."""
        moments = self.policy.optimizer.state_dict()["state"]
        return {
            "steps": self.num_timesteps,
            "updates": self._n_updates,
            "weights": {name: _arrays(net.state_dict()) for name, net in self._networks().items()},
            "optimizer": {str(index): _arrays(state) for index, state in moments.items()},
            "collectors": self.group.gather(self.collector.state()),
        }

    def load_training_state(self, state: dict[str, Any]) -> None:
        if len(state["collectors"]) != self.group.size:
            raise ValueError(
                f"this run was trained by {len(state['collectors'])} process(es); resume it with "
                "as many, or start a new run from its weights with init_from"
            )
        self.num_timesteps, self._n_updates = state["steps"], state["updates"]
        for name, network in self._networks().items():
            try:
                network.load_state_dict(_tensors(state["weights"][name]))
            except RuntimeError as error:
                raise ValueError(f"its weights do not fit its config ({error})") from error
        moments = {int(index): _tensors(arrays) for index, arrays in state["optimizer"].items()}
        optimizer = self.policy.optimizer
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        self.collector.load_state(state["collectors"][self.group.rank])

    def _descend(self, loss: Tensor) -> None:
        self.policy.optimizer.zero_grad()
        loss.backward()
        parameters = self.policy.optimizer.param_groups[0]["params"]
        self.group.average([parameter.grad for parameter in parameters])
        norm = torch.nn.utils.clip_grad_norm_(
            parameters, self.max_grad_norm, foreach=self.device.type != "mps"
        )
        if not math.isfinite(norm.item() + loss.item()):
            raise FloatingPointError(
                f"the loss or its gradient is not finite at step {self.num_timesteps:,}; "
                "lower ppo.learning_rate"
            )
        self.policy.optimizer.step()

    def _shuffled(self, rows: Ints, total: int) -> Ints:
        """Shuffled rows in batches of one shape, as many as `total` rows fill most nearly."""
        count = max(1, round(total / self.batch_size))
        return np.resize(self._random.permutation(rows), (count, self.batch_size))

    def _reset_emas(self) -> None:
        """The magnet and the saved agent are EMAs of the policy's weights, each at its own rate."""
        self.magnet = copy.deepcopy(self.policy).requires_grad_(False)
        self.average = copy.deepcopy(self.magnet)

    @torch.no_grad()
    def _update_emas(self) -> None:
        selfplay = self.config.selfplay
        # Early on, a plain mean: the first weights are noise, and should not linger.
        averaging_rate = max(selfplay.averaging_rate, self.n_epochs / self._n_updates)
        for ema, rate in ((self.magnet, selfplay.magnet_rate), (self.average, averaging_rate)):
            for own, target in zip(ema.parameters(), self.policy.parameters(), strict=True):
                own.lerp_(target, rate)

    def _networks(self) -> dict[str, SeatPolicy]:
        return {"policy": self.policy, "magnet": self.magnet, "average": self.average}


_SB3_SETTINGS = {
    *("n_steps", "n_epochs", "gamma", "gae_lambda", "clip_range"),
    *("normalize_advantage", "ent_coef", "vf_coef", "max_grad_norm"),
}


def _decayed(start: float, final_fraction: float, progress_left: float) -> float:
    return start * (final_fraction + (1 - final_fraction) * progress_left)


def _arrays(tensors: dict[str, Tensor]) -> dict[str, Floats]:
    return {name: to_array(tensor) for name, tensor in tensors.items()}


def _tensors(arrays: dict[str, Floats]) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
