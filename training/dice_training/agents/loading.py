"""Finding the agent that a name or a path stands for."""

import importlib
import os
import re
import sys
from pathlib import Path
from typing import Any

from dice_envs.agents import Agent, as_agent
from dice_envs.game import Game, game_of
from dice_envs.registry import GAMES
from dice_envs.runtime.checks import hint
from dice_training.agents.shipped import SHIPPED
from dice_training.games.bluffers.strategy import strategy_agent
from dice_training.storage.archive import SUFFIX, read_archive, reading
from dice_training.storage.checkpoints import checkpoint_agent
from dice_training.storage.run_folder import RunFolder

_FACTORY = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")
BUILT_IN = (*dict.fromkeys(name for game in GAMES.values() for name in game.bots), *SHIPPED)


def load_agent(
    spec: Any, env: Any = None, *, allow_pickle: bool = False, allow_import: bool = True
) -> Agent:
    """The agent for a bot's name, "pretrained", "expert", a run, a file or "module:factory".

    A run stands for its latest checkpoint. A factory is called with an environment.
    Our files know their own game; everything else needs `env`.
    """
    game = None if env is None else game_of(env)
    path = find_file(spec)
    if path and path.suffix != ".zip":
        agent = _stored_agent(path, str(spec))
        return agent if game is None else as_agent(agent, game)
    is_factory = isinstance(spec, str) and allow_import and _FACTORY.fullmatch(spec)
    if isinstance(spec, str | os.PathLike) and not (path or is_factory or spec in BUILT_IN):
        raise ValueError(
            f"there is no agent {str(spec)!r}{hint(spec, BUILT_IN)}. Name a bot "
            f"({', '.join(game.bots if game else BUILT_IN[: -len(SHIPPED)])}), "
            f"{', '.join(SHIPPED)}, a run folder, a checkpoint, or my_module:factory"
        )
    if (game := game or stored_game(spec)) is None:
        raise ValueError(f"{spec} does not say which game it plays; give --game, or an environment")
    if path:
        from dice_training.agents.sb3_loader import load_sb3_zip

        return load_sb3_zip(path, game, allow_pickle)
    if is_factory:
        return as_agent(_from_factory(spec, env), game)
    return (
        SHIPPED[spec](game) if isinstance(spec, str) and spec in SHIPPED else as_agent(spec, game)
    )


def find_file(spec: Any) -> Path | None:
    """The file that a spec names, if it names one. Built-in names come before paths."""
    if not isinstance(spec, str | os.PathLike) or spec in BUILT_IN or spec == "":
        return None
    path = Path(spec).expanduser()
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
    if path and path.suffix == ".zip":
        from dice_training.agents.sb3_loader import exported_game

        return exported_game(path)
    return game_of(_stored_agent(path, str(spec))) if path else None


def _stored_agent(path: Path, name: str) -> Agent:
    content = read_archive(path, "checkpoint", "strategy")
    with reading(path):
        build = checkpoint_agent if content["format"] == "checkpoint" else strategy_agent
        return build(content, name)


def _from_factory(spec: str, env: Any) -> Any:
    module, _, name = spec.partition(":")
    if "" not in sys.path:
        sys.path.append("")  # an installed command does not look in the working folder by itself
    try:
        factory = getattr(importlib.import_module(module), name)
        return factory(env.env(**env.option_values()) if isinstance(env, Game) else env)
    except Exception as error:
        raise ValueError(
            f"cannot make an agent with {spec}(env): {type(error).__name__}: {error}"
        ) from error
