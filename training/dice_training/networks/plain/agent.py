"""A trained plain network as an agent."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from dice_envs.agents import CompiledBot
from dice_envs.game import Game
from dice_envs.jit import kernel, math_kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_training.networks.agent import LearnedAgent, checked_layers
from dice_training.networks.product import LANES, aligned_zeros, copy_into, product
from dice_training.networks.softmax import FLOOR, exp, softmax_scratch, write_softmax
from dice_training.storage.checkpoints import Layers

CHUNK = 96  # rows at a time, which keeps a layer's output in the processor's cache
SLAB = 2 * LANES  # a layer's outputs at a time, whose weights lie together


class Network:
    """Dense layers, with a "relu" or a "tanh" between each two.

    Kernels run it, because NumPy's BLAS would keep its threads spinning on such small products.
    """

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

    def __getstate__(self) -> dict[str, Any]:
        return {"layers": self.layers, "activation": self.activation}

    def __call__(self, values: Floats) -> Floats:
        outputs = np.empty((len(values), len(self.layers[-1][1])), np.float32)
        _run(np.ascontiguousarray(values, np.float32), self.arguments(len(values)), outputs)
        return outputs

    def arguments(self, rows: int) -> tuple[Any, ...]:
        """What the kernels need of it, with new scratch space."""
        width = SLAB * max(map(len, self._slabs)) + LANES  # an odd number of cache lines
        return self._slabs, aligned_zeros(2, min(rows, CHUNK), width), self.activation == "tanh"

    @cached_property
    def _slabs(self) -> tuple[Floats, ...]:
        """Each layer as `[slab, input, output]`, with the biases after the last input."""
        packed = []
        for weight, bias in self.layers:
            both = np.pad(np.column_stack([weight, bias]), ((0, -len(bias) % SLAB), (0, 0)))
            packed.append(aligned_zeros(len(both) // SLAB, both.shape[1], SLAB))
            packed[-1][:] = both.reshape(-1, SLAB, both.shape[1]).swapaxes(1, 2)
        return tuple(packed)


class NetworkAgent(CompiledBot, LearnedAgent):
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

    def _policy_kernel(self, rows: int) -> tuple[Any, ...]:
        moves = self.game.num_actions
        actions = np.empty((min(rows, CHUNK), moves), np.int32)
        actions[:] = np.arange(moves)
        logits = np.empty(actions.shape, np.float32)
        return _play, self.actor.arguments(rows), logits, actions, softmax_scratch(moves)


@kernel
def _play(
    observations: Floats,
    masks: Bools,
    weights: Floats,
    network: Any,
    logits: Floats,
    actions: Ints,
    scratch: Any,
) -> None:
    for first in range(0, len(masks), CHUNK):
        _run(observations[first : first + CHUNK], network, logits)
        write_softmax(logits, masks[first : first + CHUNK], actions, scratch, weights[first:])


@kernel
def _run(inputs: Floats, network: Any, outputs: Floats) -> None:
    layers, hidden, is_tanh = network
    for first in range(0, len(inputs), CHUNK):
        values = inputs[first : first + CHUNK, :]
        for index in range(len(layers)):
            slabs, is_hidden = layers[index], index + 1 < len(layers)
            left, out = values[:, : slabs.shape[1] - 1], hidden[index % 2, : len(values)]
            for slab in range(len(slabs)):
                part = out[:, slab * SLAB : (slab + 1) * SLAB]
                product(part, slabs[slab, -1:], left, slabs[slab], is_hidden and not is_tanh)
            if is_hidden and is_tanh:
                _apply_tanh(out, len(slabs) * SLAB)
            values = out
        copy_into(outputs[first:], values[:, : outputs.shape[1]])


@math_kernel
def _apply_tanh(values: Floats, columns: int) -> None:
    for row in range(len(values)):
        for column in range(columns):
            value = values[row, column]
            small = exp(max(np.float32(-2) * abs(value), FLOOR))
            values[row, column] = np.sign(value) * (np.float32(1) - small) / (np.float32(1) + small)
