"""A user's trained module as an agent. Unlike our own networks, it runs on torch."""

import json
from typing import Any

import torch

from dice_envs.game import game_of
from dice_envs.runtime.arrays import Bools, Floats
from dice_envs.runtime.imports import import_spec
from dice_training.networks.actor_critic import to_arrays
from dice_training.networks.agent import LearnedAgent
from dice_training.networks.own.module import load_weights, make_module
from dice_training.networks.softmax import softmax_scratch, write_softmax
from dice_training.storage.checkpoints import Checkpoint

CHUNK = 512  # rows at a time, which keeps a layer's output in the processor's cache


class ModuleAgent(LearnedAgent):
    _defined_by = ("_module_type", "arguments", "actor_layers")

    def __init__(self, checkpoint: Checkpoint, name: str) -> None:
        game, self.kind, weights, _, self.arguments = checkpoint
        super().__init__(game, name, [], weights, None)
        with torch.random.fork_rng(devices=[]):
            self.module = make_module(game, self.kind, self.arguments)
        load_weights(self.module, weights, self.kind)

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint, name: str) -> LearnedAgent:
        return cls(checkpoint, name)

    @property
    def _module_type(self) -> type:
        return type(self.module)

    def checkpoint(self) -> Checkpoint:
        return super().checkpoint()._replace(arguments=self.arguments)

    def check_shape(self, net_arch: list[int], kind: str = "plain") -> None:
        if kind != self.kind:
            raise ValueError(f"{self.name} is a {self.kind} network; set ppo.network to match")

    @torch.no_grad()
    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        for start in range(0, len(masks), CHUNK):
            part = slice(start, start + CHUNK)
            inputs, legal, actions = self._encoder.encode(observations[part], masks[part])
            logits = self.module(torch.tensor(inputs))[0].float().contiguous().numpy()
            write_softmax(logits, legal, actions, softmax_scratch(legal.shape[1]), weights[part])


def module_agent(module: torch.nn.Module, game: Any, /, **network_kwargs: Any) -> LearnedAgent:
    """A copy of a module's present weights, as an agent that a run can evaluate and save.

    Args:
        module: One whose class is built as `Class(game, **network_kwargs)`, and whose `forward`
            maps observations to logits and values.
        game: The game that it plays, or an environment.
        **network_kwargs: Those that it was built with, as values that JSON can hold.

    Raises:
        ValueError: If its class cannot be built that way, or its weights then do not fit.
    """
    try:
        arguments = json.loads(json.dumps(network_kwargs))
    except TypeError as error:
        raise ValueError(f"network_kwargs must be values that JSON can hold: {error}") from error
    kind, weights = import_spec(type(module)), to_arrays(module.state_dict())
    return ModuleAgent(Checkpoint(game_of(game), kind, weights, None, arguments), "network")
