"""Running a score's jobs, in this process or in several."""

import os
import signal
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait
from functools import partial
from typing import Any

import cloudpickle
import loky
from threadpoolctl import threadpool_limits

from dice_training.machine import when_gone
from dice_training.scores.jobs import Job

Report = Callable[[str, float], object]  # is told a job's key, and what part of it is done
Results = Generator[tuple[Job, Any], None, None]

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
POLL_SECONDS = 0.2
_reports: Any = None  # in a worker, the queue to the process that started it


def run_jobs(jobs: Sequence[Job], processes: int, report: Report) -> Results:
    """Yield each job with its result as it ends. Closing the generator stops the workers."""
    if min(processes, len(jobs)) > 1 and _can_travel(jobs):
        yield from _in_workers(jobs, min(processes, len(jobs)), report)
        return
    with threadpool_limits(1, "blas"):  # as in a worker, so that sums round alike
        for job in jobs:
            yield job, job.run(partial(report, job.keys.key))


def _can_travel(jobs: Sequence[Job]) -> bool:
    """A user's agent may hold a lock or a connection, which no other process can have."""
    for entrant in {id(each.player): each for job in jobs for each in job.lineup}.values():
        try:
            cloudpickle.dumps(entrant.player)
        except Exception as error:
            note = f"{entrant.name} cannot be pickled ({error}), so one process plays all the games"
            warnings.warn(note, stacklevel=2)
            return False
    return True


def _in_workers(jobs: Sequence[Job], processes: int, report: Report) -> Results:
    # loky's workers do not import the main script, so a caller needs no `__main__` guard.
    context = loky.backend.get_context("loky")
    reports = context.SimpleQueue()
    pool = loky.ProcessPoolExecutor(
        processes,
        context=context,
        initializer=_start_worker,
        initargs=(reports, os.getpid()),
        env=ONE_THREAD,
    )
    pending = {}
    try:
        pending = {pool.submit(_run, job): job for job in jobs}
        while pending:
            ended = wait(pending, POLL_SECONDS, FIRST_COMPLETED).done
            while not reports.empty():
                report(*reports.get())
            for future in sorted(ended, key=lambda each: each.exception() is not None):
                result = future.result()
                yield pending.pop(future), result
    except BrokenExecutor as error:
        raise ValueError(
            "a process failed, perhaps because it could not load an agent or ran out of memory; "
            f"try --processes 1. It said: {error}"
        ) from error
    finally:
        pool.shutdown(kill_workers=bool(pending))


def _start_worker(reports: Any, parent: int) -> None:
    """Ctrl-C is left to the parent, and a worker does not outlive a parent that is killed."""
    global _reports
    _reports = reports
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    when_gone(parent, lambda: os._exit(1))


def _run(job: Job) -> Any:
    return job.run(lambda done: _reports.put((job.keys.key, done)))
