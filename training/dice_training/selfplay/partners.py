"""The networks that a config names: those to train against, and the one to start from."""

from collections.abc import Sequence
from contextlib import suppress

from dice_envs.agents import Agent
from dice_envs.game import Game
from dice_training.agents.loading import find_file, load_agent
from dice_training.agents.shipped import training_aids
from dice_training.config.loading import with_defaults
from dice_training.config.schema import Config
from dice_training.networks.agent import LearnedAgent
from dice_training.storage.archive import is_zip


def load_partners(config: Config, sources: Sequence[str] = ()) -> list[tuple[Agent, float]]:
    """Each with its share of the games. `sources` says where each is, if not where it was named."""
    game, partners = config.make_game(), config.selfplay.partners
    try:
        networks = [_load_network(source, game) for source in sources or partners]
    except ValueError as error:
        raise ValueError(f"selfplay.partners: {error}") from error
    return list(zip(networks, partners.values(), strict=True))


def load_start(config: Config) -> tuple[Config, LearnedAgent | None]:
    """The network to start from, and the config with its shape, unless that gives one."""
    if config.init_from is None:
        return config, None
    try:
        agent = _load_network(config.init_from, config.make_game())
        shape = {"network": agent.kind, "network_kwargs": agent.checkpoint().arguments}
        config = with_defaults(
            config, ppo=shape | ({"net_arch": agent.widths} if agent.widths else {})
        )
        agent.check_shape(config.ppo.net_arch, config.ppo.network)
        if (arguments := agent.checkpoint().arguments) != config.ppo.network_kwargs:
            raise ValueError(f"{agent.name} was made with ppo.network_kwargs {arguments}")
    except ValueError as error:
        raise ValueError(f"init_from: {error}") from error
    return config, agent


def with_start_shape(config: Config) -> Config:
    """The config as `train` will complete it, if the network to start from is there yet."""
    with suppress(ValueError):
        return load_start(config)[0]
    return config


def _load_network(spec: str, game: Game) -> LearnedAgent:
    spec = str(training_aids().get(spec, spec))
    path = find_file(spec)
    knows_its_game = path is not None and not is_zip(path)
    agent = load_agent(spec, None if knows_its_game else game, allow_import=False)
    if not isinstance(agent, LearnedAgent):
        raise ValueError(f"{spec} is not a network; name a run or a checkpoint")
    return agent.moved_to(game)
