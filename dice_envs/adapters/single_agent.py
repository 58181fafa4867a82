"""Any of our games as a Gymnasium environment: one learner, against opponents."""

from typing import Any

import gymnasium
from gymnasium import spaces

from dice_envs.adapters import masked
from dice_envs.adapters.attributes import (
    HasOpponents,
    SpecWithoutModels,
    pass_opponents_through_wrappers,
)
from dice_envs.adapters.opponents import OpposedGames
from dice_envs.game import Game
from dice_envs.idle_reads import note_move, note_read
from dice_envs.registry import as_game
from dice_envs.rendering.renderer import FRAMES_PER_SECOND, RENDER_MODES, Renderer
from dice_envs.runtime.arrays import Bools
from dice_envs.runtime.checks import check_flag, check_seed


class DiceEnv(HasOpponents, gymnasium.Env[Any, Any]):
    """One learner against opponents, as a Gymnasium environment.

    The episode ends when the learner is out. A game that ends before the learner's first move is
    dealt again. Every info has the same two keys, `action_mask` and `forfeit`.

    Assigning to `opponents` takes effect from the next game that is dealt. A bad value raises at
    once and changes nothing.

    The `set_attr` of Stable-Baselines3 assigns to the outermost wrapper. So importing `dice_envs`
    makes wrappers and vector environments pass `opponents` on to this one. A wrapper that sets
    `self.opponents` itself keeps its own value.

    `set_attr("opponents", …)` works on other libraries' vector environments too. Gymnasium reads a
    list there as one value for each game, so give opponents by seat as `[seats] * num_envs`. In
    worker processes, write the id as "dice_envs:dice_envs/BluffersDice-v0", which imports the
    package there.

    Args:
        game: A name that `make_game` takes, or a game.
        opponents: A bot's name, an agent, a player, "population", a `Mixture` or, with the agents
            extra, whatever `load_agent` takes. Or a list, with one for each seat after the
            learner's. By default, the game's `default_bot`.
        seat: The learner's. By default it is drawn for each game.
        illegal_action: "forfeit", so that unmasked algorithms run, or "raise".
        dict_observation: Whether an observation is `{"observation", "action_mask"}`, and not the
            plain vector.
        render_mode: "ansi", "rgb_array" or "human".
        render_seat: Whose view is rendered: a seat's number, "own" or "all".
        **options: The game's.

    Raises:
        ValueError: If an argument is unknown or has a bad value.
    """

    metadata = {
        "render_modes": RENDER_MODES,
        "render_fps": FRAMES_PER_SECOND,
        "has_dice_opponents": True,
    }
    spec: Any = SpecWithoutModels()
    dict_observation = False

    def __init__(
        self,
        game: str | Game,
        *,
        opponents: Any = None,
        seat: int | str | None = None,
        illegal_action: str = "forfeit",
        dict_observation: bool = False,
        render_mode: str | None = None,
        render_seat: int | str = "own",
        **options: Any,
    ) -> None:
        pass_opponents_through_wrappers()
        self.game, self.render_mode = as_game(game, options), render_mode
        self._games = OpposedGames(self.game, 1, opponents, seat, illegal_action)
        self.dict_observation = check_flag("dict_observation", dict_observation)
        self._renderer = Renderer(self.game, render_mode, render_seat)
        self.observation_space = masked.observation_space(self.game, dict_observation)
        self.action_space = spaces.Discrete(self.game.num_actions)

    @property
    def seat(self) -> int:
        """The learner's seat in this game."""
        return int(self._games.seats[0])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        note_move(self)
        self._games.reset(seed, options)
        if seed is not None:
            super().reset(seed=check_seed(seed))
        return self._observe(forfeit=False)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        note_move(self)
        self._games.step_one(action)
        _, _, rewards, terminated, truncated, forfeited, _, _, _, _ = self._games.episodes
        observation, info = self._observe(forfeited.item())
        return observation, rewards.item(), terminated.item(), truncated.item(), info

    def action_masks(self) -> Bools:
        """The learner's legal actions."""
        note_read(self)
        self._games.require_reset("action_masks")
        return self._games.episodes.masks.flatten()

    def view(self) -> Any:
        """What the learner may know, as a frozen dataclass."""
        note_read(self)
        self._games.require_reset("view")
        return self._games.engine.view(0, self.seat)

    def action_name(self, action: int) -> str:
        """The name of an action id."""
        return self.game.action_name(action)

    def action_id(self, name: str) -> int:
        """The id of an action's name."""
        return self.game.action_id(name)

    def render(self) -> Any:
        self._games.require_reset("render")
        return self._renderer.render(self._games.engine, self.seat)

    def close(self) -> None:
        self._renderer.close()

    def _observe(self, forfeit: bool) -> tuple[Any, dict[str, Any]]:
        """Every info has the same keys, because Minari and others store them as columns."""
        if self.render_mode == "human":
            self.render()
        episodes = self._games.episodes
        observation, mask = episodes.observations.flatten(), episodes.masks.flatten()
        observation = masked.observed(observation, mask, self.dict_observation)
        return observation, {"action_mask": mask.view(masked.INT8), "forfeit": forfeit}
