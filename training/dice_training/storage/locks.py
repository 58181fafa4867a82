"""Keeping a second process out of a folder or a file that one is writing."""

import errno
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLease, Timeout

NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)
LEASE_SECONDS = 30.0
_LEASES: dict[SoftFileLease, Path] = {}  # those that this process has taken, with their folders


class BusyError(ValueError):
    """Another process holds the lock."""


@contextmanager
def locked(lock_file: Path, busy: str, timeout: float | None = None) -> Iterator[None]:
    """Hold a lock, or raise `BusyError(busy)` if another process holds it.

    A holder that is killed does not keep it. By default this waits only as long as it takes to tell
    that. Every file that the lock needs has a name that starts with `lock_file`'s.
    """
    try:
        lock = _acquire(lock_file, timeout)
    except Timeout:
        raise BusyError(busy) from None
    if isinstance(lock, SoftFileLease):
        _LEASES[lock] = lock_file.parent.resolve()
    try:
        yield
    finally:
        if isinstance(lock, SoftFileLease):
            del _LEASES[lock]
        lock.release()


def check_leases(path: Path) -> None:
    """Call this before a write. A process that was suspended for long has lost its leases."""
    for lease, folder in list(_LEASES.items()):
        is_held = (owner := lease.owner) is not None and owner.token == lease.token
        if not is_held and path.resolve().is_relative_to(folder):
            raise OSError(
                errno.ENOLCK,
                f"this process was silent for over {LEASE_SECONDS:g} seconds and lost its lock on "
                f"{folder}, so it stops. Another process may have gone on with the work there",
            )


def _acquire(lock_file: Path, timeout: float | None) -> BaseFileLock:
    lock = FileLock(lock_file, fallback_to_soft=False)
    try:
        lock.acquire(timeout=timeout or 0)
        return lock
    except OSError as error:
        if error.errno not in NO_FLOCK:
            raise
    # Clusters' filesystems often lack flock. A lease is a file that its holder keeps touching.
    lease = SoftFileLease(f"{lock_file}.lease", lease_duration=LEASE_SECONDS, thread_local=False)
    # Only waiting can tell whether a holder on another machine is still alive.
    is_remote = (owner := lease.owner) and owner.hostname != socket.gethostname()
    long_enough = LEASE_SECONDS + 1 if is_remote else 0.5
    lease.acquire(timeout=long_enough if timeout is None else timeout)
    return lease
