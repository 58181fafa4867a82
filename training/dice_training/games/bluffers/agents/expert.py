"""`expert`: solved tables for two players under the default rules, and elsewhere networks."""

import functools
from collections.abc import Callable

from dice_envs.agents import Agent
from dice_envs.bluffers.game import BluffersDice
from dice_training.games.bluffers.solvers.forced_call import ForcedCall
from dice_training.games.bluffers.solvers.strategy import StrategyAgent, strategy_agent
from dice_training.storage.archive import read_archive, shipped_file

EXPERT_TABLES = shipped_file("bluffers_expert")
MOST_DICE = 5  # in a hand, in the rounds that those tables solve


def make_expert(game: BluffersDice, load_pretrained: Callable[[], Agent]) -> Agent:
    solved = (BluffersDice(num_dice=dice) for dice in range(1, MOST_DICE + 1))
    if all(each.differences(game) for each in solved):
        return load_pretrained()
    return StrategyAgent(game, _solved_rounds().tables, "expert", ForcedCall(game))


def expert_versions(game: BluffersDice) -> tuple[int, ...]:
    """Version 1 is strong only at the usual tables."""
    return (1, 2) if expert_file(game) else (2,)


def expert_file(game: BluffersDice) -> str | None:
    is_usual = not BluffersDice(num_players=game.num_players).differences(game)
    return "bluffers_expert_3to6" if is_usual and 3 <= game.num_players <= 6 else None


@functools.cache
def _solved_rounds() -> StrategyAgent:
    """Unpacking the tables takes a second or two."""
    return strategy_agent(read_archive(EXPERT_TABLES, "strategy"), "expert")
