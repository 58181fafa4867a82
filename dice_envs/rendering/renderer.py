"""The render modes that all environments share."""

from typing import Any

import numpy as np

from dice_envs.runtime.base import BaseGame
from dice_envs.runtime.checks import check_choice, check_integer
from dice_envs.runtime.engine import Engine

RENDER_MODES = ["ansi", "rgb_array", "human"]
FRAMES_PER_SECOND = 2


class Renderer:
    """`render_seat` is a seat's number, "own" for whoever is playing, or "all" to show all dice."""

    def __init__(self, game: BaseGame, render_mode: str | None, render_seat: int | str) -> None:
        self._mode = render_mode
        if render_mode is not None:
            check_choice("render_mode", render_mode, RENDER_MODES)
        self._seat: int | str = (
            check_choice("render_seat, unless a number,", render_seat, ("all", "own"))
            if isinstance(render_seat, str)
            else check_integer("render_seat", render_seat, 0, game.num_players - 1)
        )
        self._window: Any = None

    def render(self, engine: Engine, own_seat: int, row: int = 0) -> Any:
        if self._mode is None:
            raise ValueError(f"create the environment with a render_mode: one of {RENDER_MODES}")
        game = engine.game
        if self._seat == "all":
            views = [engine.view(row, seat) for seat in range(game.num_players)]
        else:
            views = [engine.view(row, own_seat if self._seat == "own" else int(self._seat))]
        if self._mode == "ansi":
            return game.describe(*views)
        try:
            picture = game.draw(*views)
            if self._mode == "rgb_array":
                return np.array(picture)
            from dice_envs.rendering.window import Window
        except ModuleNotFoundError as error:
            raise ImportError(
                f"render_mode={self._mode!r} needs {error.name}: install dice-envs with its "
                'render extra, as in pip install ".[render]"'
            ) from error
        self._window = self._window or Window(game.title, picture.size)
        return self._window.show(picture, FRAMES_PER_SECOND)

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_window": None}
