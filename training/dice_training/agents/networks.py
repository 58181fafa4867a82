"""Loading the networks that a config names: to start from, to train against or to copy."""

from dice_envs.game import Game
from dice_training.agents.loading import find_file, load_agent
from dice_training.agents.shipped import load_pretrained
from dice_training.networks.agent import LearnedAgent
from dice_training.storage.archive import is_zip


def load_network(spec: str, game: Game, pretrained_version: int) -> LearnedAgent:
    if spec == "pretrained":
        return load_pretrained(game, version=pretrained_version).moved_to(game)
    path = find_file(spec)
    knows_its_game = path is not None and not is_zip(path)
    agent = load_agent(spec, None if knows_its_game else game, allow_import=False)
    if not isinstance(agent, LearnedAgent):
        raise ValueError(f"{spec} is not a network; name a run or a checkpoint")
    return agent.moved_to(game)


def shape_of(agent: LearnedAgent) -> dict[str, object]:
    """The keys of `ppo` that a run must have in order to start from this agent."""
    shape = {"network": agent.kind, "network_kwargs": dict(agent.checkpoint().arguments)}
    return {**shape, "net_arch": agent.widths} if agent.widths else {**shape}
