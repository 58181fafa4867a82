"""A native Gymnasium vector environment, whose opponents move in batches."""

from collections.abc import Mapping
from functools import cached_property
from itertools import repeat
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
from dice_envs.runtime.arrays import Bools, Floats
from dice_envs.runtime.checks import check_choice, check_flag, check_integer, check_seed, is_list

_MODES = {mode.value: mode for mode in AutoresetMode}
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
        if max_episode_steps is not None:
            max_episode_steps = check_integer("max_episode_steps", max_episode_steps, 1)
        self.max_episode_steps = max_episode_steps
        self._over = np.zeros(num_envs, np.bool_)
        self._episodes = np.zeros((2, num_envs))  # the return and the length so far, of each game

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
        self._over = self._over & ~chosen
        self._episodes[:, chosen] = 0
        observations = self._observe()
        return observations, _info(self._masks & chosen[:, None], np.zeros_like(chosen), chosen)

    def step(self, actions: Any) -> tuple[Any, Floats, Bools, Bools, dict[str, Any]]:
        games, mode = self._games, self.autoreset_mode
        if mode == AutoresetMode.DISABLED and self._over.any():
            raise RuntimeError(
                f"game {self._over.argmax()} is over; call reset(options={{'reset_mask': …}})"
            )
        skip = self._over if mode == AutoresetMode.NEXT_STEP else None
        rewards, terminated, truncated = games.step(actions, skip)
        self._episodes[0] += rewards
        self._episodes[1] += 1
        if self.max_episode_steps is not None:
            truncated |= (self._episodes[1] >= self.max_episode_steps) & ~self._over
        over, forfeited, extras = terminated | truncated, games.forfeited, {}
        if mode == AutoresetMode.SAME_STEP:
            extras = self._final_info(over) if over.any() else {}
            # A forfeit belongs to the game that ended, and this step's info to the next game.
            restarting, forfeited = over, np.zeros_like(over)
        else:
            restarting, self._over = self._over, over
        if restarting.any():
            games.restart(np.flatnonzero(restarting))
            self._episodes[:, restarting] = 0
        observations = self._observe()
        info = _info(self._masks, forfeited, np.ones_like(over))
        return observations, rewards, terminated, truncated, info | extras

    def action_masks(self) -> Bools:
        """`[num_envs, actions]`: each learner's legal actions."""
        self._games.require_reset("action_masks")
        return self._masks.copy()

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

    def _observe(self) -> Any:
        observations, self._masks = self._games.observe(self._games.engine.all_rows)
        return masked.observed(observations, self._masks, self.dict_observation)

    def _checked_mask(self, mask: Any) -> Bools:
        wanted = f"reset_mask must be a NumPy array of {self.num_envs} booleans, not all false"
        if not isinstance(mask, np.ndarray) or mask.dtype != np.bool_:
            raise TypeError(wanted)
        if mask.shape != (self.num_envs,) or not mask.any():
            raise ValueError(wanted)
        return mask.copy()

    def _final_info(self, over: Bools) -> dict[str, Any]:
        """What the info says of the games that have ended, before they restart within the step."""
        rows, masks = np.flatnonzero(over), np.zeros_like(self._masks)
        observations, masks[rows] = self._games.observe(rows)
        last = np.full(self.num_envs, None, object)
        each = map(masked.observed, observations, masks[rows], repeat(self.dict_observation))
        last[rows] = np.fromiter(each, object, len(rows))
        info = _info(masks, self._games.forfeited, over)
        final = {"final_obs": last, "_final_obs": over, "final_info": info, "_final_info": over}
        if _MISCOUNTS_EPISODES:
            # These are the right figures. The wrapper finds its key taken, and raises.
            returns, lengths = self._episodes * over
            final |= {"episode": {"r": returns, "l": lengths.astype(int)}, "_episode": over}
        return final


def _info(masks: Bools, forfeited: Bools, present: Bools) -> dict[str, Any]:
    """`DiceEnv`'s infos as Gymnasium batches them: "_key" marks the games that have "key"."""
    info = {"action_mask": masks.astype(np.int8), "forfeit": forfeited}
    return info | {f"_{key}": present.copy() for key in info}
