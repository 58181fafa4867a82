"""Sharing the games of a batch among threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar

Result = TypeVar("Result")


class Workers:
    """Runs a job on equal parts of a range. The caller's thread takes the first part."""

    def __init__(self, num_threads: int, length: int) -> None:
        count = min(num_threads, length)
        edges = [length * index // count for index in range(count + 1)]
        self._parts = [slice(start, stop) for start, stop in pairwise(edges)]
        self._pool: ThreadPoolExecutor | None = None
        self._owner = 0

    def map(self, job: Callable[[slice], Result]) -> list[Result]:
        if len(self._parts) == 1:
            return [job(self._parts[0])]
        first, *rest = self._parts
        pending = [self._live_pool().submit(job, part) for part in rest]
        return [job(first), *(future.result() for future in pending)]

    def _live_pool(self) -> ThreadPoolExecutor:
        # Threads do not survive a fork, so each process makes its own.
        if self._pool is None or self._owner != os.getpid():
            self._pool = ThreadPoolExecutor(len(self._parts) - 1, "dice-envs")
            self._owner = os.getpid()
        return self._pool

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_pool": None}
