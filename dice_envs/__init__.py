"""Bluffer's Dice and Dwarven Dice for reinforcement learning.

Importing this package registers its Gymnasium and PettingZoo ids.
"""

from importlib.metadata import version
from typing import TYPE_CHECKING

from dice_envs import bluffers, dwarven
from dice_envs.adapters.aec import DiceAECEnv, Snapshot
from dice_envs.adapters.attributes import pass_opponents_through_wrappers
from dice_envs.adapters.batch import Batch
from dice_envs.adapters.parallel import DiceParallelEnv
from dice_envs.adapters.single_agent import DiceEnv
from dice_envs.adapters.vector import DiceVectorEnv
from dice_envs.agents import Agent, Bot
from dice_envs.conformance import check_game
from dice_envs.errors import AgentError, ContractError, IllegalActionError, ReplyError
from dice_envs.game import Game, View, make_bot
from dice_envs.migrations import MOVED, RENAMED, Redirects
from dice_envs.mixture import Mixture
from dice_envs.players import AgentPlayer, Player
from dice_envs.population import Population
from dice_envs.registry import GAMES, make_game, register_entry_points, register_game
from dice_envs.runtime.imports import trust_code
from dice_envs.text.chat import ChatClient, Reply
from dice_envs.text.interface import TextInterface
from dice_envs.text.language import LanguagePlayer

if TYPE_CHECKING:
    from dice_envs import open_spiel as open_spiel
else:  # it needs an extra, so it is imported on first use
    import lazy_loader

    __getattr__ = lazy_loader.attach(__name__, submodules=["open_spiel"])[0]

__version__ = version("dice-envs")
__all__ = [
    "GAMES",
    "Agent",
    "AgentError",
    "AgentPlayer",
    "Batch",
    "Bot",
    "ChatClient",
    "ContractError",
    "DiceAECEnv",
    "DiceEnv",
    "DiceParallelEnv",
    "DiceVectorEnv",
    "Game",
    "IllegalActionError",
    "LanguagePlayer",
    "Mixture",
    "Player",
    "Population",
    "Reply",
    "ReplyError",
    "Snapshot",
    "TextInterface",
    "View",
    "bluffers",
    "check_game",
    "dwarven",
    "make_bot",
    "make_game",
    "register_game",
    "trust_code",
]

Redirects(__name__, MOVED, RENAMED).install()
pass_opponents_through_wrappers()

register_game(bluffers.BluffersDice)
register_game(dwarven.DwarvenDice)
register_entry_points()
