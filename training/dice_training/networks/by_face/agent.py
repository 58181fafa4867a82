"""A trained by-face network as an agent, on NumPy.

The layers come in blocks. A block's first layer reads one face and the table, and is applied to
every face. Its second reads the table and the mean of the faces. The table then gives the call's
logit or the value, and each face gives the logits of its raises.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dice_envs.game import Game
from dice_envs.runtime.arrays import Bools, Floats
from dice_training.networks.agent import CHUNK, Layers, LearnedAgent, checked_layers, softmax
from dice_training.networks.by_face.encoder import FaceEncoder
from dice_training.networks.by_face.features import FACE_SIZE, PRIVILEGED_SIZE, RAISES, TABLE_SIZE

Shapes = list[tuple[int, int]]  # each layer's outputs and inputs


def actor_shapes(widths: Sequence[int]) -> Shapes:
    return [*_blocks(widths, FACE_SIZE), (1, widths[-1]), (RAISES, widths[-1])]


def critic_shapes(widths: Sequence[int]) -> Shapes:
    """For the actor's `widths`. Seeing all the dice, the critic does as well at half of them."""
    halves = [(width + 1) // 2 for width in widths]
    return [*_blocks(halves, FACE_SIZE + PRIVILEGED_SIZE), (1, halves[-1])]


def _blocks(widths: Sequence[int], face: int) -> Shapes:
    shapes, table = [], TABLE_SIZE
    for width in widths:
        shapes += [(width, face + table), (width, width + table)]
        face = table = width
    return shapes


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
        widths = [len(bias) for _, bias in actor[:-2:2]]
        super().__init__(
            game,
            name,
            widths,
            _shaped(actor, actor_shapes(widths)),
            _shaped(critic, critic_shapes(widths)) if critic else None,
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Released pickles hold the encoder under another name, and it follows from the game."""
        vars(self).update(state, _encoder=FaceEncoder(state["game"]))

    def moved_to(self, game: Game) -> LearnedAgent:
        return FaceAgent(game, self.actor_layers, self.critic_layers, self.name)

    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        for start in range(0, len(masks), CHUNK):
            part = slice(start, start + CHUNK)
            inputs, moves, actions = self._encoder.encode(observations[part], masks[part])
            chances = softmax(self._logits(inputs), moves)
            # Impossible raises stand for the call, so that is written last.
            np.put_along_axis(weights[part], actions, chances, axis=1)
            weights[part, -1] = chances[:, -1]

    def _logits(self, inputs: Floats) -> Floats:
        rows, sides = len(inputs), self._encoder.sides
        faces = inputs[:, :-TABLE_SIZE].reshape(rows, sides, -1).transpose(1, 0, 2)
        table = inputs[:, -TABLE_SIZE:]
        *blocks, call, raises = self.actor_layers
        for (weight, bias), table_layer in zip(blocks[::2], blocks[1::2], strict=True):
            size = faces.shape[2]
            faces = faces @ weight[:, :size].T
            faces += table @ weight[:, size:].T + bias
            np.maximum(faces, 0, out=faces)
            table = np.maximum(_dense(np.hstack([faces.mean(axis=0), table]), table_layer), 0)
        by_face = _dense(faces, raises).transpose(1, 0, 2).reshape(rows, -1)
        return np.hstack([by_face, _dense(table, call)])


def _dense(values: Floats, layer: tuple[Floats, Floats]) -> Floats:
    return values @ layer[0].T + layer[1]


def _shaped(layers: Sequence[Any], shapes: Shapes) -> Layers:
    checked = checked_layers(layers)
    if [weight.shape for weight, _ in checked] != shapes:
        raise ValueError(f"its layers do not make a by_face network, whose shapes are {shapes}")
    return checked
