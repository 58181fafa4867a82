"""Seating a network at a table that it was not trained for."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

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


def stored_network(content: Mapping[str, Any], name: str, players: int | None) -> LearnedAgent:
    """A checkpoint's network, seated for that many players if its `table_sizes` span them."""
    network = checkpoint_agent(parse_checkpoint(content), name)
    sizes = (content.get("config") or {}).get("selfplay", {}).get("table_sizes")
    if sizes and players and min(sizes) <= players <= max(sizes):
        with suppress(ValueError):  # a plain network is bound to its seats, as are some options
            return network.moved_to(network.game.with_options(num_players=players))
    return network


def moved_with_a_note(network: LearnedAgent, game: Game) -> LearnedAgent | None:
    if not (differences := network.game.differences(game)):
        return network
    if seated := moved(network, game):
        note = f"{network.name} was trained elsewhere, with {'; '.join(differences)}"
        warnings.warn(note, TrainedElsewhereWarning, stacklevel=2)
    return seated


def seated_at(agent: Agent, game: Game) -> Agent:
    """The agent, moved to this table with a note if it is a network that can be."""
    seated = moved_with_a_note(agent, game) if isinstance(agent, LearnedAgent) else None
    return seated or as_agent(agent, game)
