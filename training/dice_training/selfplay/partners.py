"""The networks that a config names: those to train against, and the one to start from."""

from collections.abc import Sequence
from contextlib import suppress

from dice_envs.agents import Agent
from dice_training.agents.loading import find_file, load_agent
from dice_training.agents.shipped import load_pretrained, training_aids
from dice_training.config.loading import with_defaults
from dice_training.config.schema import Config
from dice_training.networks.agent import LearnedAgent
from dice_training.storage.archive import is_zip


def load_partners(config: Config, sources: Sequence[str] = ()) -> list[tuple[Agent, float]]:
    """Each with its share of the games. `sources` says where each is, if not where it was named."""
    partners = config.selfplay.partners
    try:
        networks = [load_network(source, config) for source in sources or partners]
    except ValueError as error:
        raise ValueError(f"selfplay.partners: {error}") from error
    return list(zip(networks, partners.values(), strict=True))


def load_start(config: Config) -> tuple[Config, LearnedAgent | None]:
    """The network to start from, and the config with its shape, unless that gives one."""
    if config.init_from is None:
        return config, None
    try:
        return _with_shape_of_start(config, config.init_from)
    except ValueError as error:
        if config.init_from == "pretrained":  # the config may spell out the first version's shape
            with suppress(ValueError):
                first = with_defaults(config, selfplay={"pretrained_version": 0})
                return _with_shape_of_start(first, config.init_from)
        raise ValueError(f"init_from: {error}") from error


def with_start_shape(config: Config) -> Config:
    """The config as `train` will complete it, if the network to start from is there yet."""
    if config.init_from is None:
        return config
    try:
        load_network(config.init_from, config)
    except ValueError:
        return config
    return load_start(config)[0]


def _with_shape_of_start(config: Config, spec: str) -> tuple[Config, LearnedAgent]:
    agent = load_network(spec, config)
    arguments = agent.checkpoint().arguments
    shape = {"network": agent.kind, "network_kwargs": arguments}
    config = with_defaults(config, ppo=shape | ({"net_arch": agent.widths} if agent.widths else {}))
    agent.check_shape(config.ppo.net_arch, config.ppo.network)
    if arguments != config.ppo.network_kwargs:
        raise ValueError(f"{agent.name} was made with ppo.network_kwargs {arguments}")
    return config, agent


def load_network(spec: str, config: Config) -> LearnedAgent:
    game, spec = config.make_game(), str(training_aids().get(spec, spec))
    if spec == "pretrained":
        return load_pretrained(game, version=config.selfplay.pretrained_version).moved_to(game)
    path = find_file(spec)
    knows_its_game = path is not None and not is_zip(path)
    agent = load_agent(spec, None if knows_its_game else game, allow_import=False)
    if not isinstance(agent, LearnedAgent):
        raise ValueError(f"{spec} is not a network; name a run or a checkpoint")
    return agent.moved_to(game)
