"""Checkpoints: a network, the game that it plays and, for resuming, the state of its training."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dice_envs.game import Game
from dice_envs.runtime.arrays import Floats
from dice_envs.runtime.imports import is_import_spec
from dice_training.storage.archive import describe_game, described_game, write_archive

Layers = list[tuple[Floats, Floats]]  # each layer's weight [out, in] and bias [out]


class Checkpoint(NamedTuple):
    game: Game
    network: str  # as `ppo.network` names it
    actor: Any  # its layers, or the state dict of a user's module
    critic: Layers | None
    arguments: Mapping[str, Any] = {}  # with which a user's module is made


def checkpoint_content(checkpoint: Checkpoint, dtype: Any = np.float32) -> dict[str, Any]:
    description = {"game": describe_game(checkpoint.game), "network": checkpoint.network}
    if is_import_spec(checkpoint.network):
        module = {"arguments": checkpoint.arguments, "actor": checkpoint.actor, "critic": None}
        return description | module
    weights = {
        name: layers and [(weight.astype(dtype), bias.astype(dtype)) for weight, bias in layers]
        for name, layers in (("actor", checkpoint.actor), ("critic", checkpoint.critic))
    }
    return description | weights


def save_checkpoint(
    path: Path, checkpoint: Checkpoint, details: Mapping[str, Any], dtype: Any = np.float32
) -> None:
    """`details` holds `steps` and `config`, and may hold `training`."""
    write_archive(path, "checkpoint", {**checkpoint_content(checkpoint, dtype), **details})


def parse_checkpoint(content: Mapping[str, Any]) -> Checkpoint:
    game, arguments = described_game(content["game"]), content.get("arguments", {})
    return Checkpoint(game, content["network"], content["actor"], content["critic"], arguments)
