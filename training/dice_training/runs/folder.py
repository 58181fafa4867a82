"""The folder of a run, and who may write to it."""

import csv
import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dice_training.archive import SUFFIX, check_stamp, stamp
from dice_training.config import Config, load_config
from dice_training.config.loading import RUN_CONFIG
from dice_training.files import PARTIAL, write_atomically

LIBRARIES = ("dice-envs", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib")
# Keys that may differ when a run is resumed.
FREE_KEYS = ("total_steps", "time_limit", "checkpoint_every", "device", "threads", "evaluation")
STEPS = "time/total_timesteps"
_LOCK = ".lock"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_file = path / RUN_CONFIG
        self.record_file = path / "run.json"
        self.log_file = path / "progress.csv"
        self.curve_file = path / "learning_curve.png"
        self.tensorboard = path / "tensorboard"
        self.latest, self.best = self.checkpoint("latest"), self.checkpoint("best")

    def checkpoint(self, name: str) -> Path:
        return self.path / "checkpoints" / f"{name}{SUFFIX}"

    def snapshot(self, steps: int) -> Path:
        return self.checkpoint(f"step_{steps:012d}")

    def snapshots(self) -> dict[int, Path]:
        """The checkpoint of each evaluation, by step."""
        paths = sorted(self.latest.parent.glob(f"step_{'[0-9]' * 12}{SUFFIX}"))
        return {int(path.stem.removeprefix("step_")): path for path in paths}

    def read_record(self) -> dict[str, Any]:
        if not self.record_file.is_file():
            raise ValueError(f"{self.path} is not a run: it has no {self.record_file.name}")
        try:
            record: dict[str, Any] = json.loads(self.record_file.read_bytes())
        except ValueError as error:
            raise ValueError(f"{self.record_file} is damaged: {error}") from error
        check_stamp(record, self.record_file, "run")
        return record

    def read_log(self) -> list[dict[str, float]]:
        """The rows of the CSV log, without their empty cells, and without a row cut short."""
        if not self.log_file.exists():
            return []
        lines = self.log_file.read_text(encoding="utf-8").split("\n")[:-1]
        try:
            rows = [{k: float(v) for k, v in row.items() if v} for row in csv.DictReader(lines)]
        except (ValueError, TypeError) as error:
            raise ValueError(f"{self.log_file} is damaged ({error}); mend or remove it") from error
        return [row for row in rows if STEPS in row]

    @contextmanager
    def claim(self, config: Config, resume: bool) -> Iterator[None]:
        """Hold the folder for one process. The system frees the lock if that process dies."""
        if resume and not self.path.is_dir():
            raise ValueError(f"there is no run in {self.path} to resume; check --out")
        if self.path.exists() and not self.path.is_dir():
            raise ValueError(f"{self.path} is a file; choose a new folder with --out")
        if self._has_files() and not self.record_file.exists():
            raise ValueError(f"{self.path} holds other files; choose a new folder with --out")
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / _LOCK)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise ValueError(
                f"another process is training in {self.path}; stop it, or choose another --out"
            ) from None
        try:
            self._check_existing(config, resume)
            if not self.latest.exists():
                self.write_description(config)
            yield
        finally:
            lock.release()

    def write_description(self, config: Config) -> None:
        """Record the config, and add this process's library versions if they are new."""
        versions = {"python": platform.python_version()} | {n: version(n) for n in LIBRARIES}
        used = self.read_record().get("versions", []) if self.record_file.exists() else []
        used += [versions] * (versions not in used)
        record = stamp("run") | {"seed": config.seed, "versions": used}
        write_atomically(self.record_file, json.dumps(record, indent=2) + "\n")
        write_atomically(self.config_file, config.to_yaml())

    def _has_files(self) -> bool:
        names = (path.name for path in self.path.glob("*"))
        return any(name != _LOCK and not name.endswith(PARTIAL) for name in names)

    def _check_existing(self, config: Config, resume: bool) -> None:
        if not self.record_file.exists():
            return
        if not resume:
            raise ValueError(
                f"{self.path} already holds a run; add --resume, or choose another --out"
            )
        self.read_record()
        if not self.latest.exists():
            if self.snapshots():
                raise ValueError(
                    f"{self.latest} is missing, so the run cannot resume; start a new one with "
                    "init_from set to one of its other checkpoints"
                )
            return
        old, new = (_flat(each.model_dump()) for each in (load_config(self.config_file), config))
        changes = [
            f"{key} was {old.get(key)!r}, and is now {new.get(key)!r}"
            for key in old | new
            if old.get(key) != new.get(key) and key.split(".")[0] not in FREE_KEYS
        ]
        if changes:
            raise ValueError(
                f"{self.path} has another config: {'; '.join(changes)}. Resume it as it was, with "
                f"dice train {self.path} --resume, or start a new run with init_from"
            )


def _flat(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
