"""Checkpoints: a network, the game that it plays and, for resuming, the state of its training."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dice_training.archive import describe_game, described_game, write_archive
from dice_training.network import NetworkAgent


def save_checkpoint(
    path: Path, agent: NetworkAgent, details: Mapping[str, Any], dtype: Any = np.float32
) -> None:
    """`details` holds `steps` and `config`, and may hold `training`."""
    networks = {"actor": agent.actor, "critic": agent.critic}
    weights = {
        name: network and [[array.astype(dtype) for array in layer] for layer in network.layers]
        for name, network in networks.items()
    }
    write_archive(path, "checkpoint", {"game": describe_game(agent.game), **weights, **details})


def checkpoint_agent(content: Mapping[str, Any], name: str) -> NetworkAgent:
    return NetworkAgent(described_game(content["game"]), content["actor"], content["critic"], name)
