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

from dice_envs.errors import ContractError, UnknownOptionError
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
_waiting: list[str] = []  # installed games that could not be imported with this package


def register_game(game_type: GameType) -> GameType:
    """Give a game its name, its Gymnasium and PettingZoo ids, and a place in the commands.

    It also serves as a class decorator. Registering the same class again does nothing.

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
        pettingzoo.register("parallel", f"dice_envs/{name}_dice-v{version}", game_type.parallel_env)
    return game_type


def make_game(name: str, /, **options: Any) -> Game:
    """Make a game under one choice of options.

    Args:
        name: A registered name, which means its first version; one with a version, such as
            "bluffers-v0"; or "module:Class", which is imported and registered.
        **options: The game's.

    Raises:
        ValueError: If there is no such game, or an option is unknown or has a bad value.
    """
    return named_game(name)(**options)


def as_game(game: str | Game, options: dict[str, Any]) -> Game:
    """The game that the arguments of a one-learner environment describe."""
    try:
        if isinstance(game, Game):
            return game.with_options(**options)
        return make_game(game, **options)
    except UnknownOptionError as error:
        # TorchRL offers arguments such as frameskip, and drops those that get Python's own words.
        error.args = (f"got an unexpected keyword argument {error.option!r}: {error}",)
        raise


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
    """`GAMES`, after another try at the installed games that are waiting."""
    specs, _waiting[:] = list(_waiting), []
    for spec in specs:
        try:
            register_game(import_named(spec))
        except ValueError as error:  # one package's fault must not break the other games
            warnings.warn(f"the installed game {spec} is left out: {error}", stacklevel=2)
            if spec.partition(":")[0] in sys.modules:  # its import may be unfinished even now
                _waiting.append(spec)
    return GAMES


def register_entry_points() -> None:
    for entry in entry_points(group=ENTRY_POINTS):
        spec = f"{entry.module}:{entry.attr}"
        try:
            register_game(import_named(spec))
        except ValueError:
            # A game's module may be importing this package, before it has defined its class.
            _waiting.append(spec)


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
