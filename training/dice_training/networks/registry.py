"""The kinds of network, by the name that configs and checkpoints give them."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from dice_envs.game import Game
from dice_envs.runtime.imports import is_import_spec
from dice_training.networks.agent import LearnedAgent
from dice_training.networks.by_face.encoder import FaceEncoder
from dice_training.networks.encoder import Encoder
from dice_training.storage.checkpoints import Checkpoint


@dataclass(frozen=True)
class NetworkKind:
    """Its classes are given by name, so that only those who need torch pay for importing it."""

    encoder: Callable[[Game], Encoder]  # raises ValueError for a game that it cannot play
    agent: str
    policy: str
    fine_tuning: Mapping[str, Any]  # the `ppo` settings that train an exploiter from such an agent

    def agent_type(self) -> Any:
        return pkgutil.resolve_name(f"dice_training.networks.{self.agent}")

    def policy_type(self) -> Any:
        return pkgutil.resolve_name(f"dice_training.networks.{self.policy}")


_CAREFUL = {"momentum": 0.9, "batch_size": 2048, "gae_lambda": 0.8}
NETWORKS = {
    "plain": NetworkKind(
        Encoder,
        "plain.agent:NetworkAgent",
        "plain.policy:PlainPolicy",
        {"optimizer": "adam", "learning_rate": 5e-4, "ent_coef": 0.01, **_CAREFUL},
    ),
    "by_face": NetworkKind(
        FaceEncoder,
        "by_face.agent:FaceAgent",
        "by_face.policy:FacePolicy",
        {"optimizer": "soap", "learning_rate": 3e-3, "ent_coef": 0.03, **_CAREFUL},
    ),
}
_OWN = NetworkKind(Encoder, "own.agent:ModuleAgent", "own.policy:ModulePolicy", {})


def kind_of(network: str) -> NetworkKind:
    """For one of `NETWORKS`, or a user's "module:Class"."""
    return _OWN if is_import_spec(network) else NETWORKS[network]


def checkpoint_agent(checkpoint: Checkpoint, name: str = "network") -> LearnedAgent:
    agent: LearnedAgent = kind_of(checkpoint.network).agent_type().from_checkpoint(checkpoint, name)
    return agent
