"""The kinds of network, by the name that configs and checkpoints give them."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from dice_envs.game import Game
from dice_training.networks.agent import LearnedAgent
from dice_training.networks.by_face.agent import FaceAgent
from dice_training.networks.by_face.encoder import FaceEncoder
from dice_training.networks.encoder import Encoder
from dice_training.networks.plain.agent import NetworkAgent
from dice_training.storage.checkpoints import Checkpoint


@dataclass(frozen=True)
class NetworkKind:
    encoder: Callable[[Game], Encoder]  # raises ValueError for a game that it cannot play
    agent: Callable[..., LearnedAgent]
    policy: str  # the torch form, by name: only training pays for importing torch
    fine_tuning: Mapping[str, Any]  # the `ppo` settings that train an exploiter from such an agent

    def policy_type(self) -> Any:
        return pkgutil.resolve_name(f"dice_training.networks.{self.policy}")


NETWORKS = {
    "plain": NetworkKind(
        Encoder, NetworkAgent, "plain.policy:SeatPolicy", {"learning_rate": 5e-4, "ent_coef": 0.01}
    ),
    "by_face": NetworkKind(
        FaceEncoder,
        FaceAgent,
        "by_face.policy:FacePolicy",
        {"optimizer": "soap", "learning_rate": 3e-3, "ent_coef": 0.03},
    ),
}


def checkpoint_agent(checkpoint: Checkpoint, name: str) -> LearnedAgent:
    game, network, actor, critic = checkpoint
    return NETWORKS[network].agent(game, actor, critic, name)
