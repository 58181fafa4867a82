"""Starting worker processes, none of which outlives the process that started it.

A run and a sweep start theirs with `start_process`, which runs this module. A score has many short
jobs with the user's objects in them, and gives those to `in_pool`.
"""

import os
import pkgutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import loky
import psutil

from dice_envs.errors import advice

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
POLL_SECONDS = 0.1
_reports: Any = None  # in a pool's worker, the queue to the process that started it


def start_process(
    function: str,
    arguments: Sequence[object],
    import_path: Sequence[str] = (),
    marker: Path | None = None,
    **options: Any,
) -> "subprocess.Popen[bytes]":
    """Call "module:function" with the arguments as text, in a new process. `options` are Popen's.

    That process gets a SIGTERM when this one ends, or when the marker file is removed. It finds the
    user's modules on `import_path`, which by default is this process's.
    """
    # With -P, the working folder stays off the path, which then is just the one that is given.
    words = [os.getpid(), marker or "", function, *arguments]
    command = [sys.executable, "-P", "-m", __name__, *map(str, words)]
    path = os.pathsep.join(map(os.path.abspath, import_path or sys.path))
    environment = os.environ | {"PYTHONPATH": path}
    return subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, **options)


def in_pool(
    jobs: Sequence[Any], processes: int, report: Callable[[Any, float], object]
) -> Generator[tuple[Any, Any], None, None]:
    """Yield each job with the result of its `run(progress)`. Closing the generator stops them.

    `report` is told a job, and what part of it is done.
    """
    # loky's workers do not import the main script, so a caller needs no `__main__` guard.
    context = loky.backend.get_context("loky")
    reports = context.SimpleQueue()
    pool = loky.ProcessPoolExecutor(
        processes,
        context=context,
        initializer=_join_pool,
        initargs=(reports, os.getpid()),
        env=ONE_THREAD,
    )
    pending = {}
    try:
        pending = {pool.submit(_run_job, job, index): job for index, job in enumerate(jobs)}
        while pending:
            ended = wait(pending, POLL_SECONDS, FIRST_COMPLETED).done
            while not reports.empty():
                index, done = reports.get()
                report(jobs[index], done)
            for future in sorted(ended, key=lambda each: each.exception() is not None):
                result = future.result()
                yield pending.pop(future), result
    except BrokenExecutor as error:
        raise ValueError(
            "a process failed, perhaps because it could not load an agent or ran out of memory; "
            f"try {advice('processes=1', '--processes 1')}. It said: {error}"
        ) from error
    finally:
        pool.shutdown(kill_workers=bool(pending))


def _join_pool(reports: Any, parent: int) -> None:
    global _reports
    _reports = reports
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is left to the parent
    _terminate_with(parent)


def _run_job(job: Any, index: int) -> Any:
    return job.run(lambda done: _reports.put((index, done)))


def _terminate_with(parent: int, marker: str = "") -> None:
    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            # A process that has been killed is a zombie until its own parent waits for it.
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                if marker and not os.path.exists(marker):
                    break
                time.sleep(POLL_SECONDS)
        signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


if __name__ == "__main__":
    _terminate_with(int(sys.argv[1]), sys.argv[2])
    sys.exit(pkgutil.resolve_name(sys.argv[3])(*sys.argv[4:]))
