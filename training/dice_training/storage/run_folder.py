"""Where a run keeps each of its files, and reading them."""

import csv
import json
from pathlib import Path
from typing import Any

from dice_training.storage.archive import SUFFIX, check_stamp

RUN_CONFIG = "config.yaml"
STEPS = "time/total_timesteps"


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
