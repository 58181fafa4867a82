"""A trained network as an agent. It runs on NumPy, so it needs no torch and survives a fork."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dice_envs.arrays import Bools, Floats
from dice_envs.bots import Bot
from dice_envs.game import Game

Layers = list[tuple[Floats, Floats]]  # each layer's weight [out, in] and bias [out]

ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "relu": lambda values: np.maximum(values, 0, out=values),
    "tanh": lambda values: np.tanh(values, out=values),
}
CHUNK = 512  # rows at a time, which keeps a layer's output in the processor's cache
ILLEGAL = np.float32(-1e30)


class Network:
    """Dense layers, with an activation between each two."""

    def __init__(self, layers: Sequence[Any], inputs: int, outputs: int, activation: str) -> None:
        self.layers: Layers = [
            (np.array(weight, np.float32), np.array(bias, np.float32)) for weight, bias in layers
        ]
        self.activation = activation
        for weight, bias in self.layers:
            if bias.ndim != 1 or weight.shape != (len(bias), inputs):
                raise ValueError(
                    f"a layer of shape {weight.shape} cannot take {inputs} inputs; "
                    "was it made for another game or other options?"
                )
            if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
                raise ValueError("the weights hold NaN or infinity")
            inputs = len(bias)
        if inputs != outputs:
            raise ValueError(f"the network has {inputs} outputs, where {outputs} are needed")

    @property
    def widths(self) -> list[int]:
        """Of the hidden layers."""
        return [len(bias) for _, bias in self.layers[:-1]]

    def __call__(self, values: Floats) -> Floats:
        for index, (weight, bias) in enumerate(self.layers):
            if index:
                values = ACTIVATIONS[self.activation](values)
            values = values @ weight.T
            values += bias
        return values


class NetworkAgent(Bot):
    """Gives the softmax of its actor's outputs over the legal actions."""

    def __init__(
        self,
        game: Game,
        actor: Sequence[Any],
        critic: Sequence[Any] | None = None,
        name: str = "network",
        activation: str = "relu",
    ) -> None:
        super().__init__(game)
        self.name = name
        size = game.observation_size
        self.actor = Network(actor, size, game.num_actions, activation)
        self.critic: Network | None = None
        if critic is not None:
            central = critic[0][0].shape[1] > size
            self.critic = Network(critic, size + central * game.secret_size, 1, activation)

    def check_shape(self, net_arch: list[int]) -> None:
        """Raise unless training with this `net_arch` can start from these weights."""
        widths = self.actor.widths
        if widths != net_arch or self.actor.activation != "relu":
            raise ValueError(
                f"{self.name} has {self.actor.activation} layers of {widths}, and this run has "
                f"relu layers of {net_arch}; set ppo.net_arch to match"
            )

    def weigh(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        for start in range(0, len(masks), CHUNK):
            part = slice(start, start + CHUNK)
            logits = self.actor(observations[part])
            logits += ~masks[part] * ILLEGAL
            logits -= logits.max(axis=1, keepdims=True)
            # The floor keeps results out of the denormal range, where arithmetic is slow.
            odds = np.exp(np.maximum(logits, -60, out=logits), out=logits)
            totals = odds @ np.ones((odds.shape[1], 1), np.float32)
            np.multiply(odds / totals, masks[part], out=weights[part])
