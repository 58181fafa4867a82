"""Training the runs of a sweep, on this machine or through an executor."""

import json
import os
import signal
import sys
import threading
import time
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dice_envs.runtime.checks import check_integer
from dice_envs.runtime.imports import is_trusting
from dice_training.config.changes import describe_changes, flat_keys, given_values, with_changes
from dice_training.config.schema import Config
from dice_training.document import Table
from dice_training.experiments.plan import PlannedRun, plan_sweep
from dice_training.experiments.task import (
    BUSY,
    FAILED,
    FINISHED,
    POLL_SECONDS,
    Outcome,
    Task,
    read_latest,
    train_run,
)
from dice_training.machine import usable_cores
from dice_training.runs.claim import LOCK, as_begun, check_existing, holds_files
from dice_training.runs.plan import check_own_code
from dice_training.runs.processes import check_main_guard
from dice_training.storage.archive import check_stamp, stamp
from dice_training.storage.files import write_atomically
from dice_training.storage.locks import locked
from dice_training.storage.run_folder import SCHEDULES, RunFolder

RECORD = "sweep.json"
LOCK_SECONDS = 120.0  # how long a sweep waits for others to write the record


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

    def __str__(self) -> str:
        return str(self._table())

    def _repr_html_(self) -> str:
        return self._table().html(str(self.path))

    def _table(self) -> Table:
        rows = [[run.path.relative_to(self.path), run.status, run.error or ""] for run in self.runs]
        return Table(["run", "status", ""], rows)


def sweep(
    config: str | os.PathLike[str] | Config | Mapping[str, Any],
    out: str | os.PathLike[str],
    vary: Mapping[str, Sequence[Any]] = {},
    seeds: int | None = None,
    overrides: Iterable[str] = (),
    jobs: int | None = None,
    *,
    executor: Any = None,
    progress: Callable[[SweepRun, int], object] | None = None,
) -> Sweep:
    """Train every combination of some settings, with several seeds each.

    The same call goes on where an earlier one stopped. A run that fails does not stop the others.
    Several calls on one folder, from any machines that see it, share its runs. A call that has no
    free run left waits for the others' runs, and takes over any that is left unfinished.

    If an executor's worker is killed, its run saves and stops. Dask then gives the task to another
    worker, which resumes the run. A task that the executor gives up counts as a failed run, which
    the same call resumes. Ctrl-C cancels the tasks, and stops their runs.

    Each run has the folder SETTINGS/seed_N, and its output goes to seed_N.log. If a run there was
    trained with other settings, the sweep is refused and changes nothing. In a config's `sweep`
    section, `seeds` is a number, `vary` lists the values of each key, and `settings` lists sets of
    changes, each of which is tried with every combination. A task needs `threads` times `processes`
    cores, and its `time_limit` should be below the job's own. A script that defines a class for the
    runs must call this under `if __name__ == "__main__":`.

    Args:
        config: A config, or what `load_config` or `make_config` takes. A file or a mapping may have
            a `sweep` section.
        out: The sweep's folder.
        vary: The values to try for each key, such as `{"ppo.ent_coef": [0.01, 0.1]}`. Any
            mappings and sequences will do, such as Hydra's.
        seeds: How many, counting up from the config's. By default, 1.
        overrides: Each is "KEY=VALUE", for all runs.
        jobs: How many runs train at once. By default, as many as the cores allow, or with an
            executor, all of them.
        executor: Any `concurrent.futures.Executor`, or one of submitit's, which gets a task for
            each run. Its workers must see `out` and the working folder at the same paths.
        progress: Is called as each run ends, with it and the number of all runs.

    Raises:
        ValueError: Before any run starts, if a config is bad, the folder holds something else, or
            the calling script needs a `__main__` guard.
    """
    folder = Path(out)
    if executor is not None and (isinstance(executor, type) or not hasattr(executor, "submit")):
        raise ValueError(f"executor must be a concurrent.futures.Executor, not {executor!r}")
    plan = plan_sweep(config, vary, seeds, overrides)
    _read_record(folder)
    given = {run.name: _given_keys(run.config) for run in plan}
    plan = [_as_found(run, folder) for run in plan]
    widest = max(run.config.threads * int(run.config.processes) for run in plan)
    usual = max(1, usable_cores() // widest) if executor is None else len(plan)
    jobs = check_integer("jobs", usual if jobs is None else jobs, 1)
    for planned in plan:
        check_own_code(planned.config)
        check_main_guard(planned.config)
    _write_record(folder, given)
    ended: dict[str, SweepRun] = {}
    with closing(_train_all(folder, plan, jobs, executor)) as outcomes:
        for name, outcome in outcomes:
            ended[name] = SweepRun(folder / name, *outcome)
            if progress:
                progress(ended[name], len(plan))
    return Sweep(folder, [ended[run.name] for run in plan])


def _read_record(folder: Path) -> dict[str, Any]:
    record = folder / RECORD
    if folder.is_file() or (holds_files(folder) and not record.is_file()):
        raise ValueError(f"{folder} holds something other than a sweep; choose a new folder")
    try:
        description: dict[str, Any] = json.loads(record.read_bytes())
    except (FileNotFoundError, ValueError):
        description = stamp("sweep")  # the runs can go on without it
    check_stamp(description, record, "sweep")
    return description


def _write_record(folder: Path, given: dict[str, list[str]]) -> None:
    """`given` has each run's keys that are not defaults. A run that has begun keeps its own."""
    folder.mkdir(parents=True, exist_ok=True)
    busy = f"another sweep holds {folder}; wait for it, or choose another folder"
    with locked(folder / LOCK, busy, LOCK_SECONDS):
        new = {k: v for k, v in given.items() if not RunFolder(folder / k).latest.exists()}
        keys = _read_record(folder).get("given", {}) | new
        description = stamp("sweep") | {"runs": list(given), "given": keys}
        write_atomically(folder / RECORD, json.dumps(description, indent=2) + "\n")


def _as_found(run: PlannedRun, folder: Path) -> PlannedRun:
    """The run with the defaults that it began with. Raises if it began with other settings."""
    place = RunFolder(folder / run.name)
    if (content := read_latest(place)) is None:
        return run
    config, _ = as_begun(run.config, place, content)
    check_existing(place, config, resume=True, content=content)
    _check_left_out(run, config, content["config"]["total_steps"], folder)
    return PlannedRun(run.name, config, is_finished=content["steps"] >= config.total_steps)


def _check_left_out(run: PlannedRun, begun: Config, trained_for: int, folder: Path) -> None:
    """Refuse a run that was given a value where this sweep asks for the default."""
    old, new = (flat_keys(each.model_dump()) for each in (begun, run.config))
    if old == new:
        return
    place, given = RunFolder(folder / run.name), _read_record(folder).get("given", {}).get(run.name)
    record, changes = place.read_record(), describe_changes(old, new)
    if given is None:  # Sweeps of 0.2.0 did not note that. Some defaults follow the run's length.
        length = min([trained_for, *map(int, record.get(SCHEDULES, {}))])
        then = with_changes(run.config, {"total_steps": length})
        if then.model_copy(update={"total_steps": run.config.total_steps}) == begun:
            return
        if record["versions"][0].get("dice-envs") != version("dice-envs"):
            note = "keeps its settings, which may be the defaults of its release"
            warnings.warn(f"{place.path} {note}: {changes}", stacklevel=1)
            return
    elif all(old.get(key) == new.get(key) for key in given):
        return
    raise ValueError(
        f"{place.path} was trained with another config: {changes}. Set those keys as they were, "
        "or sweep into a new folder"
    )


def _given_keys(config: Config) -> list[str]:
    return sorted(flat_keys(given_values(config)))


def _train_all(
    folder: Path, plan: list[PlannedRun], jobs: int, executor: Any
) -> Generator[tuple[str, Outcome], None, None]:
    marker = folder.absolute() / f"{LOCK}.{uuid.uuid4().hex}"
    waiting: deque[tuple[PlannedRun, Task]] = deque()
    for run in plan:
        if run.is_finished:
            yield run.name, (FINISHED, None)
        else:
            waiting.append((run, _task(run, marker)))
    running: dict[Any, tuple[PlannedRun, Task]] = {}
    with ExitStack() as stack:
        if executor is None:
            executor = stack.enter_context(ThreadPoolExecutor(jobs))
        stack.enter_context(_stopping(marker, running))
        while waiting or running:
            while waiting and len(running) < jobs:
                run, task = waiting.popleft()
                try:
                    running[executor.submit(train_run, task)] = run, task
                except BrokenExecutor as error:  # one of its workers has died
                    yield run.name, (FAILED, f"{type(error).__name__}: {error}")
            time.sleep(POLL_SECONDS)  # submitit's jobs have `done`, but cannot be waited on at once
            for future in [each for each in running if each.done()]:
                run, task = running.pop(future)
                if (outcome := _outcome(future, run, folder))[0] == BUSY:
                    # Its turn comes again last, in case the process that has it dies.
                    waiting.append((run, task._replace(waits=True)))
                else:
                    yield run.name, outcome


def _task(run: PlannedRun, marker: Path) -> Task:
    config, import_path = run.config, [*map(os.path.abspath, sys.path)]
    return Task(
        *(marker.parent, run.name, config.to_yaml(), config.total_steps),
        *(marker, Path.cwd(), import_path, is_trusting()),
    )


@contextmanager
def _stopping(marker: Path, futures: Iterable[Any]) -> Iterator[None]:
    """However the sweep ends, its runs save and stop with it."""
    marker.touch()
    in_main_thread = threading.current_thread() is threading.main_thread()
    before = signal.signal(signal.SIGTERM, signal.default_int_handler) if in_main_thread else None
    try:
        yield
    finally:
        marker.unlink(missing_ok=True)
        for future in futures:
            future.cancel()
        if before is not None:
            signal.signal(signal.SIGTERM, before)


def _outcome(future: Any, run: PlannedRun, folder: Path) -> Outcome:
    try:
        outcome: Outcome = future.result()
        if outcome[0] == FINISHED:  # perhaps by another sweep, which had other settings
            _as_found(run, folder)
    except Exception as error:  # Each executor has errors of its own for a worker that it lost.
        return FAILED, f"{type(error).__name__}: {error}"
    return outcome
