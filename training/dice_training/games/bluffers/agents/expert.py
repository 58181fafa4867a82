"""`expert`: solved tables for two players, and the network at larger tables."""

import functools
from collections.abc import Callable

from dice_envs.agents import Agent
from dice_envs.bluffers.game import BluffersDice
from dice_training.games.bluffers.solvers.forced_call import ForcedCall
from dice_training.games.bluffers.solvers.strategy import StrategyAgent, strategy_agent
from dice_training.storage.archive import read_archive, shipped_file

EXPERT_TABLES = shipped_file("bluffers_expert")


def make_expert(game: BluffersDice, load_pretrained: Callable[[], Agent]) -> Agent:
    if game.num_players > 2:
        return load_pretrained()
    solved = _solved_rounds()
    return StrategyAgent(BluffersDice(), solved.tables, "expert", ForcedCall(solved.game))


@functools.cache
def _solved_rounds() -> StrategyAgent:
    """Unpacking the tables takes a second or two."""
    return strategy_agent(read_archive(EXPERT_TABLES, "strategy"), "expert")
