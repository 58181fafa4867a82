"""`SelfPlayPPO`: the learner as a `MaskablePPO`, with hooks for a user's loss and rewards."""

import copy
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, Self

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback, CallbackList
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.type_aliases import MaybeCallback
from stable_baselines3.common.utils import (
    FloatSchedule,
    configure_logger,
    get_system_info,
    set_random_seed,
)
from torch import Tensor

from dice_envs.runtime.arrays import Floats
from dice_envs.runtime.checks import check_integer
from dice_training.agents.loading import load_agent
from dice_training.agents.network_policy import NetworkPolicy
from dice_training.config.changes import (
    PASSED_ON,
    PPO_KEYS,
    REFUSED,
    fitted_to,
    with_keywords,
    with_room_for,
)
from dice_training.config.limits import check_fits_in_memory
from dice_training.config.loading import stored_config
from dice_training.config.schema import PPO, Config
from dice_training.export.sb3_zip import zip_of
from dice_training.migrations import warn_of_retired
from dice_training.networks.agent import LearnedAgent, as_network
from dice_training.selfplay.episodes import TrainingGames
from dice_training.selfplay.learner import Learner, Loss, annealed, record_logs
from dice_training.selfplay.minibatches import Minibatch
from dice_training.selfplay.opponents import WeightedOpponents, check_shares
from dice_training.selfplay.partners import load_partners, load_start
from dice_training.selfplay.user_state import UserState, restore
from dice_training.selfplay.variant import Step
from dice_training.storage.archive import reading
from dice_training.storage.checkpoints import checkpoint_content, read_own_zip, write_own_zip

_SET_LATER = ("_our_attributes", "_logger", "_in_progress", "_latest_evaluation")


def _hyperparameter(name: str) -> Any:
    """An attribute that follows the config's schedule, until a value is assigned to it."""

    def get(model: "SelfPlayPPO") -> Any:
        if name in model._assigned:
            value = model._assigned[name]
        else:
            value = getattr(annealed(model.config.ppo, model._progress), name)
        # The parent class has schedules in these two, whatever it was given.
        return (
            FloatSchedule(value) if name.startswith("clip_range") and value is not None else value
        )

    def assign(model: "SelfPlayPPO", value: Any) -> None:
        model._assigned[name] = vars(model)[name] = value

    return property(get, assign)


def _of_learner(name: str) -> Any:
    return property(
        lambda model: getattr(model.learner, name),
        lambda model, value: setattr(model.learner, name, value),
    )


class _ModelsLearner(Learner):
    """Its `iterate` collects and updates through the model's methods, which a user may override."""

    model: "SelfPlayPPO"

    def collect(self, n_steps: int, progress: float) -> bool:
        model, (callback, use_masking) = self.model, self.model._in_progress
        arguments = model.env, callback, model.rollout_buffer, model.n_steps, use_masking
        is_whole = model.collect_rollouts(*arguments)
        model.stop_requested |= not is_whole
        return is_whole

    def update(self, ppo: PPO, loss_of: Loss | None = None) -> dict[str, float]:
        self.model.train()  # which writes to the model's logger by itself
        return {}


class SelfPlayPPO(MaskablePPO):
    """A `MaskablePPO` whose one policy learns from every seat that it plays.

    A timestep is one decision, by any seat. Each method and keyword of `MaskablePPO` has its
    effect, or raises and names the way that does.

    Keywords override the config. A number that is given as `learning_rate` or `ent_coef`, or that a
    callback assigns, stays constant. `policy_kwargs` takes `net_arch`, or your own network's
    arguments.

    `predict`, `save`, `get_parameters` and `agent()` use the moving average of the weights.
    `policy` and `agent(average=False)` use the last iterate. `set_parameters` sets both, and
    changing `policy` outside `learn` restarts the average. `load` goes on from a zip with new
    games. `MaskablePPO.load` opens that zip too, but needs this package unless the network is
    plain.

    Your own attributes are saved if they are numbers, strings, arrays, tensors, modules,
    optimisers, random generators, or containers and ordinary objects of those. If training changes
    any other, the run warns, and refuses to resume. To skip one, add its name to what
    `_excluded_save_params` returns. The run's seed fixes torch's draws within `loss`.

    A callback's `locals` have `actions`, `new_obs`, `dones`, `infos`, `step`, `all_rewards` for
    every seat, and under `train` the latest `evaluation`. `rewards` and the logged
    `rollout/ep_rew_mean` follow each game's first learning seat. A callback that never reads them
    is faster with `reads_locals = False`. Under `torchrun`, every process runs its own callbacks.

    Args:
        config: From `load_config` or `make_config`.
        opponents: More agents or mixtures to train against, each with its share of the games.
        partners: Those of `selfplay.partners`, if they are already loaded.
        **keywords: `MaskablePPO`'s, which replace the config's values. A number given as
            `learning_rate` or `ent_coef` stays constant.

    Raises:
        ValueError: If a keyword, a network, an opponent or its share cannot be used, or the device
            is not there.
        FloatingPointError: From `learn`, if the loss is not finite.
    """

    policy: NetworkPolicy
    env: TrainingGames
    _in_progress: Any = None  # during training: the callback, and whether to use masks
    _latest_evaluation: Callable[[], dict[str, float]] | None = None  # during a run of `train`
    _known_weights: list[Tensor] | None  # as training last left them; None while it goes on
    num_timesteps, _n_updates = _of_learner("steps"), _of_learner("epochs")

    def __init__(
        self,
        config: Config,
        opponents: WeightedOpponents = (),
        *,
        partners: WeightedOpponents | None = None,
        **keywords: Any,
    ) -> None:
        if not isinstance(config, Config):
            raise ValueError(
                f"SelfPlayPPO takes a config from make_config or load_config, not {config!r}; "
                "it has the game and the network"
            )
        users_attributes = set(vars(self))
        config, constants = with_keywords(config, keywords)
        config, start = load_start(config)
        partners = load_partners(config) if partners is None else partners
        self._opponents = [*partners, *opponents]
        check_shares(shares := [share for _, share in opponents])
        self._set_learner(with_room_for(shares, config))
        self._assigned: dict[str, Any] = {}
        super().__init__(
            NetworkPolicy,
            self._games,
            seed=config.seed,
            device=self.learner.device,
            _init_setup_model=False,
            **{key: keywords[key] for key in PASSED_ON if key in keywords},
        )
        self._assigned = constants  # the parent has just assigned its own defaults
        self.lr_schedule = self._learning_rate_at
        self.stop_requested = False  # set this to make `learn` return after the next update
        self._has_own_opponents, self._reports_steps = bool(opponents), False
        self._user_state = UserState()
        if start:
            self.learner.start_from(start)
        self._setup_model()
        self._show_settings()
        self._our_attributes = {*vars(self), *_SET_LATER} - users_attributes
        if keywords.get("seed") is not None:
            set_random_seed(config.seed % 2**32)  # as the parent does, for `predict`'s draws

    @classmethod
    def _without_start(cls, config: Config, **keywords: Any) -> Self:
        """For a caller that has the weights, since the file that `init_from` names may be gone."""
        model = cls(config.model_copy(update={"init_from": None}), **keywords)
        model.learner.config = model.config.model_copy(update={"init_from": config.init_from})
        return model

    @property
    def config(self) -> Config:
        """The config, with the changes that the keywords made."""
        return self.learner.config

    # The hooks

    def loss(self, batch: Minibatch) -> Tensor:
        """What each step of the optimiser lowers. Override it to add or replace terms."""
        return self.learner.loss(batch, self._hyperparameters())

    def shape_rewards(self, rewards: Floats, step: Step) -> Floats:
        """Override it to change the rewards `[games, players]` of a step, before they are credited.

        They come with the config's own shaping applied.
        """
        return rewards

    # Training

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
        settings = reset_num_timesteps, tb_log_name, progress_bar, use_masking
        with self._training(total_timesteps, callback, log_interval, *settings) as total:
            iteration = 0
            while self.num_timesteps < total and not self.stop_requested:
                record_logs(self.logger, self.iterate(self.num_timesteps / total)[1])
                iteration += 1
                if log_interval and iteration % log_interval == 0:
                    self.dump_logs(iteration)
        return self

    def iterate(self, progress: float) -> tuple[int, dict[str, float]]:
        """As for `Algorithm`: one rollout and one update."""
        if self._in_progress is None:
            with self._training(self.config.total_steps):
                return self.iterate(progress)
        self._current_progress_remaining = 1 - progress
        self._tell_evaluation()
        decisions, logs = self.learner.iterate(progress)
        if self._latest_evaluation and (episodes := self.ep_info_buffer):  # as `dump_logs` would
            for key, name in (("r", "ep_rew_mean"), ("l", "ep_len_mean")):
                self.logger.record(f"rollout/{name}", np.mean([each[key] for each in episodes]))
        return decisions, logs

    @contextmanager
    def _in_run(
        self, logger: Logger, callbacks: list[Any], evaluation: Callable[[], dict[str, float]]
    ) -> Iterator[None]:
        """What `learn` does around its loop, for the loop of `train`."""
        self.set_logger(logger)
        self._latest_evaluation = evaluation
        try:
            with self._training(self.config.total_steps - self.num_timesteps, callbacks):
                yield
        finally:
            self._latest_evaluation = None

    @contextmanager
    def _training(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int | None = None,
        reset_num_timesteps: bool = False,
        tb_log_name: str = "SelfPlayPPO",
        progress_bar: bool = False,
        use_masking: bool = True,
    ) -> Iterator[int]:
        """Starts and ends the callbacks. Gives the step at which training is to end."""
        total_timesteps, hooks = self._setup_learn(
            total_timesteps, callback, reset_num_timesteps, tb_log_name, progress_bar
        )
        if len(self.policy.state_dict()) > len(self.learner.network.state_dict()):
            raise ValueError("keep modules of your own on the model, not on model.policy")
        is_logged = bool(log_interval and self.logger.output_formats)
        is_logged &= not self.learner.collector.is_mixed  # the log then has no episode statistics
        is_read = is_logged or (callback is not None and _reads_locals(callback))
        self._reports_steps = bool(self.group.all_reduce_max(is_read)[0])
        self.stop_requested = False
        self._user_state.note_start(self._users_attributes())
        evaluation = {"evaluation": self._latest_evaluation()} if self._latest_evaluation else {}
        hooks.on_training_start(locals() | evaluation, globals())
        self._user_state.note_start(self._users_attributes())  # a callback may have added some
        self._adopt_changes()
        self._known_weights = None  # what a callback does to the weights is part of the training
        self._in_progress = hooks, use_masking
        try:
            yield total_timesteps
            self._tell_evaluation()
        finally:
            self._in_progress = None
            self._note_weights()
        hooks.on_training_end()

    def _tell_evaluation(self) -> None:
        if self._latest_evaluation:
            self._in_progress[0].update_locals({"evaluation": self._latest_evaluation()})

    def collect_rollouts(
        self,
        env: Any,
        callback: BaseCallback,
        rollout_buffer: Any,
        n_rollout_steps: int,
        use_masking: bool = True,
    ) -> bool:
        """Make that many decisions in every game. Returns false if a callback stopped it."""
        own = self._games, self.learner.collector.buffer, self.config.ppo.n_envs
        if (env, rollout_buffer, self.n_envs) != own:
            raise ValueError(
                "self-play fills only the model's own env and rollout_buffer, whose games come "
                "from the config's game, env and ppo.n_envs"
            )
        if not use_masking:
            raise ValueError("self-play always masks; for unmasked play, use PPO on a DiceVecEnv")
        rollout_buffer.carry_over()
        callback.on_rollout_start()
        if self.stop_requested:
            return False
        if not self._reports_steps:
            env.miss_steps()
        is_shaped = getattr(self.shape_rewards, "__func__", None) is not SelfPlayPPO.shape_rewards
        shape = self._checked_rewards if is_shaped else None
        steps = self.learner.play(n_rollout_steps, self._progress, shape, self._reports_steps)
        for n_steps, (step, rewards) in enumerate(steps):
            if self._reports_steps:
                seen = env.report(step, rewards)
                self._update_info_buffer(seen["infos"], seen["dones"])
                callback.update_locals(
                    seen | {"env": env, "rollout_buffer": rollout_buffer, "n_steps": n_steps}
                )
            stop = not callback.on_step()
            if self.group.all_reduce_max(stop)[0] if self._reports_steps else stop:
                return False
        callback.on_rollout_end()
        return True

    def train(self) -> None:
        """One update, from the rows collected since the last."""
        self._adopt_changes()
        logs = Learner.update(self.learner, self._hyperparameters(), self._checked_loss)
        if self._known_weights is not None:
            self._note_weights()
        self._show_settings()
        record_logs(self.logger, logs)

    def set_logger(self, logger: Logger) -> None:
        """In a run of `train`, the logger's outputs are added to the run's own."""
        if self._latest_evaluation:
            self.logger.output_formats += logger.output_formats
        else:
            super().set_logger(logger)

    def record_results(self) -> None:
        """Log how the training games have ended since the last call."""
        record_logs(self.logger, self.learner.results())

    def set_random_seed(self, seed: int | None = None) -> None:
        """Decide anew the rolls and choices of training, and seed the global generators."""
        if seed is not None:
            self.seed = self.learner.seed = check_integer("seed", seed, 0)
            self.learner.collector.seed([self.seed, self.group.rank])
            set_random_seed(self.seed % 2**32, self.device.type == "cuda")

    def set_env(self, env: Any, force_reset: bool = True) -> NoReturn:
        raise ValueError(
            f"SelfPlayPPO takes no env: {REFUSED['env']}. Make a new model, and "
            "start_from this one's agent()"
        )

    # The weights

    def start_from(self, agent: LearnedAgent) -> None:
        """Take an agent's weights, and nothing else of its training.

        If the config leaves out `network` or `net_arch`, the model takes the agent's.
        """
        if (config := fitted_to(self.config, agent)) is not self.config:
            counts = self.num_timesteps, self._n_updates
            self._set_learner(config)
            self._setup_model()
            self.num_timesteps, self._n_updates = counts
        self.learner.start_from(agent)
        self._note_weights()

    def agent(self, name: str = "network", average: bool = True) -> LearnedAgent:
        """The agent to save and judge: the EMA of the weights, or else the last iterate."""
        self._adopt_changes()
        return self.learner.agent(name, average)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> Any:
        """As `agent()` plays. `policy.predict` asks the last iterate."""
        self._adopt_changes()
        return self._average.predict(observation, state, episode_start, deterministic, action_masks)

    def get_parameters(self) -> dict[str, Any]:
        """Under "policy", the weights that `predict` and `save` use."""
        self._adopt_changes()
        return super().get_parameters() | {"policy": self._average.state_dict()}

    def set_parameters(
        self, load_path_or_dict: Any, exact_match: bool = True, device: Any = "auto"
    ) -> None:
        """Give the learner and its EMAs the weights of `get_parameters`, a zip or a checkpoint."""
        source = load_path_or_dict
        if isinstance(source, dict):
            super().set_parameters(copy.deepcopy(source), exact_match, device)
            if "policy" in source:
                self.learner.reset_averages()
        elif (content := read_own_zip(source)) and _trains_alike(content["config"], self.config):
            with reading(source):
                self.learner.load_weights(content["model"])
        else:
            self.start_from(as_network(load_agent(source, self.game, allow_import=False)))
        self._note_weights()

    # Saving and loading

    def save(
        self, path: Any, exclude: Iterable[str] | None = None, include: Iterable[str] | None = None
    ) -> None:
        """Write `agent()` to a path or file object, as a zip for `load` and `MaskablePPO.load`."""
        if include:
            raise ValueError(
                "SelfPlayPPO pickles no attributes; it saves those of yours that it can unasked"
            )
        agent, exclude = self.agent(), list(exclude or ())
        state = self._settings_state() | {
            "attributes": [self._user_state.save(self._users_attributes(exclude))]
        }
        details = {
            "steps": self.num_timesteps,
            "config": self.config.model_dump(),
            "model": self.learner.weights_state() | state,
            "unsaved": [*state["schedules"], *["opponents"] * self._has_own_opponents],
        }
        file = zip_of(agent, exclude, num_timesteps=self.num_timesteps)
        write_own_zip(path, file, checkpoint_content(agent.checkpoint()) | details)

    @classmethod
    def load(
        cls,
        path: Any,
        env: Any = None,
        device: Any = "auto",
        custom_objects: dict[str, Any] | None = None,
        print_system_info: bool = False,
        force_reset: bool = True,
        **kwargs: Any,
    ) -> Self:
        """Go on from a zip that `save` wrote, with new games. It runs none of the zip's pickles."""
        if not force_reset:
            raise ValueError("a zip holds no games in progress; train(resume=True) goes on exactly")
        if print_system_info:
            get_system_info()
        if (content := read_own_zip(path)) is None:
            raise ValueError(
                f"{path} is missing, or not a zip that SelfPlayPPO saved. Open any other with "
                "MaskablePPO.load, or take its weights with set_parameters"
            )
        keywords = (custom_objects or {}) | kwargs
        with reading(path):
            config, state = stored_config(content["config"]), content["model"]
        warn_of_retired(content.get("retired", {}))
        if lost := [name for name in content["unsaved"] if name not in keywords]:
            warnings.warn(
                f"a zip cannot hold {' or '.join(lost)}; pass to load again", stacklevel=2
            )
        model = cls._without_start(config, env=env, device=device, **keywords)
        with reading(path):
            model.learner.load_weights(state)
            model.num_timesteps, model._n_updates = state["steps"], state["updates"]
            model._load_settings(state, skipped=keywords)
            try:
                model._restore_attributes(state)
            except ValueError as error:  # the weights are worth having without them
                warnings.warn(str(error), stacklevel=2)
        if keywords.get("seed") is None:
            model.learner.collector.seed([config.seed, model.group.rank, model.num_timesteps])
        return model

    def training_state(self) -> dict[str, Any]:
        """All that an identical continuation needs. Every process of a group must call this."""
        self._adopt_changes()
        attributes = self.group.all_gather(self._user_state.save(self._users_attributes()))
        return self.learner.state_dict() | self._settings_state() | {"attributes": attributes}

    def load_training_state(self, state: dict[str, Any]) -> None:
        """Go back to a `training_state` of a model with this config."""
        self.learner.optimizer = self.policy.optimizer
        self.learner.load_state_dict(state)
        if "overrides" in state:  # A run that has had no callback has only the learner's state.
            self._load_settings(state)
            self._restore_attributes(state)
        self._note_weights()
        self._games.miss_steps()

    def state_dict(self) -> dict[str, Any]:
        """As for `Algorithm`. It is the same as `training_state`."""
        return self.training_state()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """As for `Algorithm`. It is the same as `load_training_state`."""
        self.load_training_state(state)

    def _settings_state(self) -> dict[str, Any]:
        """The hyperparameters that were assigned. Of a function, only its name can be kept."""
        numbers = {
            name: np.asarray(value).item()
            for name, value in self._assigned.items()
            if not callable(value)
        }
        return {"overrides": numbers, "schedules": sorted(self._assigned.keys() - numbers.keys())}

    def _load_settings(self, state: dict[str, Any], skipped: Iterable[str] = ()) -> None:
        names = state["overrides"].keys() & set(PPO_KEYS) - set(skipped)
        self._assigned |= {name: state["overrides"][name] for name in names}
        self._show_settings()
        self._note_weights()

    def _restore_attributes(self, state: dict[str, Any]) -> None:
        by_rank = state["attributes"]
        restore(self, by_rank[self.group.rank % len(by_rank)], self._excluded_save_params())

    def _users_attributes(self, exclude: Iterable[str] = ()) -> dict[str, Any]:
        others = {*self._our_attributes, *self._excluded_save_params(), *exclude}
        return {name: value for name, value in vars(self).items() if name not in others}

    # Between Stable-Baselines3's attributes and the learner

    def _set_learner(self, config: Config) -> None:
        has_own_loss = type(self).loss is not SelfPlayPPO.loss
        self.learner = _ModelsLearner(config, self._opponents, keep_observations=has_own_loss)
        self.learner.model = self
        self.game, self.group = config.make_game(), self.learner.group
        self._games = TrainingGames(self.learner.collector)

    def _setup_model(self) -> None:
        self.env, self.n_envs = self._games, self.config.ppo.n_envs
        self.rollout_buffer = self.learner.collector.buffer  # type: ignore[assignment]
        self.policy, self._average = map(
            NetworkPolicy.of, (self.learner.network, self.learner.average)
        )
        self.policy.optimizer, self.policy_kwargs = (
            self.learner.optimizer,
            self.policy.policy_kwargs,
        )
        self.device = self.learner.device
        self._note_weights()

    def _setup_learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        reset_num_timesteps: bool = True,
        tb_log_name: str = "SelfPlayPPO",
        progress_bar: bool = False,
    ) -> tuple[int, BaseCallback]:
        """As the parent's, except that the games in progress go on."""
        check_fits_in_memory(self.config)
        self.start_time = time.time_ns()
        if self.ep_info_buffer is None or reset_num_timesteps:
            self.ep_info_buffer = deque(maxlen=self._stats_window_size)
            self.ep_success_buffer = deque(maxlen=self._stats_window_size)
        if reset_num_timesteps:
            self.num_timesteps = 0
        self._num_timesteps_at_start = self.num_timesteps
        self._total_timesteps = self.num_timesteps + total_timesteps
        self._show_settings()
        if not self._custom_logger:
            self._logger = configure_logger(
                self.verbose, self.tensorboard_log, tb_log_name, reset_num_timesteps
            )
        return self._total_timesteps, self._init_callback(callback, progress_bar)

    @property
    def _progress(self) -> float:
        return 1 - self._current_progress_remaining

    def _learning_rate_at(self, progress_remaining: float) -> float:
        usual = annealed(self.config.ppo, 1 - progress_remaining).learning_rate
        return FloatSchedule(self._assigned.get("learning_rate", usual))(progress_remaining)

    def _hyperparameters(self) -> PPO:
        remaining = self._current_progress_remaining
        assigned = self._assigned | {"learning_rate": self.lr_schedule}
        now = {name: each(remaining) if callable(each) else each for name, each in assigned.items()}
        return annealed(self.config.ppo, self._progress).model_copy(update=now)

    def _show_settings(self) -> None:
        """Loggers such as W&B's read a model's settings from `vars`, which lacks properties."""
        names = (*PPO_KEYS, "num_timesteps", "_n_updates")
        vars(self).update({name: getattr(self, name) for name in names})

    def _note_weights(self) -> None:
        weights = self.learner.network.parameters()
        self._known_weights = [each.detach().clone() for each in weights]

    def _adopt_changes(self) -> None:
        """Take up an optimiser or weights that the user has given `policy` outside `learn`."""
        self.learner.optimizer = self.policy.optimizer
        known, weights = self._known_weights, self.learner.network.parameters()
        if known is not None and not all(map(torch.equal, known, weights)):
            self.learner.reset_averages()
            self._note_weights()

    def _checked_loss(self, batch: Minibatch) -> Tensor:
        loss = self.loss(batch)
        if not (isinstance(loss, Tensor) and loss.numel() == 1 and loss.requires_grad):
            raise ValueError("loss must return one number, as a tensor with a gradient")
        return loss

    def _checked_rewards(self, rewards: Floats, step: Step) -> Floats:
        result: Any = self.shape_rewards(rewards, step)
        shaped = np.asarray(rewards if result is None else result, np.float32)
        if shaped.shape != rewards.shape or not np.isfinite(shaped).all():
            raise ValueError(
                f"shape_rewards must return finite numbers in shape {rewards.shape}, "
                f"[games, players]; it gave {shaped.shape}"
            )
        return shaped


for _name in PPO_KEYS:
    setattr(SelfPlayPPO, _name, _hyperparameter(_name))


def _reads_locals(callback: Any) -> bool:
    """A callback that does not can say so with `reads_locals = False`, which saves time."""
    inner = callback.callbacks if isinstance(callback, CallbackList) else callback
    if isinstance(inner, list):
        return any(map(_reads_locals, inner))
    return bool(getattr(callback, "reads_locals", True))


def _trains_alike(stored: dict[str, Any], config: Config) -> bool:
    """True if the architecture, the critic and the optimiser match."""
    keys: Any = {
        "game": True,
        "env": True,
        "selfplay": {"central_critic"},
        "ppo": {"network", "net_arch", "network_kwargs", "share_weights", "optimizer"},
    }
    return Config.model_validate(stored).model_dump(include=keys) == config.model_dump(include=keys)
