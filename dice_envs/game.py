"""What a game provides. The adapters know this contract, and no game."""

import dataclasses
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np
from gymnasium import spaces

from dice_envs.errors import IllegalActionError
from dice_envs.runtime.arrays import Bools, Floats, Records
from dice_envs.runtime.checks import as_integer, check_integer, hint
from dice_envs.runtime.compat import alias
from dice_envs.runtime.layout import Symmetry

if TYPE_CHECKING:
    from PIL.Image import Image

    from dice_envs.adapters.aec import DiceAECEnv
    from dice_envs.adapters.batch import Batch


class Agent(Protocol):
    """Anything that plays. It sees only what its seat sees."""

    def probabilities(self, observations: Floats, action_masks: Bools) -> Floats:
        """[n, size], [n, actions] -> [n, actions], zero where illegal."""


class Game(ABC):
    """A game under one choice of options. It is immutable, and holds no game in progress."""

    name: ClassVar[str]
    title: ClassVar[str]
    version: ClassVar[int]  # rises with any change to the rules, observation or actions
    options_type: ClassVar[Any]  # a frozen dataclass that checks its values
    neutral_options: ClassVar[tuple[str, ...]]  # those that an agent need not be trained for
    position_keys: ClassVar[tuple[str, ...]]  # what `reset(options=…)` takes
    state_dtype: ClassVar[np.dtype[Any]]  # starts with `core.CORE_FIELDS`
    kernels: ModuleType  # the loops of `loops.py`, bound to the rules
    bots: ClassVar[Mapping[str, Callable[[Any], Agent]]]  # weakest first
    default_bot: ClassVar[str]
    stats: ClassVar[Mapping[str, tuple[int, int]]]  # each is a ratio of two of `tally`'s counts

    rules: Records  # the options as one record, for kernels
    layout: dict[str, slice]  # the sections of an observation
    privileged_size: int  # the length of the vector of what a seat cannot see
    action_names: tuple[str, ...]

    habits, secret_size = alias("stats"), alias("privileged_size")

    def __init__(self, /, **options: Any) -> None:
        known = [field.name for field in dataclasses.fields(self.options_type)]
        for key in options:
            if key not in known:
                raise ValueError(
                    f"{self.title} has no option {key!r}{hint(key, known)}; "
                    f"its options are {', '.join(known)}"
                )
        self.options = self.options_type(**options)
        self.num_players: int = self.options.num_players

    @classmethod
    def env(
        cls,
        *,
        render_mode: str | None = None,
        render_seat: int | str = "all",
        illegal_action: str = "raise",
        **options: Any,
    ) -> "DiceAECEnv":
        """A PettingZoo AEC environment."""
        from dice_envs.adapters.aec import DiceAECEnv

        return DiceAECEnv(cls(**options), render_mode, render_seat, illegal_action)

    @classmethod
    def batch(
        cls,
        num_games: int,
        seed: int | None = None,
        *,
        illegal_action: str = "raise",
        num_threads: int = 1,
        **options: Any,
    ) -> "Batch":
        """Many games at once, with every seat played by the caller."""
        from dice_envs.adapters.batch import Batch

        game = cls(**options)
        return Batch(game, num_games, seed, illegal_action=illegal_action, num_threads=num_threads)

    @abstractmethod
    def set_up(self, states: Records, position: Mapping[str, Any]) -> None:
        """Turn the new game in `states[0]` into `position`, or raise ValueError."""

    @abstractmethod
    def redraw_hidden(self, states: Records, seat: int) -> None:
        """Roll again whatever lies on the table in `states[0]` that `seat` cannot see."""

    @abstractmethod
    def view(self, state: Any, seat: int) -> Any:
        """What `seat` may know, as a frozen dataclass."""

    @abstractmethod
    def rules_text(self) -> str:
        """The rules under these options, for a player to read."""

    @abstractmethod
    def describe(self, *views: Any) -> str:
        """In words, all that these seats' views of one moment show."""

    @abstractmethod
    def draw(self, *views: Any) -> "Image":
        """The same as a picture. Needs the render extra."""

    @abstractmethod
    def describe_moves(self, mask: Bools) -> str:
        """The legal moves, briefly."""

    @abstractmethod
    def narrate(self, before: Any, action: int, after: Any) -> list[str]:
        """What everyone at the table saw happen between two views."""

    @abstractmethod
    def read_moves(self, reply: str, view: Any) -> list[str]:
        """The names of all moves, legal or not, that a reply in lower case could mean."""

    @cached_property
    def observation_size(self) -> int:
        return max(section.stop for section in self.layout.values())

    @cached_property
    def num_actions(self) -> int:
        return len(self.action_names)

    def symmetry(self) -> Symmetry | None:
        """The parts of the game that are nearly alike, so that a network can share weights."""
        return None

    def observation_space(self) -> spaces.Box:
        return spaces.Box(-1, 1, (self.observation_size,), np.float32)

    def option_values(self) -> dict[str, Any]:
        """All the options, as values that JSON and YAML can hold."""
        values = dataclasses.asdict(self.options)
        return {k: list(v) if isinstance(v, tuple) else v for k, v in values.items()}

    def with_options(self, /, **changes: Any) -> "Game":
        return type(self)(**self.option_values() | changes)

    def differences(self, other: "Game") -> list[str]:
        """Why an agent made for this game cannot play `other`. Empty if it can."""
        if other.name != self.name:
            return [f"{self.title}, not {other.title}"]
        theirs = other.option_values()
        return [
            f"{key}={value!r}, not {theirs[key]!r}"
            for key, value in self.option_values().items()
            if key not in self.neutral_options and value != theirs[key]
        ]

    def action_name(self, action: int) -> str:
        return self.action_names[check_integer("an action id", action, 0, self.num_actions - 1)]

    def action_id(self, name: str) -> int:
        if name not in self.action_names:
            raise ValueError(
                f"{self.title} has no action {name!r}{hint(name, self.action_names)}; "
                f"names run from {self.action_names[0]!r} to {self.action_names[-1]!r}"
            )
        return self.action_names.index(name)

    def illegal_action(self, action: Any, mask: Bools, player: str) -> IllegalActionError:
        """The error for an action that `player` may not take."""
        number = as_integer(action)
        if number is not None and 0 <= number < self.num_actions:
            cause = f"action {number} ({self.action_names[number]}) is not legal now"
        else:
            cause = f"an action is a whole number from 0 to {self.num_actions - 1}, not {action!r}"
        return IllegalActionError(
            f"{player}: {cause}. Legal moves: {self.describe_moves(mask)} (ids {_id_ranges(mask)})"
        )

    def check_position(self, position: Any) -> dict[str, Any]:
        """Keep the keys that set up a position. PettingZoo requires foreign keys to pass."""
        if position is None:
            return {}
        takes = f"reset(options=…) takes a dict with the keys {', '.join(self.position_keys)}"
        if not isinstance(position, Mapping):
            raise ValueError(f"{takes}, not {position!r}")
        for key in position.keys() - self.position_keys:
            if hasattr(self.options, str(key)):
                raise ValueError(f"give {key!r} when you create the environment; {takes}")
            if suggestion := hint(key, self.position_keys):
                raise ValueError(f"unknown key {key!r}{suggestion}; {takes}")
            warnings.warn(f"ignoring the key {key!r}; {takes}", stacklevel=3)
        return {key: position[key] for key in self.position_keys if position.get(key) is not None}

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), self.option_values())

    def __deepcopy__(self, memo: dict[int, Any]) -> "Game":
        return self

    def __repr__(self) -> str:
        options = ", ".join(f"{key}={value!r}" for key, value in self.option_values().items())
        return f"{type(self).__name__}({options})"


def game_of(source: Any) -> Game:
    """The game behind any of our environments, wrapped or not."""
    inner = getattr(source, "unwrapped", source)
    game = inner if isinstance(inner, Game) else getattr(inner, "game", None)
    if not isinstance(game, Game):
        raise ValueError(f"expected an environment or a batch from dice_envs, not {source!r}")
    return game


def _rebuild(game_type: type[Game], options: dict[str, Any]) -> Game:
    return game_type(**options)


def _id_ranges(mask: Bools) -> str:
    ids = np.flatnonzero(mask)
    runs = np.split(ids, np.flatnonzero(np.diff(ids) > 1) + 1)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
