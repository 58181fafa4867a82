"""What a result came from: the package, the game, and just which agents played."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from dice_envs.agents import name_of
from dice_envs.game import Game
from dice_training.agents.loading import find_file
from dice_training.games.record import NEWEST_VERSION
from dice_training.games.registry import record_of
from dice_training.storage.archive import foreign_format, parse_archive


def provenance(game: Game, origins: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """`origins` come from `origin_of`."""
    versions = {"package": "dice-envs", "version": version("dice-envs")}
    return versions | {"game": game.name, "game_version": game.version, "agents": list(origins)}


def origin_of(spec: Any, game: Game) -> dict[str, Any]:
    """An agent's resolved name. For a file, also its hash, and its step if it is a checkpoint.

    Call this as the agent is loaded, since a run that is training replaces its latest checkpoint.
    """
    origin: dict[str, Any] = {"name": resolved_name(spec)}
    if path := find_file(spec):
        data = path.read_bytes()
        content = (
            {} if foreign_format(path) else parse_archive(data, path, "checkpoint", "strategy")
        )
        digest = hashlib.sha256(data).hexdigest()
        return origin | {"file": str(path), "steps": content.get("steps"), "sha256": digest}
    record = record_of(game)
    if record.pretrained_tables and origin["name"] in ("expert", *record.players):
        plain, is_expert = game.without_extra_sections(), origin["name"] == "expert"
        versions = record.expert_versions(plain) if is_expert else [NEWEST_VERSION]
        names = [
            *(f"pretrained-v{each}" for each in versions),
            is_expert and record.expert_file(plain),
        ]
        origin["network"] = "+".join(name for name in names if name)
    return origin


def resolved_name(spec: Any) -> str:
    """A name that means the same agent in a later release, as "pretrained" does not."""
    is_newest = isinstance(spec, str) and spec == "pretrained"
    return f"{spec}-v{NEWEST_VERSION}" if is_newest else given_name(spec)


def given_name(spec: Any) -> str:
    return os.fspath(spec) if isinstance(spec, str | os.PathLike) else name_of(spec)
