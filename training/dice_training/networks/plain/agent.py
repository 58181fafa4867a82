"""A trained plain network as an agent."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dice_envs.game import Game
from dice_envs.runtime.arrays import Floats
from dice_training.networks.agent import CHUNK, LearnedAgent, checked_layers
from dice_training.storage.checkpoints import Layers

ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "relu": lambda values: np.maximum(values, 0, out=values),
    "tanh": lambda values: np.tanh(values, out=values),
}


class Network:
    """Dense layers, with an activation between each two."""

    def __init__(self, layers: Sequence[Any], inputs: int, outputs: int, activation: str) -> None:
        self.layers, self.activation = checked_layers(layers), activation
        for weight, bias in self.layers:
            if weight.shape[1] != inputs:
                raise ValueError(
                    f"a layer of shape {weight.shape} cannot take {inputs} inputs; "
                    "was it made for another game or other options?"
                )
            inputs = len(bias)
        if inputs != outputs:
            raise ValueError(f"the network has {inputs} outputs, where {outputs} are needed")

    @property
    def widths(self) -> list[int]:
        """Of the hidden layers."""
        return [len(bias) for _, bias in self.layers[:-1]]

    def __call__(self, values: Floats) -> Floats:
        if len(values) > CHUNK:
            parts = range(0, len(values), CHUNK)
            return np.concatenate([self(values[start : start + CHUNK]) for start in parts])
        for index, (weight, bias) in enumerate(self.layers):
            if index:
                values = ACTIVATIONS[self.activation](values)
            values = values @ weight.T
            values += bias
        return values


class NetworkAgent(LearnedAgent):
    """A plain network. It gives the softmax of its actor's outputs over the legal actions."""

    kind = "plain"

    def __init__(
        self,
        game: Game,
        actor: Sequence[Any],
        critic: Sequence[Any] | None = None,
        name: str = "network",
        activation: str = "relu",
    ) -> None:
        size, self.activation = game.observation_size, activation
        self.actor = Network(actor, size, game.num_actions, activation)
        self.critic: Network | None = None
        if critic is not None:
            central = critic[0][0].shape[1] > size
            self.critic = Network(critic, size + central * game.privileged_size, 1, activation)
        critic_layers = self.critic.layers if self.critic else None
        super().__init__(game, name, self.actor.widths, self.actor.layers, critic_layers)

    def moved_to(self, game: Game) -> LearnedAgent:
        """At a table that shows it more, the new inputs have weights of zero."""
        columns, size = game.observation_columns(self.game), self.game.observation_size
        if columns is None or size == game.observation_size:
            return super().moved_to(game)

        def widened(layers: Layers) -> Layers:
            (weight, bias), *rest = layers
            seen = np.zeros((len(bias), game.observation_size), np.float32)
            seen[:, columns] = weight[:, :size]
            return [(np.hstack([seen, weight[:, size:]]), bias), *rest]

        critic = self.critic_layers and widened(self.critic_layers)
        return NetworkAgent(game, widened(self.actor_layers), critic, self.name, self.activation)

    @property
    def reads_extra_sections(self) -> bool:
        plain_size = self.game.without_extra_sections().observation_size
        return bool(self.actor_layers[0][0][:, plain_size:].any())

    def _logits(self, inputs: Floats) -> Floats:
        return self.actor(inputs)
