"""Keeping a second process out of a folder or a file that one is writing."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def locked(lock_file: Path, busy: str) -> Iterator[None]:
    """Hold a lock, or raise `ValueError(busy)` at once if another process holds it."""
    lock = FileLock(lock_file)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise ValueError(busy) from None
    try:
        yield
    finally:
        lock.release()
