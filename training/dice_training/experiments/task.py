"""One run of a sweep, as a task for any executor. A lock decides which sweep trains it."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from dice_training.runs.claim import LOCK
from dice_training.storage.archive import read_archive
from dice_training.storage.files import write_atomically
from dice_training.storage.locks import BusyError, locked
from dice_training.storage.run_folder import RunFolder
from dice_training.workers import start_process

FINISHED, STOPPED, FAILED, BUSY = "finished", "stopped", "failed", "busy"
POLL_SECONDS = 0.2

Outcome = tuple[str, str | None]  # a status, and the cause of a failure


class Task(NamedTuple):
    """It holds only plain values, so a worker imports none of the user's code to receive it."""

    folder: Path  # the sweep's, as an absolute path
    name: str
    config: str  # as YAML
    total_steps: int
    marker: Path  # a file that the sweep removes to stop its runs, on whatever machine they are
    working_folder: Path
    import_path: list[str]
    trusts_code: bool
    waits: bool = False  # for another process that is training this run, rather than be BUSY


def train_run(task: Task) -> Outcome:
    """Start or resume the run in a process of its own. Doing a task twice is harmless."""
    place = task.folder / task.name
    if not task.folder.is_dir():
        return FAILED, f"the worker cannot see {task.folder}; use a filesystem that all share"
    place.parent.mkdir(exist_ok=True)
    timeout = None if task.waits else 0
    while task.marker.exists():
        with suppress(BusyError), locked(place.with_name(f"{LOCK}.{place.name}"), "", timeout):
            if place.is_dir():
                with locked(place / LOCK, "", timeout):
                    pass  # The process of a worker that was killed may still be saving.
            return (
                (FINISHED, None) if _is_finished(place, task.total_steps) else _train(task, place)
            )
        if not task.waits:
            return BUSY, None
        time.sleep(POLL_SECONDS)
    return STOPPED, None


def read_latest(run: RunFolder) -> dict[str, Any] | None:
    """The content of the latest checkpoint, or None if the run is new or damaged.

    A damaged run is one failure among the others, and is reported when its turn comes.
    """
    try:
        run.read_record(), run.log_rows()
        return read_archive(run.latest, "checkpoint")
    except (OSError, ValueError):
        return None


def _is_finished(place: Path, total_steps: int) -> bool:
    content = read_latest(RunFolder(place))
    return content is not None and content["steps"] >= total_steps


def _train(task: Task, place: Path) -> Outcome:
    config_file, log_file = place.with_suffix(".yaml"), place.with_suffix(".log")
    write_atomically(config_file, task.config)
    arguments = [config_file, f"--out={place}", "--resume", *["--trust-code"] * task.trusts_code]
    with (
        log_file.open("wb") as log,
        start_process(
            "dice_training.cli:run_command",
            ["train", *arguments],
            task.import_path,
            task.marker,
            cwd=task.working_folder,  # so that it finds the user's files as the sweep does
            stdout=log,
            stderr=log,
        ) as process,
    ):
        try:
            process.wait()
        finally:
            process.terminate()  # which saves and stops a run that is still going
    if (status := process.returncode) == 0:
        return FINISHED if _is_finished(place, task.total_steps) else STOPPED, None
    lines = log_file.read_text(errors="replace").strip().splitlines()
    cause = lines[-1].removeprefix("dice: ") if lines and status > 0 else f"exit status {status}"
    return FAILED, cause
