"""A warning for an agent that reads an environment in which its games are not being played.

Matches play on their own copies of a game. An agent that keeps the user's environment, and calls
its `view()`, would otherwise choose every move for one stale position with no sign of it.
"""

import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_READ: ContextVar[list[Any] | None] = ContextVar("read", default=None)
# Environments that an agent has moved as its own simulator, or that have been warned about.
_EXCUSED: "weakref.WeakSet[Any]" = weakref.WeakSet()


def note_read(env: Any) -> None:
    if (read := _READ.get()) is not None and env not in read:
        read.append(env)


def note_move(env: Any) -> None:
    if _READ.get() is not None:
        _EXCUSED.add(env)


@contextmanager
def deciding(name: str) -> Iterator[None]:
    """Surrounds an agent's decision, and warns if it read an environment that it never moves."""
    read: list[Any] = []
    token = _READ.set(read)
    try:
        yield
    finally:
        _READ.reset(token)
        if idle := [env for env in read if env not in _EXCUSED]:
            _EXCUSED.update(idle)
            warnings.warn(
                f"agent {name!r} reads an env that is not the one in play, so it sees a position "
                "that has nothing to do with its move. To be given each position's view, subclass "
                "dice_envs.Player",
                stacklevel=2,
            )
