"""A native Stable-Baselines3 `VecEnv`. Importing this module imports torch."""

import time
from collections.abc import Sequence
from functools import cached_property, partialmethod
from typing import Any

from gymnasium import spaces
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from dice_envs import migrations
from dice_envs.adapters.attributes import HasOpponents, pass_opponents_through_wrappers
from dice_envs.adapters.opponents import OpposedGames
from dice_envs.adapters.sub_env import SubEnv
from dice_envs.game import Game
from dice_envs.registry import as_game
from dice_envs.rendering.renderer import Renderer
from dice_envs.runtime.arrays import Bools, Floats
from dice_envs.runtime.checks import as_builtin, check_choice

__all__ = ["DiceVecEnv"]

pass_opponents_through_wrappers()


class DiceVecEnv(HasOpponents, VecEnv):
    """Many games like `DiceEnv`'s, as a Stable-Baselines3 `VecEnv`.

    It reports episodes as `Monitor` does, so `evaluate_policy` gives true returns under
    `VecNormalize`.

    Args:
        game: A name that `make_game` takes, or a game.
        num_envs: How many.
        opponents: A bot's name, an agent, a player, "population", a `Mixture` or, with the agents
            extra, whatever `load_agent` takes. Or a list, with one for each seat after the
            learner's. By default, the game's `default_bot`.
        seat: The learner's. By default it is drawn for each game.
        illegal_action: "forfeit", so that unmasked algorithms run, or "raise".
        seed: Fixes the first `reset`.
        render_mode: "ansi" or "rgb_array".
        render_seat: Whose view is rendered: a seat's number, "own" or "all".
        **options: The game's.

    Raises:
        ValueError: If an argument is unknown or has a bad value.
    """

    __setstate__ = partialmethod(migrations.load_vec_env, renderer_type=Renderer)

    def __init__(
        self,
        game: str | Game,
        num_envs: int,
        *,
        opponents: Any = None,
        seat: int | str | None = None,
        illegal_action: str = "forfeit",
        seed: int | None = None,
        render_mode: str | None = None,
        render_seat: int | str = "own",
        **options: Any,
    ) -> None:
        self.game = as_game(game, options)
        self._games = OpposedGames(self.game, num_envs, opponents, seat, illegal_action)
        if render_mode is not None:
            check_choice("render_mode", render_mode, ("ansi", "rgb_array"))
        self.num_envs, self.render_mode = num_envs, render_mode
        self._renderer = Renderer(self.game, render_mode, render_seat)
        self._started_at = time.time()
        self._actions: Any = None
        super().__init__(
            num_envs, self.game.observation_space(), spaces.Discrete(self.game.num_actions)
        )
        if seed is not None:
            self.seed(seed)

    def reset(self) -> Floats:
        if any(options != self._options[0] for options in self._options):
            raise ValueError("set_options takes one position for all the games, not one for each")
        self._games.reset(self._seeds[0], self._options[0])
        self._reset_seeds()
        self._reset_options()
        return self._games.episodes.observations.copy()

    def set_options(self, options: Any = None) -> None:
        super().set_options(as_builtin(options))

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        games, episodes = self._games, self._games.episodes
        ended = games.step(self._actions)
        rewards, dones = episodes.rewards.copy(), episodes.over.copy()
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if ended:
            rows, elapsed = games.ended(), round(time.time() - self._started_at, 6)
            for row in rows.tolist():
                infos[row] = {
                    "terminal_observation": episodes.observations[row].copy(),
                    "TimeLimit.truncated": episodes.truncated.item(row),
                    "episode": {
                        "r": episodes.returns.item(row),
                        "l": episodes.lengths.item(row),
                        "t": elapsed,
                    },
                }
                if episodes.forfeited[row]:
                    infos[row]["forfeit"] = True
            games.restart(rows)
        return episodes.observations.copy(), rewards, dones, infos

    def action_masks(self) -> Bools:
        """`[num_envs, actions]`: each learner's legal actions."""
        self._games.require_reset("action_masks")
        return self._games.episodes.masks.copy()

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        rows = self._get_indices(indices)
        if hasattr(self, attr_name) and attr_name != "opponents":
            return [getattr(self, attr_name) for _ in rows]
        return [getattr(self._envs[row], attr_name) for row in rows]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name == "opponents":
            rows = (range(self.num_envs)[row] for row in self._get_indices(indices))
            self._games.assign(dict.fromkeys(rows, value))
            return
        if indices is not None and hasattr(self, attr_name):
            raise ValueError(f"the games share {attr_name!r}; call set_attr without indices")
        for row in self._get_indices(indices):
            self._envs[row].attach(attr_name, value)
        if indices is None:
            setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "action_masks" and indices is None:
            return list(self.action_masks())
        envs = (self._envs[row] for row in self._get_indices(indices))
        return [getattr(env, method_name)(*args, **kwargs) for env in envs]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """True of `Monitor`, whose "episode" is in the info of each game that ends."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Any]:
        return (
            self.env_method("render") if self.render_mode == "rgb_array" else [None] * self.num_envs
        )

    def render(self, mode: str | None = None) -> Any:
        """The games' frames as one tiled image, or their texts one after another."""
        if self.render_mode == "ansi" and mode in (None, "ansi"):
            return "\n\n".join(self.env_method("render"))
        return super().render(mode)

    @cached_property
    def _envs(self) -> list[SubEnv]:
        shared = {"game": self.game, "render_mode": self.render_mode}
        return [SubEnv(self._games, row, self._renderer, shared) for row in range(self.num_envs)]
