"""A game as the engine and the adapters use it. `Game` builds on this, and makes the adapters."""

import dataclasses
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium import spaces

from dice_envs.errors import ContractError, IllegalActionError, UnknownOptionError
from dice_envs.runtime.arrays import Bools, Ints, Records
from dice_envs.runtime.checks import as_builtin, as_integer, check_choice, check_integer, hint
from dice_envs.runtime.core import MAX_SEATS, PLAYING
from dice_envs.runtime.loops import Kernels, bind_loops


class BaseGame(ABC):
    """The options, the actions, and the checks of what users pass. `Game` documents the rest."""

    name: ClassVar[str]
    title: ClassVar[str]
    version: ClassVar[int]
    options_type: ClassVar[Any]
    neutral_options: ClassVar[tuple[str, ...]]
    observation_options: ClassVar[tuple[str, ...]] = ()
    one_learner_options: ClassVar[Mapping[str, Any]]
    position_keys: ClassVar[tuple[str, ...]]
    state_dtype: np.dtype[Any]
    bots: ClassVar[Mapping[str, Callable[[Any], Any]]]
    default_bot: ClassVar[str]
    population: ClassVar[Any]

    action_names: tuple[str, ...]
    layout: dict[str, slice]
    rules: Records
    privileged_size: int

    def __init__(self, /, **options: Any) -> None:
        known = [field.name for field in dataclasses.fields(self.options_type)]
        for key in options:
            if key not in known:
                error = UnknownOptionError(
                    f"{self.title} has no option {key!r}{hint(key, known)}; "
                    f"its options are {', '.join(known)}"
                )
                error.option = key
                raise error
        self.options = self.options_type(**as_builtin(options))
        self.num_players = check_integer("num_players", self.options.num_players, 2, MAX_SEATS)

    @abstractmethod
    def set_up(self, states: Records, position: Mapping[str, Any]) -> None: ...

    @abstractmethod
    def redraw_hidden(self, states: Records, seat: int) -> None: ...

    @abstractmethod
    def view(self, state: Any, seat: int) -> Any: ...

    @abstractmethod
    def describe(self, *views: Any) -> str: ...

    @abstractmethod
    def describe_moves(self, mask: Bools) -> str: ...

    @abstractmethod
    def draw(self, *views: Any) -> Any: ...

    @property
    def id(self) -> str:
        """The name with the version, as in "bluffers-v0"."""
        return f"{self.name}-v{self.version}"

    @cached_property
    def kernels(self) -> Kernels:
        # Kernels check no bounds, so a size under a name that nothing reads must not pass.
        for wrong, right in (("secret_size", "privileged_size"), ("habits", "stats")):
            if hasattr(self, wrong):
                raise ContractError(f"{type(self).__name__} defines {wrong}; rename it to {right}")
        return bind_loops(self._kernel_source())

    def _kernel_source(self) -> type:
        return type(self)

    def make_bot(self, name: str) -> Any:
        """One of `bots`, by name."""
        return self.bots[check_choice(f"a {self.title} bot", name, self.bots)](self)

    @cached_property
    def observation_size(self) -> int:
        return max(section.stop for section in self.layout.values())

    @cached_property
    def num_actions(self) -> int:
        return len(self.action_names)

    def observation_space(self) -> spaces.Box:
        """The Gymnasium space of one observation."""
        return spaces.Box(-1, 1, (self.observation_size,), np.float32)

    def option_values(self) -> dict[str, Any]:
        """All the options, as values that JSON and YAML can hold."""
        values = dataclasses.asdict(self.options)
        return {k: list(v) if isinstance(v, tuple) else v for k, v in values.items()}

    def changed_options(self) -> dict[str, Any]:
        """The options that are not at their defaults. One that a later release adds is not."""
        defaults = type(self)().option_values()
        return {key: value for key, value in self.option_values().items() if value != defaults[key]}

    def with_options(self, /, **changes: Any) -> Self:
        """The same game, with some options changed."""
        return type(self)(**self.option_values() | changes)

    def differences(self, other: "BaseGame") -> list[str]:
        """Why an agent made for this game cannot play `other`. Empty if it can."""
        if other.name != self.name:
            return [f"{self.title}, not {other.title}"]
        if other.version != self.version:
            return [f"version {self.version} of {self.title}, not version {other.version}"]
        theirs = other.option_values()
        return [
            f"{key}={value!r}, not {theirs[key]!r}"
            for key, value in self.option_values().items()
            if key not in self.neutral_options and value != theirs[key]
        ]

    def observation_columns(self, narrower: "BaseGame") -> Ints | None:
        """Where this game's observations hold those of a game that differs only by showing less.

        None for any other game. `observation_options` are the ones that may differ.
        """
        if narrower.id != self.id:
            return None
        shown = {key: getattr(self.options, key) for key in self.observation_options}
        if narrower.with_options(**shown).differences(self):
            return None
        columns = np.arange(self.observation_size)
        parts = [
            columns[self.layout.get(name, slice(0))][: section.stop - section.start]
            for name, section in narrower.layout.items()
        ]
        found: Ints = np.concatenate(parts)
        return found if len(found) == narrower.observation_size else None

    def without_extra_sections(self) -> Self:
        """The same game, with its `observation_options` at their defaults."""
        defaults = self.options_type()
        return self.with_options(
            **{key: getattr(defaults, key) for key in self.observation_options}
        )

    def action_name(self, action: int) -> str:
        """The name of an action id."""
        return self.action_names[check_integer("an action id", action, 0, self.num_actions - 1)]

    def action_id(self, name: str) -> int:
        """The id of an action's name."""
        if name not in self.action_names:
            raise ValueError(
                f"{self.title} has no action {name!r}{hint(name, self.action_names)}; "
                f"names run from {self.action_names[0]!r} to {self.action_names[-1]!r}"
            )
        return self.action_names.index(name)

    def are_in_play(self, states: Records) -> Bools:
        """Which stored states could be games in progress. Kernels trust what they are given."""
        seated = (states["to_move"] >= 0) & (states["to_move"] < self.num_players)
        return seated & (states["status"] == PLAYING) & ~states["won"].any(axis=1)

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
        if not self.position_keys:
            takes = f"{self.title} has no positions to set up with reset(options=…)"
        if not isinstance(position, Mapping):
            raise ValueError(f"{takes}, not {position!r}")
        position = as_builtin(position)
        for key in position.keys() - self.position_keys:
            if hasattr(self.options, str(key)):
                raise ValueError(f"give {key!r} when you create the environment; {takes}")
            if suggestion := hint(key, self.position_keys):
                raise ValueError(f"unknown key {key!r}{suggestion}; {takes}")
            warnings.warn(f"ignoring the key {key!r}; {takes}", stacklevel=3)
        return {key: position[key] for key in self.position_keys if position.get(key) is not None}

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __repr__(self) -> str:
        options = ", ".join(f"{key}={value!r}" for key, value in self.option_values().items())
        return f"{type(self).__name__}({options})"


def _id_ranges(mask: Bools) -> str:
    ids = np.flatnonzero(mask)
    runs = np.split(ids, np.flatnonzero(np.diff(ids) > 1) + 1)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
