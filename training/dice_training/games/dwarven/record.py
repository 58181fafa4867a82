"""The record of Dwarven Dice."""

from pathlib import Path
from typing import Any

from dice_envs.dwarven.options import MAX_PLAYERS
from dice_envs.dwarven.view import View
from dice_training.games.dwarven.action_values import sample_outcomes
from dice_training.games.dwarven.by_symbol.agent import SymbolEncoder
from dice_training.games.dwarven.held_out import HELD_OUT
from dice_training.games.dwarven.training import (
    config_defaults,
    find_stalled_games,
    start_at_random,
)
from dice_training.games.dwarven.turn_search import TurnSearchAgent
from dice_training.games.record import BrowserTable, GameRecord
from dice_training.networks.kinds import FINE_TUNING, NetworkKind

BY_SYMBOL = NetworkKind(
    SymbolEncoder,
    "games.dwarven.by_symbol.agent:SymbolAgent",
    "games.dwarven.by_symbol.network:SymbolNetwork",
    {"optimizer": "soap", "learning_rate": 2e-3, "ent_coef": 0.01, **FINE_TUNING},
)


def _settles_challenge(before: View, move: str, after: View) -> bool:
    challenged = move.startswith("challenge") or before.phase == "challenge"
    return challenged and after.phase != "challenge"


def _policy_plots(*arguments: Any) -> Any:
    from dice_training.games.dwarven.plots import policy_plots  # only reports pay for matplotlib

    return policy_plots(*arguments)


DWARVEN = GameRecord(
    config_defaults=config_defaults,
    network_defaults=lambda game: {"ppo": {"network": "by_symbol", "net_arch": [32, 32]}},
    start_at_random=start_at_random,
    find_stalled_games=find_stalled_games,
    pretrained_tables=range(2, 6),
    pretrained_v2={players: f"dwarven_{players}p" for players in range(6, MAX_PLAYERS + 1)},
    pretrained_v3=dict.fromkeys(range(2, MAX_PLAYERS + 1), "dwarven_v3"),
    expert=lambda game, load_pretrained: TurnSearchAgent(load_pretrained()),
    held_out=HELD_OUT,
    suites=Path(__file__).parent / "suites",
    policy_plots=_policy_plots,
    sample_outcomes=sample_outcomes,
    table=BrowserTable(
        script=Path(__file__).parent / "table.js",
        blurb="Mine gems, capture them, steal them.",
        emblem=("axe", "head", "red", "green"),
        menus={
            "num_players": range(2, MAX_PLAYERS + 1),
            "bag": (None, {"black": 20, "blue": 4, "red": 2, "purple": 1, "green": 1}),
            "max_turns": (20, 50, 200, 1000),
            "finish_last_turn": (False, True),
        },
        labels={
            "bag": "Gems",
            "max_turns": "Turn limit",
            "finish_last_turn": "Finish the last turn",
        },
        hints={
            "num_players": "The most points wins.",
            "bag": "The standard bag has 85. With 28, a game is a third as long.",
            "max_turns": "If the bag outlasts this many turns, nobody wins.",
            "finish_last_turn": {
                False: "The game ends the moment the bag is empty.",
                True: "Whoever empties the bag plays out that turn.",
            },
        },
        agent_notes={
            "greedy": "Mines and captures, and never challenges. Easy.",
            "raider": "Mines and captures, and challenges when that pays more.",
            "expectimax": "Weighs the rolls to come. The best bot.",
        },
        rollout_agent="pretrained",  # its critic ends each sample with the turn
    ),
    reveals=_settles_challenge,
)
