"""How many processes train a run, and starting those beside the caller's."""

import math
import os
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import Pipe
from multiprocessing.connection import Connection

import psutil

from dice_envs.runtime.imports import is_import_spec
from dice_training.config import Config

# Below these, a process costs more to start or to keep in step than it gives.
FEWEST_ROWS, FEWEST_STEPS = 1024, 1_000_000
# Its options keep the working folder off the path, which then is just the parent's.
_WORKER = [sys.executable, "-P", "-m", "dice_training.runs.worker"]


def usable_cores() -> int:
    process = psutil.Process()
    allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else math.inf
    return int(min(allowed, psutil.cpu_count(logical=False) or os.cpu_count() or 1))


def launched_processes() -> int | None:
    """How many `torchrun` started, or None without it."""
    return int(os.environ["WORLD_SIZE"]) if "WORLD_SIZE" in os.environ else None


def count_processes(config: Config, before: int | None, has_callbacks: bool) -> int:
    """`before` is the number that trained the run so far, if it is being resumed."""
    wanted = before if config.processes == "auto" else config.processes
    if launched := launched_processes():
        if config.processes not in ("auto", launched):
            raise ValueError(
                f"torchrun started {launched} processes, and the config says {config.processes}; "
                "make them agree, or set processes=auto"
            )
        return launched
    if wanted is None:
        return 1 if has_callbacks else _suitable(config)
    if wanted > 1 and has_callbacks:
        warnings.warn(
            f"a callback cannot reach into other processes, so this run goes on in one, not "
            f"{wanted}. Under torchrun each process has its own callbacks",
            stacklevel=3,
        )
        return 1
    if wanted > 1 and os.name != "posix":
        raise ValueError("on this system, start several processes with torchrun")
    return wanted


@contextmanager
def workers(count: int) -> Iterator[list[Connection]]:
    """Connections to new processes, which end when those are closed."""
    # The user's modules are found there as they are here.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with ExitStack() as stack:
        connections = []
        for _ in range(count):
            ours, theirs = Pipe()
            with theirs:
                worker = subprocess.Popen(
                    [*_WORKER, str(theirs.fileno())],
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,  # Ctrl-C reaches the first, which stops them all
                )
            stack.callback(worker.wait)
            stack.callback(worker.kill)  # it writes no file, and may still be starting
            connections.append(stack.enter_context(ours))
        yield connections


def most_processes(config: Config) -> int:
    """That "auto" would start on any machine. A user's own code may count on being alone."""
    is_ours = type(config.make_game()).__module__.startswith("dice_envs.")
    if not is_ours or config.algorithm or is_import_spec(config.ppo.network):
        return 1
    return max(1, config.ppo.batch_size // FEWEST_ROWS * (config.total_steps >= FEWEST_STEPS))


def _suitable(config: Config) -> int:
    ppo, most = config.ppo, min(usable_cores() // config.threads, most_processes(config))
    if most < 2 or os.name != "posix":
        return 1
    from dice_training.networks.hardware import pick_device

    if pick_device(config.device).type != "cpu":
        return 1
    return max(n for n in range(1, most + 1) if not (ppo.n_envs % n or ppo.batch_size % n))
