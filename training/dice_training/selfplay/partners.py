"""The agents that a config names: its partners, its judges, and the one to start from."""

import warnings
from collections.abc import Sequence
from typing import Any

from dice_envs.agents import Agent
from dice_envs.game import Game
from dice_envs.population import Population
from dice_envs.runtime.imports import is_import_spec
from dice_training.agents.loading import load_agent, load_network, load_opponent
from dice_training.agents.other_tables import TrainedElsewhereWarning
from dice_training.agents.shipped import load_expert
from dice_training.config.changes import fitted_to
from dice_training.config.schema import Config
from dice_training.networks.agent import LearnedAgent
from dice_training.storage.archive import naming


def load_partners(config: Config, sources: Sequence[Any] = ()) -> list[tuple[Any, float]]:
    """Each with its share of the games. `sources` replace the names, such as with copies' paths."""
    partners = config.selfplay.partners
    return [
        (load_partner(name, source, config), share)
        for (name, share), source in zip(partners.items(), sources or partners, strict=True)
    ]


def load_partner(name: str, source: Any, config: Config) -> Agent | Population:
    game = config.make_game()
    # A partner is often from another table, and the user chose it for how it plays.
    elsewhere = warnings.catch_warnings(action="ignore", category=TrainedElsewhereWarning)
    with naming("selfplay.partners"), elsewhere:
        partner: Any = load_opponent(as_meant(source, config, game), game)
    if not is_import_spec(name):
        partner.name = name  # for the log
    return partner


def load_judge(source: Any, config: Config) -> Any:
    """One of `evaluation.against`, which may be a `Player`."""
    game = config.make_game()
    with naming("evaluation.against"):
        return load_agent(as_meant(source, config, game), game)


def as_meant(source: Any, config: Config, game: Game) -> Any:
    """A shipped agent's name keeps the meaning that it had when the run began."""
    version = config.selfplay.pretrained_version
    if source == "pretrained":
        return f"pretrained-v{version}"
    if source == "expert":
        return load_expert(game, max(version, 1))
    return source


def load_start(config: Config) -> tuple[Config, LearnedAgent | None]:
    """The network of `init_from`, and the config, which has its shape if that was left out.

    The config differs from the given one only if that was made before the network existed.
    """
    if config.init_from is None:
        return config, None
    with naming("init_from"):
        agent = load_network(
            config.init_from, config.make_game(), config.selfplay.pretrained_version
        )
        return fitted_to(config, agent), agent
