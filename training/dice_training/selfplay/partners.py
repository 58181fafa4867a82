"""The networks that a config names: those to train against, and the one to start from."""

from dice_envs.agents import Agent
from dice_envs.game import Game
from dice_training.agents.loading import find_file, load_agent
from dice_training.agents.shipped import training_aids
from dice_training.config.schema import Config
from dice_training.networks.agent import LearnedAgent


def load_partners(config: Config) -> list[tuple[Agent, float]]:
    """Each with its share of the games."""
    game = config.make_game()
    try:
        return [
            (_load_network(name, game), share) for name, share in config.selfplay.partners.items()
        ]
    except ValueError as error:
        raise ValueError(f"selfplay.partners: {error}") from error


def load_start(config: Config) -> LearnedAgent | None:
    if config.init_from is None:
        return None
    try:
        agent = _load_network(config.init_from, config.make_game())
        agent.check_shape(config.ppo.net_arch, config.ppo.network)
    except ValueError as error:
        raise ValueError(f"init_from: {error}") from error
    return agent


def _load_network(spec: str, game: Game) -> LearnedAgent:
    spec = str(training_aids().get(spec, spec))
    path = find_file(spec)
    knows_its_game = path is not None and path.suffix != ".zip"
    agent = load_agent(spec, None if knows_its_game else game, allow_import=False)
    if not isinstance(agent, LearnedAgent):
        raise ValueError(f"{spec} is not a network; name a run or a checkpoint")
    return agent.moved_to(game)
