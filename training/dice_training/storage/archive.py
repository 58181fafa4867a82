"""Our stored files: safetensors, with a versioned JSON description in the header.

Arrays and description share one file, so that one rename replaces both. Nothing is pickled.
"""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from dice_envs.errors import advice
from dice_envs.game import Game
from dice_envs.registry import is_registered, registered_game, stored_game_type
from dice_envs.runtime.imports import import_spec, is_import_spec
from dice_training.migrations import current_checkpoint
from dice_training.storage.files import write_atomically

SUFFIX = ".safetensors"
FORMAT_VERSIONS = {
    "checkpoint": 5,
    "strategy": 1,
    "run": 1,
    "replay": 1,
    "sweep": 1,
    "transcript": 2,
    "score": 1,
}
GAME_KEY = "dice_envs_game"  # under which other tools' formats hold `describe_game`
_HEADER_KEY = "dice_envs"
_CHECKSUM_KEY = "dice_envs_crc32"  # which files of the first releases lack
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
    description = {"name": game.name, "version": game.version, "options": game.option_values()}
    source = import_spec(type(game))
    return description if source.startswith("dice_envs.") else description | {"class": source}


def described_game(description: Mapping[str, Any]) -> Game:
    return described_type(description)(**description["options"])


def described_type(description: Mapping[str, Any]) -> type[Game]:
    name, version = description["name"], description["version"]
    game_id, source = f"{name}-v{version}", description.get("class")
    if is_registered(game_id):
        game_type = registered_game(game_id)
    else:
        game_type = stored_game_type(source) if is_import_spec(source) else registered_game(name)
    if (game_type.name, game_type.version) != (name, version):
        own = advice("register that version's class", "name that version's class with --game")
        remedy = own if source else "upgrade dice-envs"
        raise ValueError(
            f"it was made for version {version} of {game_type.title}, and this is version "
            f"{game_type.version}; {remedy}"
        )
    return game_type


def shipped_file(name: str) -> Path:
    """One of the networks or strategies that come with the package."""
    return Path(__file__).parent.parent / "weights" / f"{name}{SUFFIX}"


def archive_bytes(kind: str, content: Mapping[str, Any]) -> bytes:
    """Nested dicts and lists, whose leaves are arrays or JSON values."""
    arrays: dict[str, Any] = {}
    description = json.dumps(stamp(kind) | _take_arrays(content, "", arrays))
    header = {_HEADER_KEY: description, _CHECKSUM_KEY: _checksum(description, arrays)}
    return safetensors.numpy.save(arrays, header)


def write_archive(path: Path, kind: str, content: Mapping[str, Any]) -> None:
    write_atomically(path, archive_bytes(kind, content))


def read_archive(path: Path, *kinds: str) -> dict[str, Any]:
    return parse_archive(path.read_bytes(), path, *kinds)


def parse_archive(data: bytes, source: object, *kinds: str) -> dict[str, Any]:
    try:
        arrays = safetensors.numpy.load(data)
        # The library gives a header's metadata only for a file.
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")]).get(
            "__metadata__", {}
        )
        text = header.get(_HEADER_KEY, "null")
        if _CHECKSUM_KEY in header and header[_CHECKSUM_KEY] != _checksum(text, arrays):
            raise ValueError("its checksum is wrong")
        content: dict[str, Any] = json.loads(
            text, object_hook=lambda node: arrays[node[_ARRAY]].copy() if _ARRAY in node else node
        )
    except (SafetensorError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise ValueError(
            f"{source} is cut short, damaged or not a {kinds[0]} ({error}); copy it again, "
            "or use another"
        ) from error
    check_stamp(content, source, *kinds)
    if content["format"] == "checkpoint":
        with reading(source):
            return current_checkpoint(content) | stamp("checkpoint")
    return content


def foreign_format(path: Path) -> str | None:
    """The suffix of another tool's file. None for one of our archives, which may have any name."""
    if (suffix := path.suffix.lower()) in ("", SUFFIX):
        return None
    with path.open("rb") as file:
        return None if file.read(10)[8:] == b'{"' else suffix


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the name of a file or a config's key before any complaint about it."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from error


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Like `naming`, and a missing or mistyped part of the file counts as damage."""
    try:
        yield
    except ValueError:
        with naming(source):
            raise
    except (LookupError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError(f"{source} is damaged: a part is missing or wrong ({error!r})") from error


def _checksum(description: str, arrays: Mapping[str, Any]) -> str:
    checksum = zlib.crc32(description.encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].tobytes(), checksum)
    return f"{checksum:08x}"


def _take_arrays(node: Any, name: str, arrays: dict[str, Any]) -> Any:
    if isinstance(node, np.ndarray):
        arrays[name[1:]] = np.array(node, order="C")
        return {_ARRAY: name[1:]}
    if isinstance(node, Mapping):
        return {key: _take_arrays(value, f"{name}.{key}", arrays) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [_take_arrays(value, f"{name}.{index}", arrays) for index, value in enumerate(node)]
    return node
