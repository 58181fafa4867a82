"""The record of Bluffer's Dice, and its own kind of network."""

from pathlib import Path
from typing import Any

from dice_envs.runtime.core import MAX_SEATS
from dice_training.games.bluffers.action_values import sample_outcomes
from dice_training.games.bluffers.agents.expert import expert_file, expert_versions, make_expert
from dice_training.games.bluffers.agents.stand_ins import stand_ins
from dice_training.games.bluffers.exploiters.exploitability import (
    exact_measures,
    is_searchable,
    is_small,
    search_game,
)
from dice_training.games.bluffers.exploiters.round_exploiter import exploiters
from dice_training.games.bluffers.exploiters.search_exploiter import SearchExploiter
from dice_training.games.bluffers.held_out import HELD_OUT
from dice_training.games.bluffers.networks.by_face.encoder import FaceEncoder
from dice_training.games.bluffers.solvers.round import two_player_game
from dice_training.games.bluffers.solvers.solve import solve
from dice_training.games.bluffers.solvers.strategy import strategy_agent
from dice_training.games.bluffers.table.browser import TABLE, chance_right, read_hands, reveals
from dice_training.games.bluffers.training import config_defaults, network_defaults
from dice_training.games.record import BestResponseSearch, GameRecord
from dice_training.networks.kinds import FINE_TUNING, NetworkKind

BY_FACE = NetworkKind(
    FaceEncoder,
    "games.bluffers.networks.by_face.agent:FaceAgent",
    "games.bluffers.networks.by_face.network:FaceNetwork",
    {"optimizer": "soap", "learning_rate": 3e-3, "ent_coef": 0.03, **FINE_TUNING},
)


def _policy_plots(*arguments: Any) -> Any:
    from dice_training.games.bluffers.plots import policy_plots  # only reports pay for matplotlib

    return policy_plots(*arguments)


def _adaptive(*arguments: Any) -> Any:
    from dice_training.games.bluffers.agents.adaptive import (
        Adaptive,  # only it pays for SciPy's optimiser
    )

    return Adaptive(*arguments)


BLUFFERS = GameRecord(
    config_defaults=config_defaults,
    network_defaults=network_defaults,
    has_rounds=True,
    varied_bot="bluffer",
    pretrained_tables=range(2, 7),
    pretrained_v1=dict.fromkeys(range(2, MAX_SEATS + 1), "bluffers_all"),
    pretrained_v2=dict.fromkeys(range(2, MAX_SEATS + 1), "bluffers_v2"),
    pretrained_v3=dict.fromkeys(range(2, MAX_SEATS + 1), "bluffers_v3"),
    expert=make_expert,
    expert_file=expert_file,
    expert_versions=expert_versions,
    solve=solve,
    load_strategy=strategy_agent,
    best_response=BestResponseSearch(
        is_searchable,
        search_game,
        exact_measures,
        is_small,
        lambda game: two_player_game(game, "the exact best response"),
    ),
    exploiters=exploiters,
    stand_ins=stand_ins,
    counted_search=SearchExploiter,
    held_out=HELD_OUT,
    suites=Path(__file__).parent / "suites",
    read_hands=read_hands,
    sample_outcomes=sample_outcomes,
    ends_round=lambda game, actions: actions >= game.options.num_bids,
    players={"adaptive": _adaptive},
    policy_plots=_policy_plots,
    table=TABLE,
    reveals=reveals,
    chance_right=chance_right,
)
