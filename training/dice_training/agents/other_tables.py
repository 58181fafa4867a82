"""Seating a network at a table that it was not trained for."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from dice_envs.agents import Agent, as_agent
from dice_envs.game import Game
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
    changes += [{"num_players": size} for size in selfplay.get("table_sizes", ())]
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
    """A count is covered by those on both sides of it."""
    if value in trained:
        return True
    if not all(isinstance(each, int | list) for each in (value, *trained)):
        return False
    counts = np.hstack(trained)
    return bool(counts.min() <= np.min(value) and (may_exceed or np.max(value) <= counts.max()))


def moved_with_a_note(network: LearnedAgent, game: Game) -> LearnedAgent | None:
    if not network.game.differences(game):
        return network
    seated = moved(network, game)
    if seated and game.observation_columns(network.game) is None:
        warnings.warn(_note(network, game), TrainedElsewhereWarning, stacklevel=2)
    return seated


def _note(network: LearnedAgent, game: Game) -> str:
    def in_words(value: Any) -> str:
        return ("off", "on")[value] if isinstance(value, bool) else str(value).replace("_", " ")

    trained = network.game.option_values()
    changes = (
        f"{in_words(key).replace('num ', 'the number of ')} is {in_words(value)} here, "
        f"not {in_words(trained[key])}"
        for key, value in game.option_values().items()
        if value != trained[key] and key not in game.neutral_options
    )
    return f"{network.name} was trained elsewhere, and may play badly: {'; '.join(changes)}"


def seated_at(agent: Agent, game: Game) -> Agent:
    """The agent, moved to this table with a note if it is a network that can be."""
    seated = moved_with_a_note(agent, game) if isinstance(agent, LearnedAgent) else None
    return seated or as_agent(agent, game)
