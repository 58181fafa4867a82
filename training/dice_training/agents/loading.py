"""Finding the agent that a name or a path stands for."""

import inspect
import os
from functools import partial
from pathlib import Path
from typing import Any

from dice_envs.agents import Agent, as_agent, is_sb3_model, name_of
from dice_envs.errors import advice
from dice_envs.game import Game, game_of
from dice_envs.mixture import Mixture, as_opponent, names_population
from dice_envs.players import Player, as_entrant
from dice_envs.population import POPULATION, Population
from dice_envs.registry import registered_games
from dice_envs.runtime.checks import hint
from dice_envs.runtime.imports import import_named, is_import_spec
from dice_envs.text.wording import listed
from dice_training.agents.onnx_agent import load_onnx, onnx_game
from dice_training.agents.other_tables import fit_to_table, stored_network
from dice_training.agents.shipped import (
    all_shipped_names,
    load_pretrained,
    load_shipped,
    shipped_names,
)
from dice_training.games.registry import record_of
from dice_training.networks.agent import LearnedAgent
from dice_training.storage.archive import (
    SUFFIX,
    described_game,
    foreign_format,
    read_archive,
    reading,
)
from dice_training.storage.run_folder import RunFolder


def built_in() -> list[str]:
    """The agents' names that need no file: every game's bots, and the shipped agents."""
    bots = (name for game in registered_games().values() for name in game.bots)
    return [*dict.fromkeys(bots), *all_shipped_names()]


def load_agent(
    spec: Any, env: Any = None, *, allow_pickle: bool = False, allow_import: bool = True
) -> Any:
    """Find the agent or the player that a name or a path stands for.

    A stored `by_face` or `by_symbol` network plays at any table of its game, with a warning if its
    training did not cover that table.

    A factory's module may be in the working folder. Its environment may serve as a private
    simulator, but no match is played in it.

    An ONNX file must take any number of rows, and hold its own weights. Loading it runs none of its
    author's code. A Stable-Baselines3 zip of an `MlpPolicy` with ReLU or Tanh is read without
    unpickling, and any other needs `allow_pickle`. So does one that used `VecNormalize`, which is
    named as "model.zip+vecnormalize.pkl". A DQN plays its best legal move, and a recurrent policy
    is refused. A live model plays with its current weights, and a copy or pickle of its agent
    freezes them.

    Args:
        spec: The name of a bot or a shipped agent, "population", a `Mixture`, a run folder (its
            latest checkpoint), a checkpoint, an ONNX file, a Stable-Baselines3 model, an OpenSpiel
            policy, or "module:factory", which is called with an environment. A `Player` class that
            needs no argument is called with none.
        env: The environment or game to play. Our own files know theirs.
        allow_pickle: Let a Stable-Baselines3 zip with a custom policy run its code.
        allow_import: Whether "module:factory" is allowed.

    Returns:
        An `Agent`. For "population" or a mixture, a `Population`. For "adaptive", an OpenSpiel
        policy, a factory that makes a player, or a mixture that holds one, a `Player`.

    Raises:
        ValueError: If there is no such agent, its file is damaged, or it does not fit the game.
    """
    return _load(spec, env, allow_pickle, allow_import, allow_players=True)


def load_opponent(
    spec: Any, game: Game, *, allow_pickle: bool = False, allow_import: bool = True
) -> Agent | Population:
    """As `load_agent`, for a caller that moves many games at once, and so takes no `Player`."""
    opponent: Agent | Population = _load(
        spec, game, allow_pickle, allow_import, allow_players=False
    )
    return opponent


def _load(spec: Any, env: Any, allow_pickle: bool, allow_import: bool, allow_players: bool) -> Any:
    accepted = partial(_accepted, allow_import=allow_import, allow_players=allow_players)

    def load_one(spec: Any, game: Game | None) -> Any:
        path = find_file(spec)
        kind = path and foreign_format(path)
        if kind and kind not in (".zip", ".onnx"):
            raise ValueError(
                f"{path} is a {kind} file, which is no agent. Export its policy to ONNX, or "
                f"load it in a factory. {accepted(game)}"
            )
        if path and not kind:
            agent = _stored_agent(path, str(spec), game)
            return agent if game is None else fit_to_table(agent, game)
        is_factory = allow_import and is_import_spec(spec)
        names = [*built_in(), POPULATION, *(game.bots if game else ())]
        if isinstance(spec, str | os.PathLike) and not (path or is_factory or spec in names):
            raise ValueError(
                f"there is no agent {str(spec)!r}{hint(spec, names)}. {accepted(game)}"
            )
        if (game := game or stored_game(spec)) is None:
            raise ValueError(_needs_a_game(spec))
        if path and kind == ".onnx":
            return as_agent(load_onnx(path, str(spec), game), game)
        if path:
            from dice_training.agents.sb3_loader import load_sb3_zip

            return load_sb3_zip(path, game, allow_pickle, _split_statistics(spec)[1])
        if is_factory:
            return as_opponent(_from_factory(spec, env), game, load_one)
        if is_sb3_model(spec):
            from dice_training.agents.sb3_models import live_agent

            return live_agent(spec, game)
        if _is_spiel_policy(spec):
            from dice_envs.open_spiel import OpenSpielPlayer

            return load_one(OpenSpielPlayer(lambda *_: spec, type(spec).__name__), game)
        is_shipped = isinstance(spec, str) and spec in all_shipped_names() and spec not in game.bots
        found = load_shipped(spec, game) if is_shipped else as_entrant(spec, game)
        if isinstance(found, Player) and not allow_players:
            raise ValueError(
                f"{name_of(found)!r} is a Player, which plays one game at a time, and only an "
                f"agent can serve here. {accepted(game)}"
            )
        return found

    return load_one(spec, None) if env is None else as_opponent(spec, game_of(env), load_one)


def _is_spiel_policy(spec: object) -> bool:
    """This goes by the names of its classes, since OpenSpiel may not be installed."""
    bases = {(base.__module__, base.__name__) for base in type(spec).__mro__}
    return bool(bases & {("open_spiel.python.policy", "Policy"), ("pyspiel", "Policy")})


def _accepted(game: Game | None, allow_import: bool, allow_players: bool) -> str:
    """What a user may name, for an error message."""
    if game is None:
        bots = [name for name in built_in() if name not in all_shipped_names()]
        names = all_shipped_names()
    else:
        refused = () if allow_players else record_of(game).players
        bots = list(game.bots)
        names = [name for name in shipped_names(game) if name not in refused]
        names += [POPULATION] * (game.population is not None)
    kinds = [
        "a run folder",
        "a checkpoint",
        "an ONNX model",
        "a Stable-Baselines3 zip",
        *["my_module:factory"] * allow_import,
    ]
    return "Name " + listed([f"a bot ({', '.join(bots)})", *names, *kinds], "or")


def _needs_a_game(spec: Any) -> str:
    if names_population(spec, None):
        return (
            "population is generated for one game and its options, and none is given here. Name it "
            "in dice eval, dice tournament or dice play, or give load_agent an environment"
        )
    return f"{spec} does not say which game it plays; give {advice('env', '--game')}"


def find_file(spec: Any) -> Path | None:
    """The file that a spec names, if it names one. Built-in names come before paths."""
    if not isinstance(spec, str | os.PathLike) or spec in (*built_in(), POPULATION, ""):
        return None
    path = _split_statistics(spec)[0]
    if path.is_dir():
        run = RunFolder(path)
        run.read_record()
        if not run.latest.is_file():
            raise ValueError(f"the run in {path} has no checkpoint yet")
        return run.latest
    nearby = (Path(f"{path}{SUFFIX}"), RunFolder(path.parent).checkpoint(path.name), f"{path}.zip")
    return next((Path(file) for file in (path, *nearby) if os.path.isfile(file)), None)


def stored_game(spec: Any) -> Game | None:
    """The game that one of our files was made for. None for any other spec."""
    path = find_file(spec)
    kind = path and foreign_format(path)
    if path and kind == ".onnx":
        return onnx_game(path)
    if path and kind == ".zip":
        from dice_training.agents.sb3_loader import exported_game

        return exported_game(path)
    return game_of(load_agent(spec)) if path else None


def _split_statistics(spec: Any) -> tuple[Path, Path | None]:
    """A Stable-Baselines3 model may come with its VecNormalize's file, as "model.zip+stats.pkl"."""
    model, plus, statistics = os.fspath(spec).partition(".zip+")
    if not plus or os.path.exists(spec):
        return Path(spec).expanduser(), None
    if not Path(statistics).expanduser().is_file():
        raise ValueError(f"{spec}: there is no file {statistics}")
    return Path(f"{model}.zip").expanduser(), Path(statistics).expanduser()


def _stored_agent(path: Path, name: str, table: Game | None = None) -> Agent:
    content = read_archive(path, "checkpoint", "strategy")
    with reading(path):
        if content["format"] == "checkpoint":
            return stored_network(content, name, table)
        game = described_game(content["game"])
        if (load := record_of(game).load_strategy) is None:
            raise ValueError(f"{game.title} has no stored strategies")
        return load(content, name)


def _from_factory(spec: str, env: Any) -> Any:
    factory = import_named(spec)
    if isinstance(factory, Player | Mixture | Population):
        return factory
    try:
        if _is_player_without_arguments(factory):
            return factory()
        return factory(env.env() if isinstance(env, Game) else env)
    except Exception as error:
        raise ValueError(
            f"cannot make an agent with {spec}(env): {type(error).__name__}: {error}"
        ) from error


def _is_player_without_arguments(factory: Any) -> bool:
    """An environment must not land in a setting that has a default."""
    if not (inspect.isclass(factory) and issubclass(factory, Player)):
        return False
    first = next(iter(inspect.signature(factory).parameters.values()), None)
    if first is None or first.kind in (first.VAR_POSITIONAL, first.VAR_KEYWORD):
        return True
    return first.default is not first.empty and first.name != "env"


def load_network(spec: str, game: Game, pretrained_version: int) -> LearnedAgent:
    if spec == "pretrained":
        return load_pretrained(game, version=pretrained_version).moved_to(game)
    path = find_file(spec)
    knows_its_game = path is not None and not foreign_format(path)
    agent = load_agent(spec, None if knows_its_game else game, allow_import=False)
    if not isinstance(agent, LearnedAgent):
        raise ValueError(f"{spec} is not a network; name a run or a checkpoint")
    return agent.moved_to(game)


def shape_of(agent: LearnedAgent) -> dict[str, object]:
    """The keys of `ppo` that a run must have in order to start from this agent."""
    shape = {"network": agent.kind, "network_kwargs": dict(agent.checkpoint().arguments)}
    return {**shape, "net_arch": agent.widths} if agent.widths else {**shape}
