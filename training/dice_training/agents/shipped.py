"""The agents that come with the package."""

import functools
from collections.abc import Callable
from pathlib import Path

from dice_envs.agents import Agent
from dice_envs.bluffers.game import BluffersDice
from dice_envs.game import Game
from dice_training.games.bluffers.forced_call import ForcedCall
from dice_training.games.bluffers.strategy import StrategyAgent, strategy_agent
from dice_training.networks.agent import LearnedAgent
from dice_training.storage.archive import SUFFIX, read_archive
from dice_training.storage.checkpoints import checkpoint_agent

WEIGHTS = Path(__file__).parent.parent / "weights"
TABLE_SIZES = {"bluffers": range(2, 7), "dwarven": range(2, 6)}
EXPERT_TABLES = WEIGHTS / f"bluffers_expert{SUFFIX}"
# Networks that configs may name, to spar with or to start from. A file has its config's name.
TRAINING_AIDS = {
    name: WEIGHTS / f"bluffers_{name}{SUFFIX}"
    for name in ("careful", "hasty", "careful_3p", "hasty_3p", "careful_4p")
} | {"dwarven_2p_start": WEIGHTS / f"dwarven_2p_start{SUFFIX}"}


def pretrained_config(game: Game) -> str:
    """The name of the shipped config that trains the network for this table."""
    is_default = game.num_players == type(game)().num_players
    return game.name if is_default else f"{game.name}_{game.num_players}p"


def has_pretrained(game: Game) -> bool:
    if game.num_players not in TABLE_SIZES.get(game.name, ()):
        return False
    return not type(game)(num_players=game.num_players).differences(game)


def _check_table(game: Game, name: str) -> None:
    if not has_pretrained(game):
        defaults, sizes = type(game)().option_values(), TABLE_SIZES[game.name]
        changes = " ".join(
            f"--set env.{key}={str(value).replace(' ', '')}"
            for key, value in game.option_values().items()
            if value != defaults[key]
        )
        raise ValueError(
            f"{name} plays {game.title} with {sizes[0]} to {sizes[-1]} players and the default "
            f"rules. Train an agent for your options with: dice train {game.name} {changes}"
        )


def load_pretrained(game: Game, name: str = "pretrained") -> LearnedAgent:
    _check_table(game, name)
    path = WEIGHTS / f"{pretrained_config(game)}{SUFFIX}"
    return checkpoint_agent(read_archive(path, "checkpoint"), name)


def load_expert(game: Game) -> Agent:
    from dice_training.games.dwarven.turn_search import TurnSearchAgent

    if not isinstance(game, BluffersDice):
        return TurnSearchAgent(load_pretrained(game, "expert"))
    if game.num_players > 2:
        return load_pretrained(game, "expert")
    _check_table(game, "expert")
    solved = _solved_rounds()
    return StrategyAgent(BluffersDice(), solved.tables, "expert", ForcedCall(solved.game))


@functools.cache
def _solved_rounds() -> StrategyAgent:
    """Unpacking the tables takes a second or two."""
    return strategy_agent(read_archive(EXPERT_TABLES, "strategy"), "expert")


SHIPPED: dict[str, Callable[[Game], Agent]] = {"pretrained": load_pretrained, "expert": load_expert}


def strongest_agent(game: Game) -> str:
    return "expert" if has_pretrained(game) else list(game.bots)[-1]
