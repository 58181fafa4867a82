"""A native Stable-Baselines3 `VecEnv`. Importing this module imports torch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from dice_envs.adapters.opponents import OpposedGames
from dice_envs.game import Game
from dice_envs.registry import as_game
from dice_envs.runtime.arrays import Bools, Floats

__all__ = ["DiceVecEnv"]


class DiceVecEnv(VecEnv):
    """Many games like `DiceEnv`'s, as a Stable-Baselines3 `VecEnv`.

    Args:
        game: A name that `make_game` takes, or a game.
        num_envs: How many.
        opponents: A bot's name or an agent, or a list with one for each seat after the learner's.
            By default, the game's `default_bot`.
        seat: The learner's. By default it is drawn for each game.
        illegal_action: "forfeit", so that unmasked algorithms run, or "raise".
        seed: Fixes the first `reset`.
        **options: The game's.

    Raises:
        ValueError: If an argument is unknown or has a bad value.
    """

    render_mode = None

    def __init__(
        self,
        game: str | Game,
        num_envs: int,
        *,
        opponents: Any = None,
        seat: int | str | None = None,
        illegal_action: str = "forfeit",
        seed: int | None = None,
        **options: Any,
    ) -> None:
        self.game = as_game(game, options)
        self._games = OpposedGames(self.game, num_envs, opponents, seat, illegal_action)
        self.num_envs = num_envs
        self._returns, self._lengths = np.zeros(num_envs), np.zeros(num_envs, np.int64)
        self._masks: Bools | None = None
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
        self._returns[:] = self._lengths[:] = 0
        return self._observe()

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        rewards, terminated, truncated = self._games.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        dones = terminated | truncated
        ended = np.flatnonzero(dones)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if len(ended):
            for row, observation in zip(ended.tolist(), self._games.observe(ended)[0], strict=True):
                infos[row] = {
                    "terminal_observation": observation,
                    "TimeLimit.truncated": truncated.item(row),
                    "episode": {"r": self._returns.item(row), "l": self._lengths.item(row)},
                }
            self._returns[ended] = self._lengths[ended] = 0
            self._games.restart(ended)
        return self._observe(), rewards, dones, infos

    def action_masks(self) -> Bools:
        """`[num_envs, actions]`: each learner's legal actions."""
        if self._masks is None:
            raise RuntimeError("call reset() before action_masks()")
        return self._masks

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if indices is not None:
            raise ValueError("the games share their attributes; call set_attr without indices")
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name != "action_masks":
            raise AttributeError(f"env_method supports only 'action_masks', not {method_name!r}")
        masks = self.action_masks()
        return list(masks if indices is None else masks[list(self._get_indices(indices))])

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[None]:
        return [None] * self.num_envs

    def _observe(self) -> Floats:
        observations, self._masks = self._games.observe(self._games.engine.all_rows)
        return observations
