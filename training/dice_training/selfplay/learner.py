"""PPO self-play, from top to bottom: collect a rollout, estimate its advantages, and update.

It differs from CleanRL's `ppo.py` in four ways. Each seat has a trajectory of its own, which
`buffer.py` keeps. Illegal moves are masked. A KL penalty pulls the policy toward the magnet, a
moving average of itself, which keeps self-play from circling. And a second moving average of the
weights is what is saved as the agent.
"""

import copy
import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dice_envs.runtime.arrays import Floats, Ints
from dice_training.config.limits import check_processes
from dice_training.config.schema import PPO, Config
from dice_training.games.networks import checkpoint_agent, new_network
from dice_training.networks.actor_critic import distillation_loss, to_arrays, to_tensors
from dice_training.networks.agent import LearnedAgent
from dice_training.networks.hardware import pick_device, pick_dtype
from dice_training.networks.soap import Soap
from dice_training.selfplay.backend import pick_backend
from dice_training.selfplay.buffer import NO_ACTION
from dice_training.selfplay.collector import Collector
from dice_training.selfplay.distributed import ProcessGroup
from dice_training.selfplay.minibatches import Minibatch, Rollout
from dice_training.selfplay.opponents import WeightedOpponents
from dice_training.selfplay.variant import Shaper, Step

MOST_DROPPED = 0.05  # of a rollout, to spare a minibatch that would mostly repeat the others' rows

Loss = Callable[[Minibatch], Tensor]


def annealed(ppo: PPO, progress: float) -> PPO:
    """The hyperparameters at a point of the run, which goes from 0 to 1."""
    rate = 1 - progress * (1 - ppo.final_lr_fraction)
    bonus = 1 - progress * (1 - ppo.final_ent_fraction)
    return ppo.model_copy(
        update={
            "learning_rate": rate * ppo.learning_rate,
            "ent_coef": bonus * ppo.ent_coef,
            "barrier_coef": bonus * ppo.barrier_coef,
        }
    )


def record_logs(logger: Any, logs: Mapping[str, Any]) -> None:
    """Of the games' results, a row of the log has the mean. Of all else, it has the last value."""
    for name, value in logs.items():
        (logger.record_mean if name.startswith("rollout/") else logger.record)(name, value)


class Learner:
    """Our PPO, as an `Algorithm`. The processes of a group each play their share of the games."""

    def __init__(
        self,
        config: Config,
        opponents: WeightedOpponents = (),
        keep_observations: bool = False,
    ) -> None:
        self.config, self.group = config, ProcessGroup()
        check_processes(config, self.group.size)
        self.random = np.random.default_rng([config.seed, self.group.rank])
        self.collector = Collector(
            config, config.ppo.n_envs // self.group.size, opponents, self.random, keep_observations
        )
        self.seed = config.seed
        self.steps = 0  # decisions by all seats, in all processes
        self._lifetime_steps = 0  # the same, except that a new `learn` does not reset it
        self.epochs = 0

        ppo = config.ppo
        network = new_network(config.architecture(), config.seed)
        network.prepare_to_train()
        self.device = pick_device(config.device, network)
        if self.device.type == "cuda" and self.group.size > 1:
            torch.cuda.set_device(self.device)  # NCCL works on the current device
        self.network = network.to(self.device)
        self.magnet = copy.deepcopy(network).requires_grad_(False)
        self.average = copy.deepcopy(self.magnet)
        dtype = pick_dtype(config.precision, network, self.device)
        self.backend = pick_backend(ppo.kernels, self.device, dtype)

        weights = [weight for weight in network.parameters() if weight.requires_grad]
        self.optimizer: torch.optim.Optimizer
        if ppo.optimizer == "soap":
            self.optimizer = Soap(weights, ppo.learning_rate, ppo.momentum)
            self.optimizer.share = self.group.broadcast
        else:
            betas = ppo.momentum, 0.99
            self.optimizer = torch.optim.Adam(weights, ppo.learning_rate, betas, 1e-5, fused=True)

    # One iteration

    def iterate(self, progress: float) -> tuple[int, dict[str, float]]:
        """Collect one rollout and learn from it. Returns its decisions, and what to log."""
        ppo, before = annealed(self.config.ppo, progress), self.steps
        logs = self.update(ppo) if self.collect(ppo.n_steps, progress) else {}
        return self.steps - before, logs | self.results()

    def collect(self, n_steps: int, progress: float) -> bool:
        """Fill the buffer with a new rollout. Returns false if it was cut short."""
        self.collector.buffer.carry_over()
        for _ in self.play(n_steps, progress):
            pass
        return True

    def play(
        self, n_steps: int, progress: float, shape: Shaper | None = None, describe: bool = False
    ) -> Iterator[tuple[Step | None, Floats]]:
        """Make `n_steps` decisions in every game. Yields what `Collector.step` returns."""
        if self.collector.opponents.wants_snapshot(self._lifetime_steps):
            self.collector.opponents.add_snapshot(self.network.checkpoint().actor)
        network = self.backend.bind(self.network.eval())

        @torch.no_grad()
        def logits(inputs: Floats) -> Floats:
            return network.logits(torch.from_numpy(inputs).to(self.device)).cpu().numpy()

        for _ in range(n_steps):
            result = self.collector.step(logits, progress, shape, describe)
            self.steps += self.config.ppo.n_envs
            self._lifetime_steps += self.config.ppo.n_envs
            yield result

    def update(self, ppo: PPO, loss_of: Loss | None = None) -> dict[str, float]:
        """Learn from the rows in the buffer. Returns the mean of all that the loss logged."""
        logs = {"train/learning_rate": ppo.learning_rate, "train/ent_coef": ppo.ent_coef}
        buffer, batch_size = self.collector.buffer, ppo.batch_size // self.group.size
        # A seat's latest row has no target yet, and stays in the buffer for the next update.
        complete = buffer.complete_rows()
        has_move = buffer.actions[complete] != NO_ACTION
        decisions, waiting = complete[has_move], complete[~has_move]
        # Every process must take the same number of steps.
        most, any_has_none = self.group.all_reduce_max(len(decisions), len(decisions) == 0)
        if any_has_none:
            return logs
        shape = math.ceil((1 - MOST_DROPPED) * most / batch_size), batch_size

        values = self._values(batch_size)
        advantages = buffer.advantages(values, ppo.gamma, ppo.gae_lambda)
        returns = advantages + values
        if ppo.normalize_advantage:
            advantages -= advantages[decisions].mean()
            advantages /= advantages[decisions].std() + 1e-8
        magnet = self.backend.bind(self.magnet) if self.config.selfplay.magnet_coef else None
        rollout = Rollout(
            buffer,
            values,
            advantages,
            returns,
            self.network.encoder,
            magnet,
            self.backend,
            self.device,
        )

        for group in self.optimizer.param_groups:
            group["lr"] = ppo.learning_rate
        logged = defaultdict(list)
        with self._training_mode():
            for batch in self._minibatches(rollout, decisions, waiting, shape, ppo):
                loss = loss_of(batch) if loss_of else self.loss(batch, ppo)
                for name, value in (batch.logged | {"loss": loss.detach()}).items():
                    logged[name].append(value)
                if ppo.target_kl is not None and self._exceeds_target_kl(batch, ppo.target_kl):
                    break
                self._optimizer_step(loss, ppo.max_grad_norm)
        self.epochs += ppo.n_epochs
        self._update_averages(ppo.n_epochs / self.epochs)

        for name, terms in logged.items():
            logs[f"train/{name}"] = torch.stack(terms).float().mean().item()
        variance = returns[complete].var()
        unexplained = (returns - values)[complete].var() / variance if variance else math.nan
        return logs | {"train/explained_variance": 1 - float(unexplained)}

    def loss(self, batch: Minibatch, ppo: PPO) -> Tensor:
        selfplay, policy = self.config.selfplay, batch.policy

        log_ratio = policy.log_probs - batch.old_log_probs
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - ppo.clip_range, 1 + ppo.clip_range)
        policy_loss = -torch.minimum(ratio * batch.advantages, clipped * batch.advantages).mean()

        errors = []
        for rows in filter(None, (batch, batch.waiting)):
            values = rows.values
            if (limit := ppo.clip_range_vf) is not None:
                values = rows.old_values + (values - rows.old_values).clamp(-limit, limit)
            errors.append(values - rows.returns)
        value_loss = torch.cat(errors).square().mean()

        loss = (
            policy_loss
            + ppo.vf_coef * value_loss
            - ppo.ent_coef * policy.entropy
            + selfplay.magnet_coef * policy.magnet_kl
        )
        if ppo.barrier_coef:
            # Unlike the entropy bonus, this does not fade as a move grows rare. So odd moves keep
            # being made, and their answers keep being learnt.
            loss = loss - ppo.barrier_coef * policy.mean_log_prob

        if batch.lesson:
            inputs, masks, targets = (torch.from_numpy(e).to(self.device) for e in batch.lesson)
            teacher_loss = distillation_loss(batch.network.logits(inputs), masks, targets)
            batch.log("teacher_loss", teacher_loss)
            if selfplay.cloning_steps:  # the policy learns from its teacher alone
                loss = ppo.vf_coef * value_loss
            loss = loss + selfplay.teacher_coef * teacher_loss

        with torch.no_grad():  # under the names that Stable-Baselines3 logs
            batch.log("policy_gradient_loss", policy_loss)
            batch.log("entropy_loss", -policy.entropy)
            batch.log("magnet_loss", policy.magnet_kl)
            batch.log("approx_kl", _approx_kl(log_ratio))
            batch.log("clip_fraction", (ratio != clipped).float().mean())
            batch.log("value_loss", value_loss)
        return loss

    def results(self) -> dict[str, float]:
        """For the log: how the training games have ended since the last call."""
        logs = {f"rollout/{name}": rate for name, rate in self.collector.take_results().items()}
        return logs | {"time/games": self.collector.games_finished * self.group.size}

    # The parts of an update

    @torch.no_grad()
    def _values(self, batch_size: int) -> Floats:
        """The critic's value of every row in the buffer."""
        buffer, network = self.collector.buffer, self.backend.bind(self.network.eval())
        inputs, privileged = (
            torch.from_numpy(column).to(self.device).split(batch_size)
            for column in (buffer.observations, buffer.privileged)
        )
        return torch.cat(list(map(network.values, inputs, privileged))).cpu().numpy()

    def _minibatches(
        self, rollout: Rollout, decisions: Ints, waiting: Ints, shape: tuple[int, int], ppo: PPO
    ) -> Iterator[Minibatch]:
        """Each epoch shuffles the decisions, and repeats or drops a few of them to fill `shape`."""
        waiting_shape = shape[0], 64 * math.ceil(len(waiting) / shape[0] / 64)
        cloning_steps = self.config.selfplay.cloning_steps or math.inf
        is_taught = self.steps - ppo.n_envs * ppo.n_steps < cloning_steps
        teacher = self.collector.teacher if is_taught else None
        for _ in range(ppo.n_epochs):
            for rows, waiting_rows in zip(
                np.sort(
                    np.resize(self.random.permutation(decisions), shape)
                ),  # sorted reads faster
                np.resize(self.random.permutation(waiting), waiting_shape),
                strict=True,
            ):
                batch = Minibatch(rollout, rows, self.backend.bind(self.network))
                if len(waiting_rows):
                    batch.waiting = Minibatch(rollout, waiting_rows, batch.network)
                batch.lesson = teacher.next_batch() if teacher else None
                yield batch

    def _exceeds_target_kl(self, batch: Minibatch, target_kl: float) -> bool:
        """True if any process is past the target, by Stable-Baselines3's margin."""
        kl = _approx_kl(batch.policy.log_probs.detach() - batch.old_log_probs).item()
        return bool(self.group.all_reduce_max(kl > 1.5 * target_kl)[0])

    def _optimizer_step(self, loss: Tensor, max_grad_norm: float) -> None:
        self.optimizer.zero_grad()
        loss.backward()
        weights = [weight for group in self.optimizer.param_groups for weight in group["params"]]
        self.group.average_gradients(weights)
        has_foreach = self.device.type != "mps"
        gradients = [weight.grad for weight in weights if weight.grad is not None]
        norm = torch.nn.utils.get_total_norm(gradients, foreach=has_foreach)
        if not math.isfinite(norm.item() + loss.item()):
            raise FloatingPointError(
                f"the loss or its gradient is not finite at step {self.steps:,}; "
                "lower ppo.learning_rate"
            )
        if norm > max_grad_norm:
            torch.nn.utils.clip_grads_with_norm_(weights, max_grad_norm, norm, has_foreach)
        self.optimizer.step()

    @torch.no_grad()
    def _update_averages(self, plain_mean_rate: float) -> None:
        selfplay = self.config.selfplay
        weights, buffers = list(self.network.parameters()), list(self.network.buffers())
        # Processors round differently, so equal gradients alone would not keep the weights equal.
        self.group.broadcast([*weights, *filter(torch.is_floating_point, buffers)])
        # Early on the agent is a plain mean, so that the random first weights do not linger in it.
        averaging_rate = max(selfplay.averaging_rate, plain_mean_rate)
        for ema, rate in ((self.magnet, selfplay.magnet_rate), (self.average, averaging_rate)):
            torch._foreach_lerp_(list(ema.parameters()), weights, rate)  # type: ignore[arg-type]
            for kept, new in zip(ema.buffers(), buffers, strict=True):
                kept.copy_(kept.lerp(new, rate) if kept.is_floating_point() else new)

    @contextmanager
    def _training_mode(self) -> Iterator[None]:
        """Dropout, and any draws of a user's loss, follow from the seed and so resume exactly."""
        entropy = [self.seed, self.group.rank, self.epochs]
        seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
        gpus = [self.device] if self.device.type == "cuda" else []
        with torch.random.fork_rng(devices=gpus):
            torch.default_generator.manual_seed(seed)
            for gpu in gpus:
                torch.cuda.default_generators[gpu.index].manual_seed(seed)
            self.network.train()
            yield
            self.network.eval()

    # Weights in and out

    def agent(self, name: str = "network", average: bool = True) -> LearnedAgent:
        return checkpoint_agent((self.average if average else self.network).checkpoint(), name)

    def start_from(self, agent: LearnedAgent) -> None:
        """Take the weights of an agent with this architecture."""
        self.network.load_checkpoint(agent.checkpoint())
        self.network.prepare_to_train()
        self.reset_averages()

    def reset_averages(self) -> None:
        for ema in (self.magnet, self.average):
            ema.load_state_dict(self.network.state_dict())

    def weights_state(self) -> dict[str, Any]:
        networks = {"policy": self.network, "magnet": self.magnet, "average": self.average}
        moments = self.optimizer.state_dict()["state"]
        return {
            "steps": self.steps,
            "updates": self.epochs,
            "weights": {name: to_arrays(each.state_dict()) for name, each in networks.items()},
            "optimizer": {str(index): to_arrays(state) for index, state in moments.items()},
        }

    def load_weights(self, state: dict[str, Any]) -> None:
        networks = {"policy": self.network, "magnet": self.magnet, "average": self.average}
        try:
            for name, network in networks.items():
                network.load_state_dict(to_tensors(state["weights"][name]))
        except RuntimeError as error:
            raise ValueError(f"its weights do not fit this network ({error})") from error
        moments = {int(index): to_tensors(arrays) for index, arrays in state["optimizer"].items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})

    def state_dict(self) -> dict[str, Any]:
        """All that an identical continuation needs. Every process of a group must call this."""
        collectors = self.group.all_gather(self.collector.state())
        return self.weights_state() | {"collectors": collectors, "lifetime": self._lifetime_steps}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.load_weights(state)
        self.steps, self.epochs, collectors = state["steps"], state["updates"], state["collectors"]
        self._lifetime_steps, is_same_group = state["lifetime"], len(collectors) == self.group.size
        if is_same_group and not state.get("new_games"):
            self.collector.load_state(collectors[self.group.rank])
            return
        self.collector.seed([self.config.seed, self.group.rank, self.steps])
        self.collector.opponents.load_pool(collectors[0]["variants"][0]["opponents"])
        if self.group.rank == 0 and not is_same_group:
            warnings.warn(
                f"this run was trained by {len(collectors)} process(es), and goes on in "
                f"{self.group.size}, with new games. It will not end with the weights of an "
                "unbroken run",
                stacklevel=2,
            )


def _approx_kl(log_ratio: Tensor) -> Tensor:
    return (log_ratio.exp() - 1 - log_ratio).mean()
