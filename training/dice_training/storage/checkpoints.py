"""Checkpoints: a network, the game that it plays and, for resuming, the state of its training."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dice_envs.game import Game
from dice_envs.runtime.arrays import Floats
from dice_training.storage.archive import describe_game, described_game, write_archive

Layers = list[tuple[Floats, Floats]]  # each layer's weight [out, in] and bias [out]


class Checkpoint(NamedTuple):
    game: Game
    network: str  # as `ppo.network` names it
    actor: Layers
    critic: Layers | None


def save_checkpoint(
    path: Path, checkpoint: Checkpoint, details: Mapping[str, Any], dtype: Any = np.float32
) -> None:
    """`details` holds `steps` and `config`, and may hold `training`."""
    weights = {
        name: layers and [(weight.astype(dtype), bias.astype(dtype)) for weight, bias in layers]
        for name, layers in (("actor", checkpoint.actor), ("critic", checkpoint.critic))
    }
    description = {"game": describe_game(checkpoint.game), "network": checkpoint.network}
    write_archive(path, "checkpoint", {**description, **weights, **details})


def parse_checkpoint(content: Mapping[str, Any]) -> Checkpoint:
    network = content["network"] if content["version"] > 1 else "plain"
    return Checkpoint(described_game(content["game"]), network, content["actor"], content["critic"])
