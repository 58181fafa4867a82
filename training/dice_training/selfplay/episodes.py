"""The training games as Stable-Baselines3's callbacks and logs expect to see them."""

import time
from typing import Any, NoReturn

import numpy as np
from gymnasium.spaces import Discrete
from stable_baselines3.common.vec_env import VecEnv

from dice_envs.runtime.arrays import Floats
from dice_training.selfplay.collector import Collector
from dice_training.selfplay.variant import Step


class TrainingGames(VecEnv):
    """What `get_env()` gives: the games that the model is playing, to look at but not to step."""

    render_mode = None

    def __init__(self, collector: Collector) -> None:
        self._engine = collector.engine
        self.game, count = collector.engine.game, len(collector.engine.all_rows)
        self._returns, self._lengths = np.zeros(count), np.zeros(count, np.int64)
        self._seen_from_start = np.ones(count, np.bool_)
        self._started_at = time.time()
        super().__init__(count, self.game.observation_space(), Discrete(self.game.num_actions))

    def report(self, step: Step, paid: Floats) -> dict[str, Any]:
        """A callback's locals. A game's `rewards` are those of its first seat that is learning."""
        rows, dones = self._engine.all_rows, step.terminated | step.truncated
        rewards = paid[rows, step.learners.argmax(axis=1)]
        self._returns += rewards
        self._lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in rows]
        elapsed = round(time.time() - self._started_at, 6)
        for row in np.flatnonzero(dones).tolist():
            infos[row]["TimeLimit.truncated"] = step.truncated.item(row)
            if self._seen_from_start[row]:
                totals = {"r": self._returns.item(row), "l": self._lengths.item(row)}
                infos[row]["episode"] = totals | {"t": elapsed}
        self._returns[dones], self._lengths[dones], self._seen_from_start[dones] = 0, 0, True
        return {
            "step": step,
            "actions": step.actions,
            "action_masks": step.action_masks,
            "new_obs": self._engine.observe(rows)[0],
            "rewards": rewards,
            "all_rewards": paid,
            "dones": dones,
            "infos": infos,
        }

    def miss_steps(self) -> None:
        """The games go on unreported, so the totals of those in progress will not be whole."""
        self._seen_from_start[:] = False

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any
    ) -> list[Any]:
        engine, rows = self._engine, np.array([*self._get_indices(indices)], np.int64)
        if method_name == "action_masks":
            return list(engine.observe(engine.all_rows[rows])[1])
        if method_name == "view":
            return [engine.view(row, int(engine.states["to_move"][row])) for row in rows]
        raise AttributeError(f"env_method takes 'action_masks' or 'view' here, not {method_name!r}")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise RuntimeError(
            "these are the self-play games, which only learn() plays. For games of your own use "
            "dice_envs.sb3.DiceVecEnv(model.game, n), and to judge the model, play_match"
        )

    reset = step_async = step_wait = set_attr = seed = set_options = _refuse
