"""The games, by name and version."""

import inspect
import re
import sys
import warnings
from importlib.metadata import entry_points
from typing import Any, TypeVar

import gymnasium
import pettingzoo
from numba.extending import is_jitted

from dice_envs.errors import ContractError
from dice_envs.game import Game
from dice_envs.runtime.checks import check_choice
from dice_envs.runtime.imports import (
    find_stored,
    import_named,
    import_spec,
    is_import_spec,
)

GameType = TypeVar("GameType", bound=type[Game])

ENTRY_POINTS = "dice_envs.games"
KERNELS = ("start_game", "is_legal", "play", "write_observation")
OPTIONAL_KERNELS = ("write_mask", "forfeit", "write_privileged", "count_stats")

# A bare name keeps meaning the first version, so a later one changes no existing program.
GAMES: dict[str, type[Game]] = {}
_BY_ID: dict[str, type[Game]] = {}
_waiting: list[str] = []  # entry points that are yet to be registered


def register_game(game_type: GameType) -> GameType:
    """Give a game its name, its Gymnasium and PettingZoo ids, and a place in the commands.

    It also serves as a class decorator. Registering the same class again does nothing.

    Args:
        game_type: A subclass of `Game`.

    Returns:
        That class.

    Raises:
        ContractError: If it lacks a part of the contract, or another class has its name and
            version. `check_game` checks much more.
    """
    check_class(game_type)
    name, version = game_type.name, game_type.version
    if (known := _BY_ID.get(game_id := f"{name}-v{version}")) is game_type:
        return game_type
    if known:
        raise ContractError(
            f"{game_id} is already {import_spec(known)}; give {game_type.__name__} another name "
            "or version"
        )
    _BY_ID[game_id] = game_type
    first, *later = sorted(_versions(name), key=lambda each: each.version)
    GAMES.update({name: first} | {f"{name}-v{each.version}": each for each in later})
    gymnasium.register(
        f"dice_envs/{name.title().replace('_', '')}Dice-v{version}",
        entry_point="dice_envs.adapters.single_agent:DiceEnv",
        vector_entry_point="dice_envs.adapters.vector:DiceVectorEnv",
        kwargs={"game": game_id},
    )
    if hasattr(pettingzoo, "register"):  # older versions have no registry
        pettingzoo.register("aec", f"dice_envs/{name}_dice-v{version}", game_type.env)
    return game_type


def make_game(name: str, /, **options: Any) -> Game:
    """Make a game under one choice of options.

    Args:
        name: A registered name, which means its first version; one with a version, such as
            "bluffers-v0"; or "module:Class", which is imported and registered.
        **options: The game's.

    Returns:
        The game.

    Raises:
        ValueError: If there is no such game, or an option is unknown or has a bad value.
    """
    return named_game(name)(**options)


def as_game(game: str | Game, options: dict[str, Any]) -> Game:
    return game.with_options(**options) if isinstance(game, Game) else make_game(game, **options)


def named_game(name: str) -> type[Game]:
    """The class for a name that the user gave."""
    return register_game(import_named(name)) if is_import_spec(name) else registered_game(name)


def stored_game_type(name: str) -> type[Game]:
    """The class for a name that a file holds."""
    if is_import_spec(name):
        return register_game(find_stored(name, f"--game {name}"))
    return registered_game(name)


def registered_game(name: str) -> type[Game]:
    """The class for a name from anyone. It imports nothing."""
    games = registered_games()
    if isinstance(name, str) and name in _BY_ID:
        return _BY_ID[name]
    return games[check_choice("game", name, games)]


def registered_name(game: Game) -> str:
    """Its key in `GAMES`."""
    return game.id if game.id in GAMES else game.name


def is_registered(game_id: str) -> bool:
    registered_games()
    return game_id in _BY_ID


def registered_games() -> dict[str, type[Game]]:
    while spec := next((spec for spec in _waiting if not _is_being_imported(spec)), None):
        _waiting.remove(spec)
        _register_installed(spec)
    return GAMES


def register_entry_points() -> None:
    _waiting.extend(f"{entry.module}:{entry.attr}" for entry in entry_points(group=ENTRY_POINTS))
    registered_games()


def check_class(game_type: Any) -> None:
    if not (inspect.isclass(game_type) and issubclass(game_type, Game)):
        raise ContractError(f"a game is a subclass of dice_envs.Game, not {game_type!r}")
    missing = [name for name in ("name", "state_dtype") if not hasattr(game_type, name)]
    if missing := [*missing, *sorted(game_type.__abstractmethods__)]:
        lacks = ", ".join(missing).replace("state_dtype", "state_fields")
        raise ContractError(f"{game_type.__name__} must define {lacks}")
    name, version = game_type.name, game_type.version
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise ContractError(f"a game's name is lower-case letters, digits and _, unlike {name!r}")
    if type(version) is not int or version < 0:
        raise ContractError(f"a game's version is a whole number from 0, not {version!r}")
    for rule in (*KERNELS, *OPTIONAL_KERNELS):
        if (kernel := getattr(game_type, rule)) is not None and not is_jitted(kernel):
            raise ContractError(f"{game_type.__name__}.{rule} needs @dice_envs.jit.kernel")


def _versions(name: str) -> list[type[Game]]:
    return [each for each in _BY_ID.values() if each.name == name]


def _is_being_imported(spec: str) -> bool:
    """A game's package imports ours before it has defined its class, so that must wait."""
    package = spec.partition(":")[0].partition(".")[0]
    return any(
        getattr(getattr(module, "__spec__", None), "_initializing", False)
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] == package
    )


def _register_installed(spec: str) -> None:
    """One package's fault must not break the other games."""
    try:
        register_game(import_named(spec))
    except ValueError as error:
        warnings.warn(f"the installed game {spec} is left out: {error}", stacklevel=2)
