"""Seating a network at a table that it was not trained for."""

import warnings

from dice_envs.agents import Agent, as_agent
from dice_envs.game import Game
from dice_training.networks.agent import LearnedAgent


class TrainedElsewhereWarning(UserWarning):
    """A network plays with other players or rules than those that it was trained with."""


def can_move(network: LearnedAgent, game: Game) -> bool:
    try:
        network.moved_to(game)
    except ValueError:
        return False
    return network.game.id == game.id


def seated_at(agent: Agent, game: Game) -> Agent:
    """The agent, moved to this table with a note if it is a network that can be."""
    if isinstance(agent, LearnedAgent) and can_move(agent, game):
        return moved_with_a_note(agent, game)
    return as_agent(agent, game)


def moved_with_a_note(network: LearnedAgent, game: Game) -> LearnedAgent:
    if not (differences := network.game.differences(game)):
        return network
    note = f"{network.name} was trained elsewhere, with {'; '.join(differences)}"
    warnings.warn(note, TrainedElsewhereWarning, stacklevel=2)
    return network.moved_to(game)
