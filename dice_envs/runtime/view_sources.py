"""The state that each view was made from, for as long as the view exists.

A player is handed only a view, but a network needs the seat's vector, and a search needs a state.
The state is kept here and not in the view, which must be safe to print, pickle and send.
"""

import weakref
from contextlib import suppress
from typing import Any

import numpy as np

from dice_envs.runtime.arrays import Records

_SOURCES: dict[int, tuple[Any, bytes, Any]] = {}  # by the view's id


def note_source(view: Any, game: Any, state: Any) -> None:
    key, forget = id(view), _SOURCES.pop
    with suppress(TypeError):  # a view with slots has no weak reference, and so gets no source
        _SOURCES[key] = game, state.tobytes(), weakref.ref(view, lambda _: forget(key, None))


def source_of(view: Any) -> tuple[Any, Records]:
    """The game, and a new array with the one state. That holds what the seat may not know, too."""
    if id(view) not in _SOURCES:
        raise ValueError(
            "this player needs the very object that an environment's view() returned, as in "
            f"env.unwrapped.view(agent), and not a copy or another value: {view!r:.80}"
        )
    game, state, _ = _SOURCES[id(view)]
    return game, np.frombuffer(bytearray(state), game.state_dtype)
