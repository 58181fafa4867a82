"""Seating a network at a table that it was not trained for."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from dice_envs.agents import Agent, as_agent
from dice_envs.game import Game
from dice_envs.text.wording import listed
from dice_training.games.networks import checkpoint_agent
from dice_training.networks.agent import LearnedAgent
from dice_training.storage.checkpoints import parse_checkpoint


class TrainedElsewhereWarning(UserWarning):
    """A network plays with other players or rules than those that it was trained with."""


def moved(network: LearnedAgent, game: Game) -> LearnedAgent | None:
    """The network at this table, or None if it cannot play there."""
    with suppress(ValueError):
        return network.moved_to(game) if network.game.id == game.id else None
    return None


def stored_network(content: Mapping[str, Any], name: str, game: Game | None) -> LearnedAgent:
    """A checkpoint's network, under those of the game's options that its training covered."""
    network = checkpoint_agent(parse_checkpoint(content), name)
    if game is None or game.id != network.game.id:
        return network
    selfplay, own = (content.get("config") or {}).get("selfplay", {}), network.game.option_values()
    changes = [variant["env"] for variant in selfplay.get("variants", ())]
    changes += [{"num_players": size} for size in content.get("retired", {}).get("table_sizes", ())]
    trained = [own | each for each in changes or [{}]]
    covered = {
        key: value
        for key, value in game.option_values().items()
        if _covers([each[key] for each in trained], value, key in game.observation_options)
    }
    if covered.items() <= own.items():
        return network
    with suppress(ValueError):  # a plain network is bound to its seats, as are some options
        return network.moved_to(network.game.with_options(**covered))
    return network


def _covers(trained: Sequence[Any], value: Any, may_exceed: bool) -> bool:
    """A count is covered by those on both sides of it, and a dict of counts if each of them is."""
    if value in trained:
        return True
    if isinstance(value, Mapping):
        dicts = [each for each in trained if isinstance(each, Mapping)]
        return bool(dicts) and all(
            _covers([each.get(key, 0) for each in dicts], value[key], may_exceed) for key in value
        )
    if not all(isinstance(each, int | list) for each in (value, *trained)):
        return False
    counts = np.hstack(trained)
    return bool(counts.min() <= np.min(value) and (may_exceed or np.max(value) <= counts.max()))


def moved_with_a_note(network: LearnedAgent, game: Game) -> LearnedAgent | None:
    if not network.game.differences(game):
        return network
    seated = moved(network, game)
    if seated and game.observation_columns(network.game) is None:
        changes = changes_in_words(network.game, game)
        note = f"{network.name} was trained for other rules, so it may be weak: {changes}"
        warnings.warn(note, TrainedElsewhereWarning, stacklevel=2)
    return seated


def changes_in_words(trained_for: Game, game: Game) -> str:
    """How the game differs for an agent of `trained_for`. An agent can ignore extra sections."""
    trained = trained_for.option_values()
    return "; ".join(
        f"{_in_words(key).replace('num ', 'the number of ')} is {_in_words(value)} here, "
        f"not {_in_words(trained[key])}"
        for key, value in game.option_values().items()
        if key not in game.neutral_options
        and (value < trained[key] if key in game.observation_options else value != trained[key])
    )


def _in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, Mapping):
        value = [f"{count} {name}" for name, count in value.items() if count]
    if isinstance(value, list):
        return listed(map(str, value or ["nothing"]))
    return "standard" if value is None else str(value).replace("_", " ")


def fit_to_table(agent: Agent, game: Game) -> Agent:
    """The agent, moved to this table with a note if it is a network that can be."""
    seated = moved_with_a_note(agent, game) if isinstance(agent, LearnedAgent) else None
    return seated or as_agent(agent, game)
