"""The agents that a config names: those to train against, and the one to start from."""

from collections.abc import Sequence

from dice_envs.agents import Agent
from dice_training.agents.networks import load_network
from dice_training.config.loading import fitted_to
from dice_training.config.schema import Config
from dice_training.networks.agent import LearnedAgent
from dice_training.storage.archive import naming


def load_partners(config: Config, sources: Sequence[str] = ()) -> list[tuple[Agent, float]]:
    """Each with its share of the games. `sources` says where each is, if not where it was named."""
    selfplay, game = config.selfplay, config.make_game()
    with naming("selfplay.partners"):
        networks = [
            load_network(source, game, selfplay.pretrained_version)
            for source in sources or selfplay.partners
        ]
    return list(zip(networks, selfplay.partners.values(), strict=True))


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
