"""Writing a network as a zip that `MaskablePPO.load` opens."""

import io
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dice_envs.agents import Agent
from dice_training.export.plain_copy import distil, needs_distilling
from dice_training.games.networks import network_of
from dice_training.networks.agent import LearnedAgent, as_network
from dice_training.networks.plain.agent import NetworkAgent
from dice_training.storage.archive import GAME_KEY, describe_game
from dice_training.storage.files import write_atomically


def export_zip(agent: Agent, path: str | os.PathLike[str]) -> None:
    """Write a zip that `MaskablePPO.load` opens without this package.

    Its critic sees only the observation, so a central critic loses its other inputs.

    A network that is not plain is distilled into a plain one, which puts some of its probability on
    other moves.

    Args:
        agent: A trained network. One that is not plain is distilled first, with a warning.
        path: The file to write.

    Raises:
        ValueError: If the agent is not a network.
    """
    network = as_network(agent)
    if needs_distilling(network):
        copy = distil(network)
        warnings.warn(str(copy), stacklevel=2)
        network = copy.agent
    write_atomically(Path(path), zip_of(network).getvalue())


def zip_of(
    network: LearnedAgent, exclude: Iterable[str] | None = None, **attributes: Any
) -> io.BytesIO:
    """A plain network becomes a stock `MlpPolicy`. Any other needs this package to be opened."""
    import torch
    from sb3_contrib import MaskablePPO

    from dice_envs.sb3 import DiceVecEnv
    from dice_training.agents.network_policy import NetworkPolicy
    from dice_training.networks.actor_critic import to_tensors

    with torch.random.fork_rng(devices=[]):
        env = DiceVecEnv(network.game, 1)
        if isinstance(network, NetworkAgent):
            actor, critic = network.actor, network.critic
            shape = {
                "net_arch": {"pi": actor.widths, "vf": (critic or actor).widths},
                "activation_fn": {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}[actor.activation],
            }
            model = MaskablePPO("MlpPolicy", env, policy_kwargs=shape, device="cpu")
            for layers, trained in zip(stock_layers(model.policy), (actor, critic), strict=True):
                for layer, (weight, bias) in zip(
                    layers, trained.layers if trained else [], strict=False
                ):
                    # A central critic's last inputs are the privileged ones, which are dropped.
                    weights = {"weight": weight[:, : layer.in_features], "bias": bias}
                    layer.load_state_dict(to_tensors(weights))
        else:
            policy = NetworkPolicy.of(network_of(network))
            model = MaskablePPO(
                NetworkPolicy, env, policy_kwargs=policy.policy_kwargs, device="cpu"
            )
            model.policy.load_state_dict(policy.state_dict())
    vars(model).update(attributes, **{GAME_KEY: describe_game(network.game)})
    model.save(buffer := io.BytesIO(), exclude)
    return buffer


def stock_layers(policy: Any) -> tuple[list[Any], list[Any]]:
    """The linear layers of a stock `MlpPolicy`'s actor, and those of its critic."""
    hidden = policy.mlp_extractor
    return [*hidden.policy_net[::2], policy.action_net], [*hidden.value_net[::2], policy.value_net]
