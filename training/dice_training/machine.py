"""The cores and the memory that this process may use."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import loky
import psutil

OWN_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """Physical cores, since two hardware threads of one core train little faster than one."""
    return int(loky.cpu_count(only_physical_cores=True))


def usable_memory() -> int:
    """In bytes, within a container's or a job's limits."""
    return min([psutil.virtual_memory().total, *_memory_limits()])


def check_memory(needed: float, task: str, remedy: str) -> None:
    """Refuse work that would not fit."""
    total = usable_memory()
    if needed > 0.8 * total:
        raise ValueError(
            f"{task} needs about {needed / 2**30:,.3g} GiB of memory, and this machine has "
            f"{total / 2**30:.3g}; {remedy}"
        )


def _memory_limits() -> Iterator[int]:
    """The limits of this process's Linux cgroup and of those above it, which psutil ignores."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers in ("", "memory"):  # cgroup v2, and v1
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents):
                with suppress(OSError, ValueError):  # no such file, or "max"
                    yield int((CGROUPS / controllers / group / name).read_text())
