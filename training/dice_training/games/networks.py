"""The kinds of network, by the names that configs and checkpoints give them."""

from typing import TYPE_CHECKING

from dice_envs.runtime.imports import is_import_spec
from dice_training.games.registry import GAME_NETWORKS
from dice_training.networks.agent import LearnedAgent
from dice_training.networks.kinds import OWN, PLAIN, Architecture, NetworkKind
from dice_training.storage.checkpoints import Checkpoint

if TYPE_CHECKING:
    from dice_training.networks.actor_critic import ActorCritic

NETWORKS = {"plain": PLAIN, **GAME_NETWORKS}


def kind_of(network: str) -> NetworkKind:
    """For one of `NETWORKS`, or a user's "module:Class"."""
    return OWN if is_import_spec(network) else NETWORKS[network]


def checkpoint_agent(checkpoint: Checkpoint, name: str = "network") -> LearnedAgent:
    agent: LearnedAgent = kind_of(checkpoint.network).agent_type().from_checkpoint(checkpoint, name)
    return agent


def new_network(architecture: Architecture, seed: int = 0) -> "ActorCritic":
    """The seed decides the weights, and torch's global generator is left as it was."""
    import torch

    kind = kind_of(architecture.network)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network: ActorCritic = kind.module_type()(architecture, kind.encoder(architecture.game))
    return network.eval()


def network_of(agent: LearnedAgent) -> "ActorCritic":
    """A trained agent as a torch module."""
    checkpoint = agent.checkpoint()
    network = new_network(
        Architecture(
            agent.game, agent.kind, agent.widths, checkpoint.arguments, share_weights=False
        )
    )
    network.load_checkpoint(checkpoint)
    return network
