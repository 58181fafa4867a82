"""The parts of `SelfPlayPPO` that do not learn: its set-up, state and inherited contract."""

import copy
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn, Self

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import get_system_info, set_random_seed

from dice_envs.agents import Agent
from dice_envs.game import make_bot
from dice_envs.runtime.checks import check_integer
from dice_training.agents.loading import load_agent
from dice_training.config.limits import check_processes
from dice_training.config.loading import stored_config, with_defaults
from dice_training.config.schema import PPO, Config, as_trained
from dice_training.export.sb3_zip import zip_of
from dice_training.networks.agent import LearnedAgent, as_network
from dice_training.networks.hardware import pick_device, pick_dtype
from dice_training.networks.passes import Passes
from dice_training.networks.policy import SeatPolicy, new_policy, to_arrays, to_tensors
from dice_training.networks.registry import checkpoint_agent
from dice_training.networks.soap import Soap
from dice_training.selfplay.collector import Collector
from dice_training.selfplay.distributed import ProcessGroup
from dice_training.selfplay.episodes import TrainingGames
from dice_training.selfplay.keywords import PASSED_ON, PPO_KEYS, REFUSED, with_keywords
from dice_training.selfplay.partners import load_partners, load_start
from dice_training.storage.archive import reading
from dice_training.storage.checkpoints import checkpoint_content
from dice_training.storage.zips import read_own_zip, write_own_zip

Opponents = Sequence[tuple[Agent, float]]


class Constant(float):
    """A number that is also a schedule, as `MaskablePPO.clip_range` is."""

    def __call__(self, progress_left: float) -> float:
        return float(self)


class SelfPlayModel(MaskablePPO):
    """`policy` is the learner. `average`, an EMA of it, is what plays and is saved."""

    policy: SeatPolicy
    env: TrainingGames
    batch_size: int  # this process's part
    clip_range: Any
    clip_range_vf: Any

    def __init__(
        self,
        config: Config,
        opponents: Opponents = (),
        *,
        partners: Opponents | None = None,
        **keywords: Any,
    ) -> None:
        if not isinstance(config, Config):
            raise ValueError(
                f"SelfPlayPPO takes a config from make_config or load_config, not {config!r}; "
                "it has the game and the network"
            )
        config, fixed = with_keywords(config, keywords)
        config, start = load_start(config)
        self.config, self.game, self.group = config, config.make_game(), ProcessGroup()
        ppo, rank, size = config.ppo, self.group.rank, self.group.size
        check_processes(config, size)
        self._random = np.random.default_rng([config.seed, rank])
        bots = [(make_bot(name, self.game), share) for name, share in config.selfplay.bots.items()]
        rivals = [*bots, *(load_partners(config) if partners is None else partners), *opponents]
        self.collector = Collector(
            config, ppo.n_envs // size, rivals, self._random, self._reads_observations()
        )
        self._has_own_opponents = bool(opponents)
        super().__init__(
            SeatPolicy,
            TrainingGames(self.collector),
            learning_rate=self._scheduled_rate,
            batch_size=ppo.batch_size // size,
            seed=config.seed,
            device=pick_device(config.device),
            _init_setup_model=False,
            **ppo.model_dump(include=set(PPO_KEYS) - {"learning_rate", "batch_size"}),
            **{key: keywords[key] for key in PASSED_ON if key in keywords},
        )
        self.n_envs = ppo.n_envs
        self.stop_requested = False  # set this to make `learn` return after the next update
        self.rollout_buffer = self.collector.buffer  # type: ignore[assignment]
        self._setup_model()
        if start:
            self.start_from(start)
        self._overrides: dict[str, Any] = {}  # the settings that were assigned from here on
        for name, value in fixed.items():
            setattr(self, name, value)
        if keywords.get("seed") is not None:
            set_random_seed(config.seed % 2**32)  # as the parent does, for `predict`'s draws

    @classmethod
    def _awaiting_weights(cls, config: Config, **keywords: Any) -> Self:
        """For a caller that has the weights: the file that `init_from` names may be gone."""
        model = cls(config.model_copy(update={"init_from": None}), **keywords)
        model.config = model.config.model_copy(update={"init_from": config.init_from})
        return model

    def __setattr__(self, name: str, value: Any) -> None:
        """A setting that a callback assigns takes effect, and its decay stops."""
        if name.startswith("clip_range") and value is not None and not callable(value):
            value = Constant(value)
        is_set_up = "_overrides" in vars(self)
        if is_set_up and name in ("n_envs", "env", "rollout_buffer"):
            raise AttributeError(f"{name} cannot change; {REFUSED['env']}, and ppo.n_envs")
        super().__setattr__(name, value)
        if is_set_up and name in PPO_KEYS:
            self._overrides[name] = value
            if name == "learning_rate":
                self._setup_lr_schedule()

    def start_from(self, agent: LearnedAgent) -> None:
        """Take an agent's weights, and nothing else of its training.

        If the config names no `net_arch`, the model takes the agent's.
        """
        if agent.widths and (agent.kind, agent.activation) == (self.config.ppo.network, "relu"):
            config = with_defaults(self.config, ppo={"net_arch": agent.widths})
            if config.ppo.net_arch != self.config.ppo.net_arch:
                self.config = config
                self._setup_model()
        agent.check_shape(self.config.ppo.net_arch, self.config.ppo.network)
        self.policy.start_from(agent.actor_layers, agent.critic_layers)
        self._reset_emas()

    def agent(self, name: str = "network", average: bool = True) -> LearnedAgent:
        """The agent to save and judge: the EMA of the weights, or else the last iterate."""
        return checkpoint_agent((self.average if average else self.policy).checkpoint(), name)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> Any:
        """As `agent()` plays. `policy.predict` asks the last iterate."""
        return self.average.predict(observation, state, episode_start, deterministic, action_masks)

    def get_parameters(self) -> dict[str, Any]:
        """Under "policy", the weights that `predict` and `save` use."""
        return super().get_parameters() | {"policy": self.average.state_dict()}

    def set_parameters(
        self, load_path_or_dict: Any, exact_match: bool = True, device: Any = "auto"
    ) -> None:
        """Give the learner and its EMAs the weights of `get_parameters`, a zip or a checkpoint."""
        if isinstance(load_path_or_dict, dict):
            super().set_parameters(copy.deepcopy(load_path_or_dict), exact_match, device)
            if "policy" in load_path_or_dict:
                self._reset_emas()
            return
        content = read_own_zip(load_path_or_dict)
        if content and _same_network(content["config"], self.config):
            with reading(load_path_or_dict):
                self._load_weights(content["model"])
        else:
            self.start_from(
                as_network(load_agent(load_path_or_dict, self.game, allow_import=False))
            )

    def save(
        self, path: Any, exclude: Iterable[str] | None = None, include: Iterable[str] | None = None
    ) -> None:
        """Write `agent()` to a path or file object, as a zip for `load` and `MaskablePPO.load`."""
        if include:
            raise ValueError(
                "SelfPlayPPO pickles no attributes; store those of yours beside the zip"
            )
        agent = self.agent()
        file = zip_of(agent, exclude, num_timesteps=self.num_timesteps)
        unsaved = [name for name, value in self._overrides.items() if not _is_plain(value)]
        details = {
            "steps": self.num_timesteps,
            "config": self.config.model_dump(),
            "model": self._weights_state(),
            "unsaved": unsaved + ["opponents"] * self._has_own_opponents,
        }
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
        if lost := [name for name in content["unsaved"] if name not in keywords]:
            warnings.warn(
                f"a zip cannot hold {' or '.join(lost)}; pass to load again", stacklevel=2
            )
        model = cls._awaiting_weights(config, env=env, device=device, **keywords)
        with reading(path):
            model._load_weights(state)
            model._load_progress(state, skipped=keywords)
        if keywords.get("seed") is None:
            model.collector.seed([config.seed, model.group.rank, model.num_timesteps])
        return model

    def set_env(self, env: Any, force_reset: bool = True) -> NoReturn:
        raise ValueError(
            f"SelfPlayPPO takes no env: {REFUSED['env']}. Make a new model, and "
            "start_from this one's agent()"
        )

    def set_random_seed(self, seed: int | None = None) -> None:
        """Decide anew the rolls and choices of training, and seed the global generators."""
        if seed is not None:
            self.seed = check_integer("seed", seed, 0)
            self.collector.seed([self.seed, self.group.rank])
            set_random_seed(self.seed % 2**32, self.device.type == "cuda")

    def training_state(self) -> dict[str, Any]:
        """All that an identical continuation needs. Every process of a group must call this."""
        return self._weights_state() | {"collectors": self.group.gather(self.collector.state())}

    def load_training_state(self, state: dict[str, Any]) -> None:
        """Go back to a `training_state` of a model with this config."""
        self._load_weights(state)
        self._load_progress(state)
        if len(state["collectors"]) == self.group.size:
            self.collector.load_state(state["collectors"][self.group.rank])
        else:
            self.collector.seed([self.config.seed, self.group.rank, self.num_timesteps])
            self.collector.opponents.load_pool(state["collectors"][0]["opponents"])
            if self.group.rank == 0:
                warnings.warn(
                    f"this run was trained by {len(state['collectors'])} process(es), and goes on "
                    f"in {self.group.size}, with new games. It will not end with the weights of an "
                    "unbroken run",
                    stacklevel=2,
                )
        self.env.miss_steps()

    def _reads_observations(self) -> bool:
        raise NotImplementedError

    def _scheduled_rate(self, progress_left: float) -> float:
        ppo = self.config.ppo
        return decayed(ppo.learning_rate, ppo.final_lr_fraction, progress_left)

    def _setup_model(self) -> None:
        self._setup_lr_schedule()
        self.policy = policy_for(self.config).to(self.device)
        self.policy_class, self.policy_kwargs = type(self.policy), self.policy.settings
        kernels = self.config.ppo.kernels and self.device.type == "cpu"
        # Our kernels outrun bfloat16, and only the user knows whether their module can take it.
        suits_float32 = self.policy.is_joint or (kernels and self.policy.has_kernels)
        is_automatic = self.config.precision == "auto" and suits_float32
        self.dtype = pick_dtype("float32" if is_automatic else self.config.precision, self.device)
        self.passes = Passes(self.dtype, kernels)
        trained = [weight for weight in self.policy.parameters() if weight.requires_grad]
        self.policy.optimizer = optimizer_for(self.config.ppo, trained)
        if isinstance(self.policy.optimizer, Soap):
            self.policy.optimizer.share = self.group.broadcast
        self._reset_emas()

    def _reset_emas(self) -> None:
        """The magnet and the saved agent are EMAs of the policy's weights, each at its own rate."""
        self.magnet = copy.deepcopy(self.policy).requires_grad_(False).eval()
        self.average = copy.deepcopy(self.magnet)

    def _networks(self) -> dict[str, SeatPolicy]:
        return {"policy": self.policy, "magnet": self.magnet, "average": self.average}

    def _weights_state(self) -> dict[str, Any]:
        moments = self.policy.optimizer.state_dict()["state"]
        return {
            "steps": self.num_timesteps,
            "updates": self._n_updates,
            "overrides": {
                name: value for name, value in self._overrides.items() if _is_plain(value)
            },
            "weights": {
                name: to_arrays(net.state_dict()) for name, net in self._networks().items()
            },
            "optimizer": {str(index): to_arrays(state) for index, state in moments.items()},
        }

    def _load_weights(self, state: dict[str, Any]) -> None:
        for name, network in self._networks().items():
            try:
                network.load_state_dict(to_tensors(state["weights"][name]))
            except RuntimeError as error:
                raise ValueError(f"its weights do not fit this network ({error})") from error
        moments = {int(index): to_tensors(arrays) for index, arrays in state["optimizer"].items()}
        optimizer = self.policy.optimizer
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})

    def _load_progress(self, state: dict[str, Any], skipped: Iterable[str] = ()) -> None:
        self.num_timesteps, self._n_updates = state["steps"], state["updates"]
        for name, value in state.get("overrides", {}).items():
            if name in PPO_KEYS and name not in skipped:
                setattr(self, name, value)


def optimizer_for(ppo: PPO, weights: list[Any]) -> torch.optim.Optimizer:
    if ppo.optimizer == "soap":
        return Soap(weights, ppo.learning_rate, ppo.momentum)
    return torch.optim.Adam(weights, ppo.learning_rate, (ppo.momentum, 0.99), 1e-5, fused=True)


def policy_for(config: Config) -> SeatPolicy:
    settings = config.ppo.model_dump(include={"net_arch", "network_kwargs", "share_weights"})
    central = config.selfplay.central_critic
    return new_policy(
        config.make_game(), config.ppo.network, config.seed, central_critic=central, **settings
    )


def decayed(start: float, final_fraction: float, progress_left: float) -> float:
    return start * (final_fraction + (1 - final_fraction) * progress_left)


def _is_plain(value: Any) -> bool:
    return value is None or isinstance(value, int | float)


def _same_network(stored: dict[str, Any], config: Config) -> bool:
    """Down to the parts that only training has."""
    old = as_trained(stored)
    keys = {
        "game": True,
        "env": True,
        "selfplay": {"central_critic"},
        "ppo": {"network", "net_arch", "network_kwargs", "share_weights", "optimizer"},
    }
    return old.model_dump(include=keys) == config.model_dump(include=keys)  # type: ignore[arg-type]
