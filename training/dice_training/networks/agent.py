"""What all trained networks share as agents. Ours run without torch, so they survive a fork."""

import inspect
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from dice_envs.agents import Bot, check_made_for, name_of
from dice_envs.game import Game
from dice_training import migrations
from dice_training.networks.encoder import Encoder
from dice_training.storage.checkpoints import Checkpoint, Layers


def checked_layers(layers: Sequence[Any]) -> Layers:
    copies = [(np.array(weight, np.float32), np.array(bias, np.float32)) for weight, bias in layers]
    for weight, bias in copies:
        if weight.ndim != 2 or bias.shape != weight.shape[:1]:
            raise ValueError(f"a layer of shape {weight.shape} cannot have a bias of {bias.shape}")
        if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
            raise ValueError("the weights hold NaN or infinity")
    return copies


class LearnedAgent(Bot):
    """A trained network of any kind, as an agent. `load_agent` and `SelfPlayPPO.agent` give these.

    Args:
        game: The game that it plays.
        name: For results.
        widths: As `ppo.net_arch` gives them.
        actor: Each layer's weight and bias, which it keeps as `actor_layers`.
        critic: The same for the critic, if it has one.
    """

    kind: str  # as `ppo.network` names it
    activation = "relu"
    _defined_by: tuple[str, ...] = ("kind", "activation", "actor_layers")
    __setstate__ = migrations.load_network

    def __init__(
        self, game: Game, name: str, widths: list[int], actor: Any, critic: Layers | None
    ) -> None:
        super().__init__(game)
        self.name, self.widths = name, widths
        self.actor_layers, self.critic_layers = actor, critic

    def __getstate__(self) -> dict[str, Any]:
        """Without what is derived from the weights, so that a pickle names no internal class."""
        derived = dict(inspect.getmembers(type(self), lambda each: type(each) is cached_property))
        return {name: value for name, value in vars(self).items() if name not in derived}

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint, name: str) -> "LearnedAgent":
        make: Any = cls
        agent: LearnedAgent = make(checkpoint.game, checkpoint.actor, checkpoint.critic, name)
        return agent

    def checkpoint(self) -> Checkpoint:
        """What a checkpoint stores of it."""
        return Checkpoint(self.game, self.kind, self.actor_layers, self.critic_layers)

    def moved_to(self, game: Game) -> "LearnedAgent":
        """The same weights at another table, if they can play there."""
        check_made_for(self, game)
        return self

    def check_shape(self, net_arch: list[int], kind: str = "plain") -> None:
        """Raise unless training with this `net_arch` and `network` can start from these weights."""
        if (self.kind, self.activation, self.widths) != (kind, "relu", net_arch):
            raise ValueError(
                f"{self.name} is a {self.kind} network with {self.activation} layers of "
                f"{self.widths}, and this run has a {kind} one with relu layers of {net_arch}; "
                "set ppo.network and ppo.net_arch to match"
            )

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.game)


def as_network(agent: Any) -> LearnedAgent:
    if not isinstance(agent, LearnedAgent):
        raise ValueError(
            f"{name_of(agent)} is not a network; export a run, a checkpoint or pretrained"
        )
    return agent
