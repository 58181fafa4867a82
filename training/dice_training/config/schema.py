"""What a config may say, and the defaults. docs/config.md explains every key."""

from typing import Annotated, Any, Literal

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue

from dice_envs.game import Game
from dice_envs.registry import stored_game_type
from dice_envs.runtime.checks import check_choice
from dice_envs.runtime.imports import is_import_spec
from dice_training.games.networks import NETWORKS
from dice_training.games.record import NEWEST_VERSION
from dice_training.migrations import current_section_pickle
from dice_training.networks.kinds import Architecture

Count = Annotated[int, Field(ge=1, le=10**15)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]


def _network(name: str) -> str:
    return (
        name
        if is_import_spec(name)
        else check_choice("it, unless my_module:MyNetwork,", name, NETWORKS)
    )


def _algorithm(name: str) -> str:
    if not is_import_spec(name):
        raise ValueError(f"name a class as my_module:MyAlgorithm, not {name!r}")
    return name


NetworkName = Annotated[str, AfterValidator(_network)]
AlgorithmName = Annotated[str, AfterValidator(_algorithm)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

    def __setstate__(self, state: dict[Any, Any]) -> None:
        super().__setstate__(current_section_pickle(type(self), state))


class PPO(Section):
    optimizer: Literal["adam", "soap"] = "soap"
    learning_rate: Positive = 0.015  # defaults.py fits this to the other keys
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.5
    final_lr_fraction: Share = 0.02
    ent_coef: Weight = 0.05
    barrier_coef: Weight = 0.0
    final_ent_fraction: Share = 0.3
    n_envs: Count = 1024
    n_steps: Count = 16
    batch_size: Annotated[int, Field(ge=2, le=10**15)] = 8192  # and this
    n_epochs: Count = 1
    gamma: Share = 1.0
    gae_lambda: Share = 0.8
    clip_range: Positive = 0.2
    clip_range_vf: Positive | None = None
    target_kl: Positive | None = None
    vf_coef: Weight = 0.5
    max_grad_norm: Positive = 1.0
    normalize_advantage: bool = True
    network: NetworkName = "plain"
    network_kwargs: dict[str, JsonValue] = {}
    net_arch: Annotated[list[Count], Field(min_length=1, max_length=16)] = [64, 64]
    share_weights: bool = True
    kernels: bool = True


class Variant(Section):
    env: dict[str, Any] = {}  # over the config's own
    weight: Positive = 1.0
    population: Share | None = None
    teacher_weight: Weight | None = None  # None: its weight


class SelfPlay(Section):
    by_round: bool = False
    shaping: Weight = 0.0
    shaping_part: Annotated[float, Field(gt=0, le=1)] | None = 1.0  # None: it never fades
    uneven_starts: Share = 0.0
    max_idle_turns: Annotated[int, Field(ge=1, le=10**9)] | None = None
    variants: Annotated[list[Variant], Field(max_length=1000)] = []
    central_critic: bool = True
    waiting_values: bool = False
    magnet_coef: Weight = 0.0
    magnet_rate: Share = 0.03
    averaging_rate: Annotated[float, Field(gt=0, le=1)] = 0.1
    pool_share: Share = 0.0
    pool_size: Annotated[int, Field(ge=1, le=1000)] = 8
    snapshot_every: Count = 500_000
    population: Share = 0.0
    mixed_seats: Share = 0.3
    bots: dict[str, Share] = {}
    partners: dict[str, Share] = {}
    teacher: str | None = None
    teacher_coef: Positive = 1.0
    cloning_steps: Count | None = None
    pretrained_version: Annotated[int, Field(ge=0, le=NEWEST_VERSION)] = NEWEST_VERSION


class Evaluation(Section):
    every: Count | None = None  # a tenth of the run
    games: Annotated[int, Field(ge=1, le=10**7)] = 1000
    against: list[str] = []
    exploitability: bool = False
    exploitability_seconds: Positive = 10.0
    best_by: Literal["win_rate", "exploitability"] = "win_rate"


class Config(Section):
    """A resolved, frozen config, from `load_config` or `make_config`. docs/config.md explains
    every key.
    """

    game: str
    env: dict[str, Any] = {}
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    total_steps: Count = 5_000_000
    time_limit: Positive | None = None
    checkpoint_every: Positive = 30.0
    algorithm: AlgorithmName | None = None
    algorithm_kwargs: dict[str, JsonValue] = {}
    init_from: str | None = None
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    threads: Annotated[int, Field(ge=1, le=1024)] = 1
    processes: Annotated[int, Field(ge=1, le=1024)] | Literal["auto"] = "auto"
    ppo: PPO = PPO()
    selfplay: SelfPlay = SelfPlay()
    evaluation: Evaluation = Evaluation()
    # The keys that the user left out, with their values, by section. "" is the top level.
    _defaults: dict[str, dict[str, Any]] = {}
    _retired: dict[str, Any] = {}  # what a stored config has lost, as `current_config` gives it

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Config) and vars(self) == vars(other)

    def architecture(self) -> Architecture:
        ppo, central = self.ppo, self.selfplay.central_critic
        return Architecture(
            self.make_game(),
            ppo.network,
            ppo.net_arch,
            ppo.network_kwargs,
            central,
            ppo.share_weights,
        )

    def make_game(self) -> Game:
        """The game, under the options in `env`."""
        return stored_game_type(self.game)(**self.env)

    def variant_configs(self) -> list["Config"]:
        """A config for each of `selfplay.variants`, or else this one alone."""
        configs = []
        for variant in self.selfplay.variants:
            population = variant.model_dump(include={"population"}, exclude_none=True)
            selfplay = self.selfplay.model_copy(update=population | {"variants": []})
            changes = {"env": self.env | variant.env, "selfplay": selfplay}
            configs.append(self.model_copy(update=changes))
        return configs or [self]

    def to_yaml(self) -> str:
        """Every key and value, as a file that reads back the same."""
        return yaml.safe_dump(self.model_dump(), sort_keys=False, allow_unicode=True)
