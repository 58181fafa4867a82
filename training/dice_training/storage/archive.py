"""Our stored files: safetensors, with a versioned JSON description in the header.

Arrays and description share one file, so that one rename replaces both. Nothing is pickled.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from dice_envs.game import Game
from dice_envs.registry import make_game
from dice_training.storage.files import write_atomically

SUFFIX = ".safetensors"
FORMAT_VERSIONS = {"checkpoint": 2, "strategy": 1, "run": 1, "replay": 1}
_HEADER_KEY = "dice_envs"
_ARRAY = "$array"


def stamp(kind: str) -> dict[str, Any]:
    return {"format": kind, "version": FORMAT_VERSIONS[kind]}


def check_stamp(description: Any, source: object, *kinds: str) -> None:
    if not isinstance(description, dict) or description.get("format") not in kinds:
        raise ValueError(f"{source} is not a dice-envs {' or '.join(kinds)}")
    kind, version = description["format"], description.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"{source} is damaged: its format version is {version!r}")
    if version > FORMAT_VERSIONS[kind]:
        raise ValueError(
            f"{source} has {kind} format {version}, which is newer than the "
            f"{FORMAT_VERSIONS[kind]} that this release reads; upgrade dice-envs"
        )


def describe_game(game: Game) -> dict[str, Any]:
    return {"name": game.name, "version": game.version, "options": game.option_values()}


def described_game(description: Mapping[str, Any]) -> Game:
    game = make_game(description["name"], **description["options"])
    if description["version"] != game.version:
        raise ValueError(
            f"it was made for version {description['version']} of {game.title}, and this release "
            f"has version {game.version}; upgrade dice-envs"
        )
    return game


def write_archive(path: Path, kind: str, content: Mapping[str, Any]) -> None:
    """Store nested dicts and lists, whose leaves are arrays or JSON values."""
    arrays: dict[str, Any] = {}
    description = json.dumps(stamp(kind) | _take_arrays(content, "", arrays))
    write_atomically(path, safetensors.numpy.save(arrays, {_HEADER_KEY: description}))


def read_archive(path: Path, *kinds: str) -> dict[str, Any]:
    try:
        with safe_open(path, "np") as file:
            text = (file.metadata() or {}).get(_HEADER_KEY, "null")
            content: dict[str, Any] = json.loads(
                text,
                object_hook=lambda node: file.get_tensor(node[_ARRAY]) if _ARRAY in node else node,
            )
    except (SafetensorError, ValueError, TypeError, RecursionError) as error:
        raise ValueError(
            f"{path} is cut short, damaged or not a {kinds[0]} ({error}); copy it again, "
            "or use another"
        ) from error
    check_stamp(content, path, *kinds)
    return content


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Name the file in any complaint about its content."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from error
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"{source} is damaged: a part is missing or wrong ({error!r})") from error


def _take_arrays(node: Any, name: str, arrays: dict[str, Any]) -> Any:
    if isinstance(node, np.ndarray):
        arrays[name[1:]] = np.array(node, order="C")
        return {_ARRAY: name[1:]}
    if isinstance(node, Mapping):
        return {key: _take_arrays(value, f"{name}.{key}", arrays) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [_take_arrays(value, f"{name}.{index}", arrays) for index, value in enumerate(node)]
    return node
