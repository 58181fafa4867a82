"""Checkpoints: a network, the game that it plays and, for resuming, the state of its training."""

import io
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dice_envs.game import Game
from dice_envs.runtime.arrays import Floats
from dice_envs.runtime.imports import is_import_spec
from dice_training.storage.archive import (
    archive_bytes,
    describe_game,
    described_game,
    parse_archive,
    write_archive,
)
from dice_training.storage.files import write_atomically

Layers = list[tuple[Floats, Floats]]  # each layer's weight [out, in] and bias [out]
# A zip of `SelfPlayPPO.save` is Stable-Baselines3's own, with a checkpoint under this name.
MEMBER = "dice_envs.safetensors"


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


def write_own_zip(target: Any, stock: io.BytesIO, content: Mapping[str, Any]) -> None:
    """`target` is a path, to which ".zip" is added if it has no suffix, or a file object."""
    with zipfile.ZipFile(stock, "a") as archive:
        archive.writestr(MEMBER, archive_bytes("checkpoint", content))
    if isinstance(target, str | os.PathLike):
        write_atomically(Path(target if Path(target).suffix else f"{target}.zip"), stock.getvalue())
    else:
        target.write(stock.getvalue())


def read_own_zip(source: Any) -> dict[str, Any] | None:
    """The checkpoint's content. None for any other file, or a folder."""
    if isinstance(source, str | os.PathLike) and not os.path.exists(source):
        source = f"{source}.zip"
    if not zipfile.is_zipfile(source):
        return None
    try:
        with zipfile.ZipFile(source) as archive:
            stored = archive.read(MEMBER) if MEMBER in archive.namelist() else None
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{source} is damaged ({error}); copy it again") from error
    return None if stored is None else parse_archive(stored, source, "checkpoint")
