"""Where a run keeps each of its files, and reading them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dice_training.storage.archive import SUFFIX, check_stamp, stamp
from dice_training.storage.progress import STEPS, Row, numbers_of, read_rows, steps_of

RUN_CONFIG = "config.yaml"
RUN_LOG = "progress.csv"
# In run.json: for each `total_steps` that a resume replaced, the last step trained with it.
SCHEDULES = "earlier_schedules"
EVALUATION_COLUMNS = ("eval/", "eval_low/", "eval_high/", "exploitability/", "exploiter_wins/")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_file = path / RUN_CONFIG
        self.record_file = path / "run.json"
        self.log_file = path / RUN_LOG
        self.unsaved_log = path / "progress.unsaved.csv"  # the log, while `log_file` is locked
        self.partners = path / "partners"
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

    def is_run(self) -> bool:
        return self.record_file.is_file() or self.latest.is_file()

    def read_record(self) -> dict[str, Any]:
        """The content of run.json. A run can do without that file, so it may be missing."""
        if not self.is_run():
            raise ValueError(f"{self.path} is not a run: it has no {self.record_file.name}")
        if not self.record_file.exists():
            return stamp("run") | {"versions": [{}]}
        remedy = "restore it, or remove it and lose only its notes of versions and schedules"
        try:
            record: dict[str, Any] = json.loads(self.record_file.read_bytes())
        except ValueError as error:
            raise ValueError(f"{self.record_file} is damaged ({error}); {remedy}") from error
        check_stamp(record, self.record_file, "run")
        versions = record.get("versions")
        if not (isinstance(versions, list) and {*map(type, versions)} == {dict}):
            raise ValueError(f"{self.record_file} is damaged (it has no versions); {remedy}")
        schedules = record.get(SCHEDULES, {})
        if not isinstance(schedules, dict) or not all(
            total.isdecimal() and isinstance(steps, int) for total, steps in schedules.items()
        ):
            raise ValueError(f"{self.record_file} is damaged (see its {SCHEDULES}); {remedy}")
        return record

    def log_rows(self) -> list[Row]:
        rows = read_rows(self.log_file)
        last = max(map(steps_of, rows), default=-1)
        return rows + [row for row in read_rows(self.unsaved_log) if steps_of(row) > last]

    def read_log(self) -> list[dict[str, float]]:
        """The numbers in the CSV log, by step."""
        return [numbers_of(row) for row in sorted(self.log_rows(), key=steps_of) if STEPS in row]

    def last_evaluation(self, steps: int) -> dict[str, float]:
        """The latest that the log has up to this step, or nothing."""
        found = (evaluation_in(row) for row in reversed(self.read_log()) if row[STEPS] <= steps)
        return next(filter(None, found), {})


def evaluation_in(row: Mapping[str, float]) -> dict[str, float]:
    """A row's results and its step count, or nothing if it has no results."""
    results = {key: float(row[key]) for key in row if key.startswith(EVALUATION_COLUMNS)}
    return {STEPS: int(row[STEPS]), **results} if results else {}
