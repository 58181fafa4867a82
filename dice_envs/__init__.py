"""Bluffer's Dice and Dwarven Dice for reinforcement learning.

Importing this package registers its Gymnasium and PettingZoo ids.
"""

from importlib.metadata import version

import gymnasium
import pettingzoo

from dice_envs import bluffers, dwarven
from dice_envs.agents import Agent
from dice_envs.errors import AgentError, IllegalActionError, ReplyError
from dice_envs.game import make_bot
from dice_envs.registry import GAMES, make_game
from dice_envs.runtime.compat import redirect
from dice_envs.text.interface import TextInterface

__version__ = version("dice-envs")
__all__ = [
    "Agent",
    "AgentError",
    "IllegalActionError",
    "ReplyError",
    "TextInterface",
    "bluffers",
    "dwarven",
    "make_bot",
    "make_game",
]

# Released pickles name their classes by these modules.
_MOVED = {
    "rendering": "rendering.renderer",
    "text": "text.interface",
    "aec": "adapters.aec",
    "batch": "adapters.batch",
    "opposed": "adapters.opponents",
    "single_agent": "adapters.single_agent",
    "vector": "adapters.vector",
    "engine": "runtime.engine",
    "threads": "runtime.threads",
    "layout": "runtime.layout",
    "bots": "agents",
    "bluffers.bots": "bluffers.bots.probabilistic",
    "bluffers.bayesian": "bluffers.bots.bayesian",
    "dwarven.bots": "dwarven.bots.greedy",
    "dwarven.expectimax": "dwarven.bots.expectimax",
}
redirect(__name__, _MOVED)

for _name, _game in GAMES.items():
    gymnasium.register(
        f"dice_envs/{_name.title()}Dice-v{_game.version}",
        entry_point="dice_envs.adapters.single_agent:DiceEnv",
        vector_entry_point="dice_envs.adapters.vector:DiceVectorEnv",
        kwargs={"game": _name},
    )
    pettingzoo.register("aec", f"dice_envs/{_name}_dice-v{_game.version}", f"dice_envs.{_name}:env")
