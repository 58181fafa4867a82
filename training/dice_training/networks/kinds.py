"""What a kind of network consists of, and the two kinds that can play any game."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dice_envs.game import Game
from dice_training.networks.encoder import Encoder


class Architecture(NamedTuple):
    """All that decides the shape of a network. The names are those of the config's keys."""

    game: Game
    network: str
    net_arch: list[int]
    network_kwargs: Mapping[str, Any] = {}
    central_critic: bool = True
    share_weights: bool = True


@dataclass(frozen=True)
class NetworkKind:
    """Its classes are given by name, so that only those who need torch pay for importing it."""

    encoder: Callable[[Game], Encoder]  # raises ValueError for a game that it cannot play
    agent: str  # a `LearnedAgent`
    module: str  # an `ActorCritic`
    # The `ppo` settings that train an exploiter from a copy of such an agent.
    fine_tuning: Mapping[str, Any] = field(default_factory=dict)

    def agent_type(self) -> Any:
        return pkgutil.resolve_name(f"dice_training.{self.agent}")

    def module_type(self) -> Any:
        return pkgutil.resolve_name(f"dice_training.{self.module}")


FINE_TUNING = {"momentum": 0.9, "batch_size": 2048, "gae_lambda": 0.8}
PLAIN = NetworkKind(
    Encoder,
    "networks.plain.agent:NetworkAgent",
    "networks.plain.network:PlainNetwork",
    {"optimizer": "adam", "learning_rate": 5e-4, "ent_coef": 0.01, **FINE_TUNING},
)
OWN = NetworkKind(Encoder, "networks.own.agent:ModuleAgent", "networks.own.module:OwnNetwork")
