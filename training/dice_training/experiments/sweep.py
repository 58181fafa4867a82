"""Training the runs of a sweep, each in a process of its own."""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dice_envs.runtime.checks import check_integer
from dice_envs.runtime.imports import is_trusting
from dice_training.config.schema import Config
from dice_training.display import html_table
from dice_training.experiments.plan import PlannedRun, plan_sweep
from dice_training.machine import usable_cores
from dice_training.runs.claim import LOCK, as_begun, check_existing, holds_files
from dice_training.runs.main_guard import check_main_guard
from dice_training.runs.own_code import check_own_code
from dice_training.storage.archive import check_stamp, read_archive, stamp
from dice_training.storage.files import write_atomically
from dice_training.storage.locks import locked
from dice_training.storage.run_folder import RunFolder

RECORD = "sweep.json"
FINISHED, STOPPED, FAILED = "finished", "stopped", "failed"


@dataclass(frozen=True)
class SweepRun:
    """How one run of a sweep ended.

    Attributes:
        path: Its run folder.
        status: "finished", "failed", or "stopped" by its time limit.
        error: Why it failed. Its whole output is beside its folder, in a .log file.
    """

    path: Path
    status: str
    error: str | None = None


@dataclass(frozen=True)
class Sweep:
    """The outcome of `sweep`.

    Attributes:
        path: Its folder, which `compare` takes.
        runs: Each run, in the order of the plan.
    """

    path: Path
    runs: list[SweepRun]

    def __fspath__(self) -> str:
        return str(self.path)

    def _repr_html_(self) -> str:
        rows = [[run.path.relative_to(self.path), run.status, run.error or ""] for run in self.runs]
        return html_table(["run", "status", ""], rows, str(self.path))


def sweep(
    config: str | os.PathLike[str] | Config | Mapping[str, Any],
    out: str | os.PathLike[str],
    vary: Mapping[str, Sequence[Any]] = {},
    seeds: int | None = None,
    overrides: Iterable[str] = (),
    jobs: int | None = None,
    *,
    progress: Callable[[SweepRun, int], object] | None = None,
) -> Sweep:
    """Train every combination of some settings, with several seeds each.

    The same call goes on where an earlier one stopped. A run that fails does not stop the others.

    Args:
        config: A config, or what `load_config` or `make_config` takes. A file or a mapping may have
            a `sweep` section.
        out: The sweep's folder.
        vary: The values to try for each key, such as `{"ppo.ent_coef": [0.01, 0.1]}`.
        seeds: How many, counting up from the config's. By default, 1.
        overrides: Each is "KEY=VALUE", for all runs.
        jobs: How many runs train at once. By default, as many as the cores allow.
        progress: Is called as each run ends, with it and the number of all runs.

    Returns:
        How each run ended.

    Raises:
        ValueError: Before any run starts, if a config is bad, the folder is in use or holds
            something else, or the calling script needs a `__main__` guard.
    """
    folder = Path(out)
    plan = [_as_begun(run, folder) for run in plan_sweep(config, vary, seeds, overrides)]
    widest = max(run.config.threads * int(run.config.processes) for run in plan)
    usual = max(1, usable_cores() // widest)
    jobs = check_integer("jobs", usual if jobs is None else jobs, 1)
    for planned in plan:
        check_own_code(planned.config)
        check_main_guard(planned.config)
    ended: dict[str, SweepRun] = {}
    with _claim(folder, plan), closing(_train_all(folder, plan, jobs)) as outcomes:
        for name, run in outcomes:
            ended[name] = run
            if progress:
                progress(run, len(plan))
    return Sweep(folder, [ended[run.name] for run in plan])


@contextmanager
def _claim(folder: Path, plan: list[PlannedRun]) -> Iterator[None]:
    """Hold the folder for this sweep, after checking that its runs agree with the plan."""
    record = folder / RECORD
    if folder.is_file() or (holds_files(folder) and not record.is_file()):
        raise ValueError(f"{folder} holds something other than a sweep; choose a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    busy = f"another sweep is running in {folder}; wait for it, or choose another folder"
    with locked(folder / LOCK, busy):
        try:
            description = json.loads(record.read_bytes())
        except (FileNotFoundError, ValueError):
            description = stamp("sweep")  # it holds nothing that the runs do not
        check_stamp(description, record, "sweep")
        for run in plan:
            if _is_readable(place := RunFolder(folder / run.name)):
                check_existing(place, run.config, resume=True)
        description = stamp("sweep") | {"runs": [run.name for run in plan]}
        write_atomically(record, json.dumps(description, indent=2) + "\n")
        yield


def _as_begun(run: PlannedRun, folder: Path) -> PlannedRun:
    """A run that is under way keeps its defaults, whatever today's are."""
    place = RunFolder(folder / run.name)
    return run._replace(config=as_begun(run.config, place)[0]) if _is_readable(place) else run


def _is_readable(run: RunFolder) -> bool:
    """A damaged run is one failure among the others, and is reported when its turn comes."""
    try:
        read_archive(run.latest, "checkpoint"), run.read_record(), run.log_rows()
    except (OSError, ValueError):
        return False
    return True


def _train_all(
    folder: Path, plan: list[PlannedRun], jobs: int
) -> Generator[tuple[str, SweepRun], None, None]:
    waiting = []
    running: dict[str, subprocess.Popen[bytes]] = {}
    exits: queue.SimpleQueue[PlannedRun] = queue.SimpleQueue()
    for run in plan:
        if _is_finished(folder, run):
            yield run.name, SweepRun(folder / run.name, FINISHED)
        else:
            waiting.append(run)

    def watch(run: PlannedRun, process: "subprocess.Popen[bytes]") -> None:
        process.wait()
        exits.put(run)

    with _stopping(running.values()):
        while waiting or running:
            while waiting and len(running) < jobs:
                run = waiting.pop(0)
                running[run.name] = _start(folder, run)
                threading.Thread(target=watch, args=(run, running[run.name]), daemon=True).start()
            run = exits.get()
            yield run.name, _outcome(folder, run, running.pop(run.name).returncode)


@contextmanager
def _stopping(processes: Iterable["subprocess.Popen[bytes]"]) -> Iterator[None]:
    """However the sweep ends, its runs save and stop with it."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    before = signal.signal(signal.SIGTERM, signal.default_int_handler) if in_main_thread else None
    try:
        yield
    finally:
        for process in processes:
            process.terminate()
        for process in processes:
            process.wait()
        if before is not None:
            signal.signal(signal.SIGTERM, before)


def _start(folder: Path, run: PlannedRun) -> "subprocess.Popen[bytes]":
    place = folder / run.name
    write_atomically(config_file := place.with_suffix(".yaml"), run.config.to_yaml())
    command = [sys.executable, "-m", "dice_training", "train", str(config_file.absolute())]
    command += [f"--out={place}", *["--resume"] * RunFolder(place).is_run()]
    command += ["--trust-code"] * is_trusting()
    # The user's modules are found there as they are here.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    with place.with_suffix(".log").open("wb") as log:
        return subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )


def _is_finished(folder: Path, run: PlannedRun) -> bool:
    place = RunFolder(folder / run.name)
    return (
        _is_readable(place)
        and read_archive(place.latest, "checkpoint")["steps"] >= run.config.total_steps
    )


def _outcome(folder: Path, run: PlannedRun, status: int) -> SweepRun:
    place = folder / run.name
    if status == 0:
        return SweepRun(place, FINISHED if _is_finished(folder, run) else STOPPED)
    lines = place.with_suffix(".log").read_text(errors="replace").strip().splitlines()
    cause = lines[-1].removeprefix("dice: ") if lines and status > 0 else f"exit status {status}"
    return SweepRun(place, FAILED, cause)
