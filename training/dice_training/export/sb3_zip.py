"""Writing a network as a zip that `MaskablePPO.load` opens."""

import io
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dice_envs.agents import Agent
from dice_training.export.distillation import distil, needs_distilling
from dice_training.networks.agent import LearnedAgent, as_network
from dice_training.networks.plain.agent import NetworkAgent
from dice_training.storage.archive import GAME_KEY, describe_game
from dice_training.storage.files import write_atomically


def export_zip(agent: Agent, path: str | os.PathLike[str]) -> None:
    """Write a zip that `MaskablePPO.load` opens without this package.

    Its critic sees only the observation, so a central critic loses its other inputs.

    Args:
        agent: A trained network. One that is not plain is distilled first, with a warning.
        path: The file to write.

    Raises:
        ValueError: If the agent is not a network.
    """
    network = as_network(agent)
    if needs_distilling(network):
        distillation = distil(network)
        warnings.warn(str(distillation), stacklevel=2)
        network = distillation.agent
    write_atomically(Path(path), zip_of(network).getvalue())


def zip_of(
    network: LearnedAgent, exclude: Iterable[str] | None = None, **attributes: Any
) -> io.BytesIO:
    """A plain network becomes a stock `MlpPolicy`. Any other needs this package to be opened."""
    import torch
    from sb3_contrib import MaskablePPO

    from dice_envs.sb3 import DiceVecEnv
    from dice_training.networks.plain.policy import actor_modules, critic_modules, fill_layers
    from dice_training.networks.policy import policy_of

    with torch.random.fork_rng(devices=[]):
        env = DiceVecEnv(network.game, 1)
        if isinstance(network, NetworkAgent):
            actor, critic = network.actor, network.critic
            shape = {
                "net_arch": {"pi": actor.widths, "vf": (critic or actor).widths},
                "activation_fn": {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}[actor.activation],
            }
            model = MaskablePPO("MlpPolicy", env, policy_kwargs=shape, device="cpu")
            fill_layers(actor_modules(model.policy), actor.layers)
            if critic:
                fill_layers(critic_modules(model.policy), critic.layers)
        else:
            policy = policy_of(network.checkpoint(), network.widths)
            model = MaskablePPO(
                type(policy), env, policy_kwargs=policy.portable_settings(), device="cpu"
            )
            model.policy.load_state_dict(policy.state_dict())
    vars(model).update(attributes, **{GAME_KEY: describe_game(network.game)})
    model.save(buffer := io.BytesIO(), exclude)
    return buffer
