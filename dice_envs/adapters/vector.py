"""A native Gymnasium vector environment, whose opponents move in batches."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dice_envs.adapters.opponents import OpposedGames
from dice_envs.game import Game
from dice_envs.registry import as_game
from dice_envs.rendering.renderer import FRAMES_PER_SECOND, Renderer
from dice_envs.runtime.arrays import Bools, Floats
from dice_envs.runtime.checks import check_choice, check_seed

_MODES = {mode.value: mode for mode in (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP)}


class DiceVectorEnv(VectorEnv[Any, Any, Any]):
    """Many games like `DiceEnv`'s, as a Gymnasium vector environment.

    Args:
        game: A name that `make_game` takes, or a game.
        num_envs: How many.
        opponents: A bot's name or an agent, or a list with one for each seat after the learner's.
            By default, the game's `default_bot`.
        seat: The learner's. By default it is drawn for each game.
        illegal_action: "forfeit", so that unmasked algorithms run, or "raise".
        autoreset_mode: "SameStep" restarts a finished game within the step, so every mask has a
            legal action, and its last observation is in `info["final_obs"]`. "NextStep" restarts it
            on the next step, whose action is ignored.
        render_mode: "ansi" or "rgb_array".
        render_seat: Whose view is rendered: a seat's number, "own" or "all".
        **options: The game's.

    Raises:
        ValueError: If an argument is unknown or has a bad value.
    """

    metadata: dict[str, Any] = {"autoreset_mode": AutoresetMode.SAME_STEP}

    def __init__(
        self,
        game: str | Game,
        num_envs: int = 1,
        *,
        opponents: Any = None,
        seat: int | str | None = None,
        illegal_action: str = "forfeit",
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        render_mode: str | None = None,
        render_seat: int | str = "own",
        **options: Any,
    ) -> None:
        self.game, self.num_envs = as_game(game, options), num_envs
        self._games = OpposedGames(self.game, num_envs, opponents, seat, illegal_action)
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        self.metadata = {
            "autoreset_mode": _MODES[check_choice("autoreset_mode", mode, _MODES)],
            "render_modes": ["ansi", "rgb_array"],
            "render_fps": FRAMES_PER_SECOND,
        }
        if render_mode is not None:
            check_choice("render_mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        self._renderer = Renderer(self.game, render_mode, render_seat)
        self.single_observation_space = self.game.observation_space()
        self.single_action_space = spaces.Discrete(self.game.num_actions)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._over = np.zeros(num_envs, np.bool_)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        self._games.reset(seed, options)
        super().reset(seed=check_seed(seed))
        self._over = np.zeros(self.num_envs, np.bool_)
        return self._observe()

    def step(self, actions: Any) -> tuple[Floats, Floats, Bools, Bools, dict[str, Any]]:
        games, final = self._games, {}
        if self.metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP:
            rewards, terminated, truncated = games.step(actions, skip=self._over)
            games.restart(np.flatnonzero(self._over))
            self._over = terminated | truncated
        else:
            rewards, terminated, truncated = games.step(actions)
            if (over := terminated | truncated).any():
                final = self._final_info(over)
                games.restart(np.flatnonzero(over))
        observations, info = self._observe()
        return observations, rewards, terminated, truncated, info | final

    def action_masks(self) -> Bools:
        """`[num_envs, actions]`: each learner's legal actions."""
        self._games.require_reset("action_masks")
        return self._masks.copy()

    def render(self) -> tuple[Any, ...]:
        self._games.require_reset("render")
        engine, seats = self._games.engine, self._games.seats.tolist()
        return tuple(self._renderer.render(engine, seat, row) for row, seat in enumerate(seats))

    def _observe(self) -> tuple[Floats, dict[str, Any]]:
        observations, self._masks = self._games.observe(self._games.engine.all_rows)
        present = np.ones(self.num_envs, np.bool_)
        return observations, {"action_mask": self._masks.astype(np.int8), "_action_mask": present}

    def _final_info(self, over: Bools) -> dict[str, Any]:
        rows = np.flatnonzero(over)
        last = np.full(self.num_envs, None, object)
        last[rows] = np.fromiter(self._games.observe(rows)[0], object, len(rows))
        return {"final_obs": last, "_final_obs": over, "final_info": {}, "_final_info": over}
