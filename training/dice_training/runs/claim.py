"""Taking a folder for a new run, or for the next part of the run that it holds."""

import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from filelock import FileLock, Timeout

from dice_training.config import Config, load_config
from dice_training.storage.archive import stamp
from dice_training.storage.files import PARTIAL, write_atomically
from dice_training.storage.run_folder import RunFolder

LIBRARIES = ("dice-envs", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib")
# Keys that may differ when a run is resumed.
FREE_KEYS = ("total_steps", "time_limit", "checkpoint_every", "device", "threads", "evaluation")
_LOCK = ".lock"


@contextmanager
def claim(folder: RunFolder, config: Config, resume: bool) -> Iterator[None]:
    """Hold the folder for one process. The system frees the lock if that process dies."""
    path = folder.path
    if resume and not path.is_dir():
        raise ValueError(f"there is no run in {path} to resume; check --out")
    if path.exists() and not path.is_dir():
        raise ValueError(f"{path} is a file; choose a new folder with --out")
    if _has_files(folder) and not folder.record_file.exists():
        raise ValueError(f"{path} holds other files; choose a new folder with --out")
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / _LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise ValueError(
            f"another process is training in {path}; stop it, or choose another --out"
        ) from None
    try:
        _check_existing(folder, config, resume)
        if not folder.latest.exists():
            write_description(folder, config)
        yield
    finally:
        lock.release()


def write_description(folder: RunFolder, config: Config) -> None:
    """Record the config, and add this process's library versions if they are new."""
    versions = {"python": platform.python_version()} | {n: version(n) for n in LIBRARIES}
    used = folder.read_record().get("versions", []) if folder.record_file.exists() else []
    used += [versions] * (versions not in used)
    record = stamp("run") | {"seed": config.seed, "versions": used}
    write_atomically(folder.record_file, json.dumps(record, indent=2) + "\n")
    write_atomically(folder.config_file, config.to_yaml())


def _has_files(folder: RunFolder) -> bool:
    names = (path.name for path in folder.path.glob("*"))
    return any(name != _LOCK and not name.endswith(PARTIAL) for name in names)


def _check_existing(folder: RunFolder, config: Config, resume: bool) -> None:
    if not folder.record_file.exists():
        return
    if not resume:
        raise ValueError(
            f"{folder.path} already holds a run; add --resume, or choose another --out"
        )
    folder.read_record()
    if not folder.latest.exists():
        if folder.snapshots():
            raise ValueError(
                f"{folder.latest} is missing, so the run cannot resume; start a new one with "
                "init_from set to one of its other checkpoints"
            )
        return
    old, new = (_flat(each.model_dump()) for each in (load_config(folder.config_file), config))
    changes = [
        f"{key} was {old.get(key)!r}, and is now {new.get(key)!r}"
        for key in old | new
        if old.get(key) != new.get(key) and key.split(".")[0] not in FREE_KEYS
    ]
    if changes:
        raise ValueError(
            f"{folder.path} has another config: {'; '.join(changes)}. Resume it as it was, with "
            f"dice train {folder.path} --resume, or start a new run with init_from"
        )


def _flat(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
