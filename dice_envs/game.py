"""What a game provides: its rules and its observation. All the rest has a default."""

import inspect
import re
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MethodType
from typing import TYPE_CHECKING, Any, ClassVar, Concatenate, Generic, ParamSpec, TypeVar

import numpy as np

from dice_envs.adapters.aec import DiceAECEnv
from dice_envs.adapters.batch import Batch
from dice_envs.adapters.parallel import DiceParallelEnv
from dice_envs.agents import Agent, RandomBot
from dice_envs.jit import inlined_kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints, Records
from dice_envs.runtime.base import BaseGame
from dice_envs.runtime.core import CORE_FIELDS, forfeit, seat_to_move, winners
from dice_envs.runtime.layout import Symmetry, lay_out, options_record
from dice_envs.text.wording import I_WILL, PLEASE, seat_name, status_line

if TYPE_CHECKING:
    from PIL.Image import Image

Arguments = ParamSpec("Arguments")
Made = TypeVar("Made")
RULE_KERNELS = ("start_game", "is_legal", "play")


@dataclass(frozen=True)
class Options:
    num_players: int = 2


@dataclass(frozen=True)
class View:
    """What a seat may know, in a game that has no view of its own.

    Attributes:
        seat: Whose view this is.
        to_move: The seat to move, or None once the game is over.
        winners: The seats that share the win.
        observation: The values of each section of the seat's observation.
    """

    seat: int
    to_move: int | None
    winners: tuple[int, ...]
    observation: dict[str, tuple[float, ...]]


class _OnClassOrGame(Generic[Arguments, Made]):
    """Like a classmethod, but called on a game it is given that game, whose options then count."""

    def __init__(self, function: Callable[Concatenate[Any, Arguments], Made]) -> None:
        self._function = function

    def __get__(self, game: Any, game_type: type) -> Callable[Arguments, Made]:
        return MethodType(self._function, game_type if game is None else game)


class Game(BaseGame):
    """A game under one choice of options. It is immutable, and holds no game in progress.

    A subclass gives `name`, `action_names`, `state_fields`, `observation_sections`, and the four
    kernels `start_game`, `is_legal`, `play` and `write_observation`. Its docstring is its rules.

    A kernel's `game` is one state: a record with `state_fields`, `to_move` and `won`. Its `rules`
    is a record of the options that are numbers or flags, and `rules.at.NAME` is where a section
    of the observation starts.

    Args:
        **options: The fields of `options_type`.

    Attributes:
        name: In lower case, for configs and ids.
        version: Rises with any change to the rules, the observation or the actions.
        title: The name as people read it.
        options_type: A frozen dataclass that checks its values, with a default for each. It has
            `num_players`, from 2 to 16.
        neutral_options: Those that an agent need not be trained for.
        one_learner_options: Those that the Gymnasium and Stable-Baselines3 environments set.
        action_names: By action id. Set it in `__init__` if it depends on the options.
        state_fields: The state, as the fields of a NumPy structured type.
        perfect_information: True if all but the rolls to come is public. A game with hidden
            information defines `redraw_hidden`.
        perfect_recall: True if an observation holds all that its seat has seen and done.
        zero_sum: True if the seats' returns sum to zero in every game, under all options.
        max_return: No seat's return is further from zero, unless the option `reward` is "dense".
        position_keys: What `reset(options=…)` takes and hands to `set_up`.
        bots: By name, the weakest first. Each is called with the game. `random` is always there.
        default_bot: The opponent where none is named. By default, the last of `bots`.
        population: Is called with the game, and gives the `Population` that "population" names.
        stats: Behaviour statistics by name. Each is the ratio of two of `count_stats`'s counts.
        privileged_size: The length of the vector that `write_privileged` fills.
        options: The options, as an `options_type`.
        num_players: How many seats there are.
        layout: The slice of each section of an observation.
        observation_size: The length of an observation.
        num_actions: How many actions there are.

    Raises:
        ValueError: If an option is unknown or has a bad value.
    """

    version = 0
    options_type: ClassVar[Any] = Options
    neutral_options: ClassVar[tuple[str, ...]] = ()
    one_learner_options = {}
    position_keys: ClassVar[tuple[str, ...]] = ()
    state_fields: ClassVar[Any] = ()
    perfect_information: ClassVar[bool] = False
    perfect_recall = False
    zero_sum: ClassVar[bool] = False
    max_return = 1.0
    bots = {}
    population: ClassVar[Any] = None
    stats: ClassVar[Mapping[str, tuple[int, int]]] = {}
    privileged_size = 0
    write_mask: ClassVar[Any] = None  # a kernel that gives all of `is_legal` at once, for speed
    forfeit: ClassVar[Any] = staticmethod(forfeit)

    def __init_subclass__(cls) -> None:
        own = vars(cls)
        if "name" in own and "title" not in own:
            cls.title = str(cls.name).replace("_", " ").title()
        if "is_legal" in own and "write_mask" not in own:
            cls.write_mask = None  # an inherited one would follow the old rules
        if "state_fields" in own:
            cls.state_dtype = np.dtype([*CORE_FIELDS, *cls.state_fields], align=True)
        if "bots" in own or not cls.bots:
            cls.bots = {"random": RandomBot, **cls.bots}
            inherited = getattr(cls, "default_bot", "random")
            if "default_bot" not in own and (inherited == "random" or inherited not in cls.bots):
                cls.default_bot = [*cls.bots][-1]

    def __init__(self, /, **options: Any) -> None:
        super().__init__(**options)
        self.layout = lay_out(self.observation_sections())
        self.rules = self.make_rules()

    # The rules and the observation

    @staticmethod
    @abstractmethod
    def start_game(game: Any, rules: Any) -> None:
        """A kernel: set every field for a new game, and `game.to_move`."""

    @staticmethod
    @abstractmethod
    def is_legal(game: Any, rules: Any, action: int) -> bool:
        """A kernel: whether the seat to move may take this action. Some action always is."""

    @staticmethod
    @abstractmethod
    def play(game: Any, rules: Any, action: int, rewards: Floats) -> None:
        """A kernel: apply a legal action, and add what it pays each seat to `rewards`."""

    @abstractmethod
    def observation_sections(self) -> Mapping[str, int]:
        """The size of each section of an observation, by name and in order."""

    @staticmethod
    @abstractmethod
    def write_observation(game: Any, rules: Any, seat: int, vector: Floats) -> None:
        """A kernel: write what `seat` may know into a vector of zeros, within -1 and 1."""

    # For training and search

    @staticmethod
    @inlined_kernel
    def write_privileged(game: Any, rules: Any, seat: int, vector: Floats) -> None:
        """A kernel: write what `seat` cannot see, for a central critic."""

    @staticmethod
    @inlined_kernel
    def count_stats(game: Any, rules: Any, action: int, counts: Ints) -> None:
        """A kernel: add the action that is about to be played to the counts behind `stats`."""

    def make_rules(self) -> Records:
        """The kernels' `rules`, as an array of one record."""
        return options_record(self.option_values(), self.layout)

    def symmetry(self) -> Symmetry | None:
        """The parts of the game that are nearly alike, so that a network can share weights."""
        return None

    def set_up(self, states: Records, position: Mapping[str, Any]) -> None:
        """Turn the new game in `states[0]` into `position`, or raise ValueError."""
        raise ValueError(f"{self.title} has position_keys, and so must define set_up")

    def redraw_hidden(self, states: Records, seat: int) -> None:
        """Draw anew all in `states[0]` that `seat` cannot see."""
        if not self.perfect_information:
            raise ValueError(
                f"{self.title} does not say what a seat cannot see; define redraw_hidden, "
                "or set perfect_information = True"
            )

    # For people and language models

    def view(self, state: Any, seat: int) -> Any:
        """What `seat` may know, as a frozen dataclass with `seat`, `to_move` and `winners`."""
        vectors = np.empty((1, self.observation_size), np.float32)
        masks = np.empty((1, self.num_actions), np.bool_)
        states, rows = np.array([state], self.state_dtype), np.zeros(1, np.int64)
        self.kernels.observe(states, self.rules, rows, rows + seat, vectors, masks)
        sections = {name: tuple(vectors[0, part].tolist()) for name, part in self.layout.items()}
        return View(seat, seat_to_move(state), winners(state), sections)

    def rules_text(self) -> str:
        """The rules under these options, for a player to read."""
        rules = inspect.cleandoc(type(self).__doc__ or f"{self.title} does not state its rules.")
        options = ", ".join(f"{key}={value}" for key, value in self.option_values().items())
        paragraphs = (" ".join(paragraph.split()) for paragraph in rules.split("\n\n"))
        return "\n".join([*paragraphs, f"Options: {options}."])

    def describe(self, *views: Any) -> str:
        """In words, all that these seats' views of one moment show."""
        lines = [
            f"{seat_name(view.seat)} sees {name}: {_plainly(value)}"
            for view in views
            for name, value in (view.observation if type(view) is View else vars(view)).items()
            if name not in ("seat", "to_move", "winners")
        ]
        return "\n".join([*lines, status_line(views[0])])

    def draw(self, *views: Any) -> "Image":
        """The same as a picture. Needs the render extra."""
        from dice_envs.rendering.canvas import text_picture

        return text_picture(self.title, status_line(views[0]), self.describe(*views))

    def describe_moves(self, mask: Bools) -> str:
        """The legal moves, briefly."""
        return ", ".join(self.action_names[action] for action in np.flatnonzero(mask))

    def narrate(self, before: Any, action: int, after: Any) -> list[str]:
        """What everyone at the table saw happen between two views."""
        return [f"{seat_name(before.to_move)} plays {self.action_names[action]}."]

    def read_moves(self, reply: str, view: Any) -> list[str]:
        """The names of all moves, legal or not, that the whole of an answer in lower case is."""
        bare = re.sub(rf"^{I_WILL}|{PLEASE}$", "", reply)
        exact = [name for name in self.action_names if name.lower() == reply]
        return exact or [name for name in self.action_names if name.lower() == bare]

    # Environments

    @_OnClassOrGame
    def env(
        self,
        *,
        render_mode: str | None = None,
        render_seat: int | str = "all",
        illegal_action: str = "raise",
        dict_observation: bool = True,
        **options: Any,
    ) -> DiceAECEnv:
        """Make a PettingZoo AEC environment.

        Args:
            render_mode: "ansi", "rgb_array" or "human".
            render_seat: Whose view is rendered: a seat's number, "own" or "all".
            illegal_action: "raise", or "forfeit" to end the game with the mover's loss.
            dict_observation: Whether an observation is `{"observation", "action_mask"}`. If not,
                it is the plain vector, and the mask is in the info.
            **options: The game's. Called on a game, and not on its class, they change that game's.

        Returns:
            The environment, which is yet to be reset.

        Raises:
            ValueError: If an argument is unknown or has a bad value.
        """
        game = _configured(self, options)
        return DiceAECEnv(game, render_mode, render_seat, illegal_action, dict_observation)

    @_OnClassOrGame
    def parallel_env(
        self,
        *,
        render_mode: str | None = None,
        render_seat: int | str = "all",
        illegal_action: str = "forfeit",
        dict_observation: bool = True,
        **options: Any,
    ) -> DiceParallelEnv:
        """Make a PettingZoo Parallel environment, in which each step is one seat's move.

        Args:
            render_mode: "ansi", "rgb_array" or "human".
            render_seat: Whose view is rendered: a seat's number, "own" or "all".
            illegal_action: "forfeit", so that unmasked algorithms run, or "raise".
            dict_observation: Whether an observation is `{"observation", "action_mask"}`. If not,
                it is the plain vector, and the mask is in the info.
            **options: The game's. Called on a game, and not on its class, they change that game's.

        Returns:
            The environment, which is yet to be reset.

        Raises:
            ValueError: If an argument is unknown or has a bad value.
        """
        env = DiceAECEnv(_configured(self, options), render_mode, render_seat, illegal_action)
        return DiceParallelEnv(env, dict_observation)

    @_OnClassOrGame
    def batch(
        self,
        num_games: int,
        seed: int | None = None,
        *,
        illegal_action: str = "raise",
        num_threads: int = 1,
        **options: Any,
    ) -> Batch:
        """Make many games at once, with every seat played by the caller.

        Args:
            num_games: How many.
            seed: Fixes every roll.
            illegal_action: "raise", or "forfeit" to end that game with the mover's loss.
            num_threads: How many share the games. Results do not depend on it.
            **options: The game's. Called on a game, and not on its class, they change that game's.

        Returns:
            The batch, which needs no reset.

        Raises:
            ValueError: If an argument is unknown or has a bad value.
        """
        game = _configured(self, options)
        return Batch(game, num_games, seed, illegal_action=illegal_action, num_threads=num_threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), self.option_values())


def game_of(source: Any) -> Game:
    """The game behind any of our environments, wrapped or not."""
    inner = getattr(source, "unwrapped", source)
    game = inner if isinstance(inner, Game) else getattr(inner, "game", None)
    if not isinstance(game, Game):
        raise ValueError(f"expected an environment or a batch from dice_envs, not {source!r}")
    return game


def make_bot(name: str, env: Any) -> Agent:
    """Make one of a game's heuristic bots.

    Args:
        name: A key of the game's `bots`.
        env: An environment, a batch or a game, whose options the bot plays under.

    Raises:
        ValueError: If the game has no such bot.
    """
    bot: Agent = game_of(env).make_bot(name)
    return bot


def _configured(source: Any, options: Mapping[str, Any]) -> Game:
    return source.with_options(**options) if isinstance(source, Game) else source(**options)


def _rebuild(game_type: type[Game], options: dict[str, Any]) -> Game:
    return game_type(**options)


def _plainly(value: Any) -> str:
    if isinstance(value, tuple):
        return " ".join(map(_plainly, value))
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def overrides(game_type: type, base: type, *names: str) -> bool:
    """Whether a subclass of a game has changed any of these parts of it."""
    return any(getattr(game_type, name) is not getattr(base, name) for name in names)
