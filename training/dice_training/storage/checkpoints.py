"""Checkpoints: a network, the game that it plays and, for resuming, the state of its training."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dice_training.networks.agent import LearnedAgent
from dice_training.networks.registry import AGENTS
from dice_training.storage.archive import describe_game, described_game, write_archive


def save_checkpoint(
    path: Path, agent: LearnedAgent, details: Mapping[str, Any], dtype: Any = np.float32
) -> None:
    """`details` holds `steps` and `config`, and may hold `training`."""
    networks = {"actor": agent.actor_layers, "critic": agent.critic_layers}
    weights = {
        name: layers and [(weight.astype(dtype), bias.astype(dtype)) for weight, bias in layers]
        for name, layers in networks.items()
    }
    description = {"game": describe_game(agent.game), "network": agent.kind}
    write_archive(path, "checkpoint", {**description, **weights, **details})


def checkpoint_agent(content: Mapping[str, Any], name: str) -> LearnedAgent:
    kind = content["network"] if content["version"] > 1 else "plain"
    return AGENTS[kind](described_game(content["game"]), content["actor"], content["critic"], name)
