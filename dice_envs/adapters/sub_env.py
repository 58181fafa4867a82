"""One game of a vector environment, as its `call`, `get_attr` and `set_attr` reach it."""

from typing import Any

from dice_envs.adapters.opponents import OpposedGames
from dice_envs.rendering.renderer import Renderer
from dice_envs.runtime.arrays import Bools


class SubEnv:
    """It answers as a `DiceEnv` does, but only the vector environment steps or resets it."""

    def __init__(self, games: OpposedGames, row: int, renderer: Renderer, shared: Any) -> None:
        self._games, self._row, self._renderer, self._shared = games, row, renderer, shared

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("_shared", ()):
            return self._shared[name]
        raise AttributeError(
            f"a game of a native vector environment has no {name!r}; for all that a DiceEnv has, "
            'use vectorization_mode="sync" or DummyVecEnv'
        )

    @property
    def seat(self) -> int:
        return int(self._games.seats[self._row])

    @property
    def opponents(self) -> Any:
        return self._games.opponents_of(self._row)

    @opponents.setter
    def opponents(self, opponents: Any) -> None:
        self._games.assign({self._row: opponents})

    def view(self) -> Any:
        self._games.require_reset("view")
        return self._games.engine.view(self._row, self.seat)

    def action_masks(self) -> Bools:
        self._games.require_reset("action_masks")
        return self._games.episodes.masks[self._row].flatten()

    def action_name(self, action: int) -> str:
        return self._games.game.action_name(action)

    def action_id(self, name: str) -> int:
        return self._games.game.action_id(name)

    def render(self) -> Any:
        self._games.require_reset("render")
        return self._renderer.render(self._games.engine, self.seat, self._row)

    def attach(self, name: str, value: Any) -> None:
        """Keep a value of the user's. One that the game would not heed is refused."""
        if (
            name.startswith("_")
            or hasattr(SubEnv, name)
            or name in self._shared
            or _is_setting(self._games, name)
        ):
            raise ValueError(f"{name!r} cannot be set; give it when you create the environment")
        setattr(self, name, value)


def _is_setting(games: OpposedGames, name: str) -> bool:
    settings = ("illegal_action", "dict_observation", "render_seat", "max_episode_steps")
    return name in (*settings, *games.game.option_values())
