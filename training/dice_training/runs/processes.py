"""How many processes train a run, and starting those beside the caller's."""

import ctypes
import inspect
import os
import platform
import subprocess
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from dice_envs.runtime.imports import imported, is_import_spec
from dice_training.config import Config
from dice_training.games.networks import new_network
from dice_training.machine import usable_cores
from dice_training.workers import start_process

# Below these, a process costs more to start or to keep in step than it gives.
FEWEST_ROWS, FEWEST_STEPS = 1024, 1_000_000
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class Launch(NamedTuple):
    """This process's place among those that a launcher such as `torchrun` started."""

    rank: int = 0
    size: int = 1


def launch() -> Launch:
    """Job schedulers set some of `torchrun`'s variables too, so one of them alone means nothing."""
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return Launch(distributed.get_rank(), distributed.get_world_size())
    if (size := os.environ.get("WORLD_SIZE", "")) in ("", "1"):
        return Launch()
    rank = os.environ.get("RANK", "")
    if not (size.isdecimal() and rank.isdecimal() and "MASTER_ADDR" in os.environ):
        raise ValueError(
            f"WORLD_SIZE is {size}, as under torchrun, but RANK or MASTER_ADDR is missing. Start "
            "the run with torchrun, or unset WORLD_SIZE"
        )
    return Launch(int(rank), int(size))


def count_processes(
    config: Config, before: int | None, has_callbacks: bool, is_ppo: bool = True
) -> int:
    """`before` is the number that trained the run so far, if it is being resumed."""
    wanted = before if config.processes == "auto" else config.processes
    if not is_ppo:
        alone = f"{config.algorithm} does not support several processes"
        if launch().size > 1:
            raise ValueError(f"{alone}; start it without torchrun")
        if (wanted or 1) > 1:
            warnings.warn(f"{alone}, so it runs in one, not {wanted}", stacklevel=4)
        return 1
    if (launched := launch().size) > 1:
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


def most_processes(config: Config) -> int:
    """Upper bound for `processes: auto`. It is 1 for a user's code, which may need to be alone."""
    is_ours = type(config.make_game()).__module__.startswith("dice_envs.")
    named = (
        config.algorithm,
        config.ppo.network,
        *config.selfplay.partners,
        *config.evaluation.against,
    )
    if not is_ours or any(map(is_import_spec, named)):
        return 1
    return max(1, config.ppo.batch_size // FEWEST_ROWS * (config.total_steps >= FEWEST_STEPS))


def _suitable(config: Config) -> int:
    ppo, most = config.ppo, min(usable_cores() // config.threads, most_processes(config))
    if most < 2 or os.name != "posix":
        return 1
    if config.device != "cpu":
        from dice_training.networks.hardware import pick_device

        if pick_device(config.device, new_network(config.architecture())).type != "cpu":
            return 1
    return max(n for n in range(1, most + 1) if not (ppo.n_envs % n or ppo.batch_size % n))


@contextmanager
def workers(count: int) -> Iterator[list[Connection]]:
    """Connections to new processes, which end with this context."""
    with ExitStack() as stack:
        processes, connections = [], []
        for rank in range(1, count + 1):
            ours, theirs = Pipe()
            with theirs:
                worker = start_process(
                    "dice_training.runs.train:work",
                    [theirs.fileno(), rank, count + 1],
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,  # Ctrl-C reaches the first, which stops them all
                )
            stack.callback(worker.wait)
            stack.callback(worker.kill)  # it writes no file, and may still be starting
            processes.append(worker)
            connections.append(stack.enter_context(ours))
        try:
            yield connections
        except ConnectionError as error:
            for connection in connections:
                connection.close()  # so that the other workers end too
            if status := next(filter(None, map(_exit_status, processes)), None):
                raise ConnectionError(f"{error} (its exit status was {status})") from error
            raise


def _exit_status(process: "subprocess.Popen[bytes]") -> int | None:
    with suppress(subprocess.TimeoutExpired):
        return process.wait(5)
    return None


def check_main_guard(config: Config) -> None:
    """Call this before starting processes that will import what the config names.

    It raises if importing one of those modules would make this same call. A script that has no
    guard at all is refused at once. If the call is merely outside the guard, the first process
    that imports the script is refused, so the copies still end there.
    """
    needed = set(_modules_named(config.model_dump()))
    frames = [info.frame for info in inspect.stack(0)]
    for frame in frames:
        name, file = frame.f_globals.get("__name__"), frame.f_globals.get("__file__")
        is_top_level = frame.f_code.co_name == "<module>" and frame.f_code.co_filename == file
        if not (is_top_level and name in needed):
            continue
        own_code = (each.f_code for each in frames if each.f_globals is frame.f_globals)
        if name != "__main__" or not any("__main__" in code.co_consts for code in own_code):
            raise ValueError(
                f"new processes must import {file} for the code that the config names, and would "
                f"then run line {frame.f_lineno} again. Put the lines that start training under "
                '`if __name__ == "__main__":`'
            )


def _modules_named(value: Any) -> Iterator[str]:
    """A running script's classes are named after its file, but their module is `__main__`."""
    if is_import_spec(value):
        yield value.partition(":")[0]
        yield getattr(imported(value), "__module__", "")
    elif isinstance(value, Mapping | list):
        for part in [*value, *value.values()] if isinstance(value, Mapping) else value:
            yield from _modules_named(part)


def keep_freed_memory() -> None:
    """Stop glibc from returning each minibatch's memory to the system, only to fault it in again.

    This cannot be undone, so it is for the processes of the `dice` command, and never a user's.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 512 * 2**20)
