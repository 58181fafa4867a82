"""A native Gymnasium vector environment, whose opponents move in batches."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dice_envs import migrations
from dice_envs.adapters import masked
from dice_envs.adapters.attributes import HasOpponents, SpecWithoutModels
from dice_envs.adapters.opponents import OpposedGames
from dice_envs.adapters.sub_env import SubEnv
from dice_envs.game import Game
from dice_envs.registry import as_game
from dice_envs.rendering.renderer import FRAMES_PER_SECOND, Renderer
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_envs.runtime.checks import check_choice, check_flag, check_integer, check_seed, is_list

_MODES = {mode.value: mode for mode in AutoresetMode}
_SAME_STEP = AutoresetMode.SAME_STEP
# Before 1.4, Gymnasium's RecordEpisodeStatistics miscounts games that restart within the step.
_MISCOUNTS_EPISODES = tuple(map(int, gymnasium.__version__.split(".")[:2])) < (1, 4)


class DiceVectorEnv(HasOpponents, VectorEnv[Any, Any, Any]):
    """Many games like `DiceEnv`'s, as a Gymnasium vector environment.

    Gymnasium's observation wrappers and `NumpyToTorch` need `autoreset_mode="NextStep"`, and before
    Gymnasium 1.4 so does `RecordEpisodeStatistics`. Those versions of that wrapper would miscount
    in the default mode, so the environment puts the right figures in `info["episode"]` itself, and
    the wrapper raises because that key exists.

    It differs from `SyncVectorEnv` in three ways. First, a single seed gives other games than
    `SyncVectorEnv`'s `seed + i`, while a list of seeds gives the same games, more slowly. Second,
    rewards are float32. Third, `call` cannot step or reset a single game, and `set_attr` refuses
    every setting except `opponents`.

    Args:
        game: A name that `make_game` takes, or a game.
        num_envs: How many.
        opponents: A bot's name, an agent, a player, "population", a `Mixture` or, with the agents
            extra, whatever `load_agent` takes. Or a list, with one for each seat after the
            learner's. By default, the game's `default_bot`.
        seat: The learner's. By default it is drawn for each game.
        illegal_action: "forfeit", so that unmasked algorithms run, or "raise".
        dict_observation: Whether an observation is `{"observation", "action_mask"}`, and not the
            plain vector.
        autoreset_mode: "SameStep" restarts a finished game within the step, so every mask has a
            legal action, and its last observation is in `info["final_obs"]`. "NextStep" restarts it
            on the next step, whose action is ignored. "Disabled" leaves that to `reset`.
        max_episode_steps: Truncates an episode after so many steps of the learner, as
            Gymnasium's `TimeLimit` does.
        render_mode: "ansi" or "rgb_array".
        render_seat: Whose view is rendered: a seat's number, "own" or "all".
        **options: The game's.

    Raises:
        ValueError: If an argument is unknown or has a bad value.
    """

    metadata: dict[str, Any] = {"autoreset_mode": AutoresetMode.SAME_STEP}
    spec: Any = SpecWithoutModels()
    dict_observation = False

    __setstate__ = migrations.load_vector_env

    def __init__(
        self,
        game: str | Game,
        num_envs: int = 1,
        *,
        opponents: Any = None,
        seat: int | str | None = None,
        illegal_action: str = "forfeit",
        dict_observation: bool = False,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        render_seat: int | str = "own",
        **options: Any,
    ) -> None:
        self.game, self.num_envs = as_game(game, options), num_envs
        self._games = OpposedGames(self.game, num_envs, opponents, seat, illegal_action)
        self.dict_observation = check_flag("dict_observation", dict_observation)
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
        self.single_observation_space = masked.observation_space(self.game, dict_observation)
        self.single_action_space = spaces.Discrete(self.game.num_actions)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.max_episode_steps = max_episode_steps

    @property
    def max_episode_steps(self) -> int | None:
        """After how many steps an episode is truncated."""
        return self._games.most_steps

    @max_episode_steps.setter
    def max_episode_steps(self, steps: int | None) -> None:
        checked = None if steps is None else check_integer("max_episode_steps", steps, 1)
        self._games.limit_steps(checked)

    @property
    def autoreset_mode(self) -> AutoresetMode:
        """When a finished game restarts."""
        mode: AutoresetMode = self.metadata["autoreset_mode"]
        return mode

    @cached_property
    def envs(self) -> list[SubEnv]:
        """Each game, to look at: it has `DiceEnv`'s methods but for `step` and `reset`."""
        shared = {name: getattr(self, name) for name in ("game", "render_mode", "metadata", "spec")}
        shared["observation_space"] = self.single_observation_space
        shared["action_space"] = self.single_action_space
        return [SubEnv(self._games, row, self._renderer, shared) for row in range(self.num_envs)]

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """`seed` may be a list, and `options["reset_mask"]` picks the games to restart."""
        chosen, seeds = np.ones(self.num_envs, np.bool_), seed
        if isinstance(options, Mapping) and "reset_mask" in options:
            chosen = self._checked_mask(options["reset_mask"])
            options = {key: value for key, value in options.items() if key != "reset_mask"}
            if not is_list(seed) and check_seed(seed) is not None:
                seeds = [seed + row for row in range(self.num_envs)]
        self._games.reset(seeds, options, np.flatnonzero(chosen))
        super().reset(seed=None if is_list(seed) else check_seed(seed))
        masks = self._games.episodes.masks & chosen[:, None]
        return self._observe(), _info(masks, np.zeros_like(chosen), chosen)

    def step(self, actions: Any) -> tuple[Any, Floats, Bools, Bools, dict[str, Any]]:
        games, episodes, mode = self._games, self._games.episodes, self.metadata["autoreset_mode"]
        if mode is not _SAME_STEP:
            waiting = episodes.over.nonzero()[0]
            if len(waiting) and mode is AutoresetMode.DISABLED:
                raise RuntimeError(
                    f"game {waiting[0]} is over; call reset(options={{'reset_mask': …}})"
                )
        ended = games.step(actions)
        results = episodes.rewards.copy(), episodes.terminated.copy(), episodes.truncated.copy()
        forfeited, extras = episodes.forfeited.copy(), {}
        if mode is not _SAME_STEP:
            games.restart(waiting)
        elif ended:
            rows = games.ended()
            # A forfeit belongs to the game that ended, and this step's info to the next game.
            extras, forfeited = self._final_info(rows, forfeited), np.zeros(self.num_envs, np.bool_)
            games.restart(rows)
        info = _info(episodes.masks, forfeited, self._everyone.copy())
        info.update(extras)
        return self._observe(), *results, info

    def action_masks(self) -> Bools:
        """`[num_envs, actions]`: each learner's legal actions."""
        self._games.require_reset("action_masks")
        return self._games.episodes.masks.copy()

    def render(self) -> tuple[Any, ...]:
        return self.call("render")

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """The result of a method, or the value of an attribute, for each of `envs`."""
        found = (getattr(env, name) for env in self.envs)
        return tuple(each(*args, **kwargs) if callable(each) else each for each in found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """The value of an attribute, for each of `envs`."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set "opponents" or a value of your own: one for all `envs`, or a list with one each."""
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(
                f"expected a value for each of {self.num_envs} games, not {len(values)}"
            )
        if name == "opponents":
            self._games.assign(dict(enumerate(values)))
            return
        for env, value in zip(self.envs, values, strict=True):
            env.attach(name, value)

    @cached_property
    def _everyone(self) -> Bools:
        return np.ones(self.num_envs, np.bool_)

    def _observe(self) -> Any:
        episodes = self._games.episodes
        return masked.observed(episodes.observations.copy(), episodes.masks, self.dict_observation)

    def _checked_mask(self, mask: Any) -> Bools:
        wanted = f"reset_mask must be a NumPy array of {self.num_envs} booleans, not all false"
        if not isinstance(mask, np.ndarray) or mask.dtype != np.bool_:
            raise TypeError(wanted)
        if mask.shape != (self.num_envs,) or not mask.any():
            raise ValueError(wanted)
        return mask.copy()

    def _final_info(self, rows: Ints, forfeited: Bools) -> dict[str, Any]:
        """What the info says of the games that have ended, before they restart within the step."""
        episodes = self._games.episodes
        over, last = episodes.over.copy(), np.empty(self.num_envs, object)
        masks = np.zeros(episodes.masks.shape, np.bool_)
        for row in rows.tolist():
            masks[row] = mask = episodes.masks[row]
            vector = episodes.observations[row].copy()
            last[row] = masked.observed(vector, mask, self.dict_observation)
        info = _info(masks, forfeited, over.copy())
        final = {"final_obs": last, "_final_obs": over, "final_info": info, "_final_info": over}
        if _MISCOUNTS_EPISODES:
            # These are the right figures. The wrapper finds its key taken, and raises.
            totals = {"r": episodes.returns * over, "l": episodes.lengths * over}
            final |= {"episode": totals, "_episode": over}
        return final


def _info(masks: Bools, forfeited: Bools, present: Bools) -> dict[str, Any]:
    """`DiceEnv`'s infos as Gymnasium batches them: "_key" marks the games that have "key"."""
    return {
        "action_mask": masks.view(masked.INT8).copy(),
        "forfeit": forfeited,
        "_action_mask": present,
        "_forfeit": present.copy(),
    }
