"""A trained by-face network as an agent, on NumPy.

The layers come in blocks. A block's first layer reads one face and the table, and is applied to
every face. Its second reads the table and the mean of the faces. The table then gives the value,
or the logits of the moves that end a round, and each face gives the logits of its raises.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dice_envs.game import Game
from dice_envs.runtime.arrays import Bools, Floats
from dice_training.networks.agent import CHUNK, ILLEGAL, Layers, LearnedAgent, checked_layers
from dice_training.networks.by_face.encoder import FaceEncoder
from dice_training.networks.by_face.features import (
    FACE_SIZE,
    PRIVILEGED_SIZE,
    RAISES,
    Form,
    form_of,
)
from dice_training.networks.encoder import EncodedBatch
from dice_training.networks.softmax import write_softmax

Shapes = list[tuple[int, int]]  # each layer's outputs and inputs
NEVER = -1e4  # the logit of a claim, in a network that was trained without claims


def actor_shapes(widths: Sequence[int], form: Form) -> Shapes:
    blocks = _blocks(widths, FACE_SIZE, form.table_size)
    return [*blocks, (form.endings, widths[-1]), (RAISES, widths[-1])]


def critic_shapes(widths: Sequence[int], form: Form) -> Shapes:
    """For the actor's `widths`. Seeing all the dice, the critic does as well at half of them."""
    halves = [(width + 1) // 2 for width in widths]
    return [*_blocks(halves, FACE_SIZE + PRIVILEGED_SIZE, form.table_size), (1, halves[-1])]


def _blocks(widths: Sequence[int], face: int, table: int) -> Shapes:
    shapes = []
    for width in widths:
        shapes += [(width, face + table), (width, width + table)]
        face = table = width
    return shapes


@dataclass(frozen=True)
class Function:
    """The actor or the critic, to call on a batch."""

    run: Callable[[Floats], Floats]
    layers: Layers
    widths: list[int]
    activation = "relu"

    def __call__(self, values: Floats) -> Floats:
        return self.run(values)


class FaceAgent(LearnedAgent):
    kind = "by_face"

    def __init__(
        self,
        game: Game,
        actor: Sequence[Any],
        critic: Sequence[Any] | None = None,
        name: str = "network",
    ) -> None:
        self._encoder = FaceEncoder(game)
        widths, form = [len(bias) for _, bias in actor[:-2:2]], self._encoder.form
        super().__init__(
            game,
            name,
            widths,
            _shaped(actor, actor_shapes(widths, form)),
            _shaped(critic, critic_shapes(widths, form)) if critic else None,
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Released pickles hold the encoder under another name, and it follows from the game."""
        vars(self).update(state, _encoder=FaceEncoder(state["game"]))

    def moved_to(self, game: Game) -> LearnedAgent:
        form = form_of(game)
        actor = _refitted(self.actor_layers, actor_shapes(self.widths, form))
        critic = self.critic_layers and _refitted(
            self.critic_layers, critic_shapes(self.widths, form)
        )
        return FaceAgent(game, actor, critic, self.name)

    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        for start in range(0, len(masks), CHUNK):
            part = slice(start, start + CHUNK)
            inputs, moves, actions = self._encoder.encode(observations[part], masks[part])
            write_softmax(self._logits(inputs), moves, actions, weights[part])

    @property
    def actor(self) -> Function:
        """From observations to the logits of the game's actions, as a plain network's."""
        return Function(self._action_logits, self.actor_layers, self.widths)

    @property
    def critic(self) -> Function | None:
        """From observations, each with its privileged one after it or not, to values `[n, 1]`."""
        layers = self.critic_layers
        return (
            Function(self._values, layers, [len(b) for _, b in layers[:-1:2]]) if layers else None
        )

    def _logits(self, inputs: Floats) -> Floats:
        *blocks, endings, raises = self.actor_layers
        faces, table = _run_blocks(blocks, *self._split(inputs))
        by_face = _dense(faces, raises).transpose(1, 0, 2).reshape(len(inputs), -1)
        return np.hstack([by_face, _dense(table, endings)])

    def _action_logits(self, observations: Floats) -> Floats:
        inputs, moves, actions = self._encode_unmasked(observations)
        logits = np.full((len(inputs), self.game.num_actions), ILLEGAL, np.float32)
        logits[np.nonzero(moves)[0], actions[moves]] = self._logits(inputs)[moves]
        return logits

    def _values(self, values: Floats) -> Floats:
        size, sides = self.game.observation_size, self._encoder.sides
        seen, privileged = (np.array(part, np.float32) for part in np.hsplit(values, [size]))
        faces, table = self._split(self._encode_unmasked(seen).inputs)
        hidden = np.zeros((len(seen), sides, PRIVILEGED_SIZE), np.float32)
        if privileged.shape[1] == self.game.privileged_size:
            hidden = self._encoder.encode_privileged(seen, privileged).reshape(hidden.shape)
        elif privileged.size:
            raise ValueError(
                f"the critic takes {size} or {size + self.game.privileged_size} inputs"
            )
        *blocks, value = self.critic_layers or []
        faces = np.concatenate([faces, hidden.transpose(1, 0, 2)], axis=2)
        return _dense(_run_blocks(blocks, faces, table)[1], value)

    def _encode_unmasked(self, observations: Floats) -> EncodedBatch:
        seen = np.array(observations, np.float32, order="C")
        if seen.shape[1:] != (self.game.observation_size,):  # kernels check no bounds
            raise ValueError(f"expected [n, {self.game.observation_size}], not {list(seen.shape)}")
        return self._encoder.encode(seen, np.ones((len(seen), self.game.num_actions), np.bool_))

    def _split(self, inputs: Floats) -> tuple[Floats, Floats]:
        """The faces' features, as `[face, row, feature]`, and the table's."""
        sides, split = self._encoder.sides, -self._encoder.form.table_size
        faces = inputs[:, :split].reshape(len(inputs), sides, FACE_SIZE)
        return faces.transpose(1, 0, 2), inputs[:, split:]


def _run_blocks(blocks: Layers, faces: Floats, table: Floats) -> tuple[Floats, Floats]:
    for (weight, bias), table_layer in zip(blocks[::2], blocks[1::2], strict=True):
        size = faces.shape[2]
        faces = faces @ weight[:, :size].T
        faces += table @ weight[:, size:].T + bias
        np.maximum(faces, 0, out=faces)
        table = np.maximum(_dense(np.hstack([faces.mean(axis=0), table]), table_layer), 0)
    return faces, table


def _dense(values: Floats, layer: tuple[Floats, Floats]) -> Floats:
    return values @ layer[0].T + layer[1]


def _refitted(layers: Layers, shapes: Shapes) -> Layers:
    """For other rules. The house rules' features are the last inputs, and a claim is the first
    output. Those that go are cut off; those that come are ignored, and never chosen."""
    refitted = []
    for (weight, bias), (outputs, inputs) in zip(layers, shapes, strict=True):
        kept = weight[-outputs:, :inputs]
        above, beside = (outputs - kept.shape[0], 0), (0, inputs - kept.shape[1])
        refitted.append(
            (np.pad(kept, (above, beside)), np.pad(bias[-outputs:], above, constant_values=NEVER))
        )
    return refitted


def _shaped(layers: Sequence[Any], shapes: Shapes) -> Layers:
    checked = checked_layers(layers)
    if [weight.shape for weight, _ in checked] != shapes:
        raise ValueError(f"its layers do not make a by_face network, whose shapes are {shapes}")
    return checked
