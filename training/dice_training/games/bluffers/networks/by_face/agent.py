"""A trained by-face network as an agent, which needs no torch.

The layers come in blocks. A block's first layer reads one face and the table, and is applied to
every face. Its second reads the table and the mean of the faces. The table then gives the value,
or the logits of the moves that end a round, and each face gives the logits of its raises.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from dice_envs.game import Game
from dice_envs.runtime.arrays import Floats
from dice_training.games.bluffers.networks.by_face.encoder import FaceEncoder
from dice_training.games.bluffers.networks.by_face.features import (
    FACE_SIZE,
    FULL_TABLE_SIZE,
    MEMORY,
    PRIVILEGED_SIZE,
    RAISES,
    RULES,
    Form,
    form_of,
    rule_flags,
)
from dice_training.games.bluffers.networks.by_face.passes import FacePasses
from dice_training.networks.agent import Layers, LearnedAgent, checked_layers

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


class FaceAgent(LearnedAgent):
    kind = "by_face"

    def __init__(
        self,
        game: Game,
        actor: Sequence[Any],
        critic: Sequence[Any] | None = None,
        name: str = "network",
    ) -> None:
        widths, form = [len(bias) for _, bias in actor[:-2:2]], form_of(game)
        super().__init__(
            game,
            name,
            widths,
            _shaped(actor, actor_shapes(widths, form)),
            _shaped(critic, critic_shapes(widths, form)) if critic else None,
        )

    def moved_to(self, game: Game) -> LearnedAgent:
        form = form_of(game)
        actor, critic = self.actor_layers, self.critic_layers
        if self.game.options.memory and not game.options.memory:
            flags = rule_flags(game.options)
            actor, critic = _with_flags(actor, flags), critic and _with_flags(critic, flags)
        actor = _refitted(actor, actor_shapes(self.widths, form))
        critic = critic and _refitted(critic, critic_shapes(self.widths, form))
        return FaceAgent(game, actor, critic, self.name)

    @property
    def reads_extra_sections(self) -> bool:
        rates = slice(MEMORY - FULL_TABLE_SIZE, RULES - FULL_TABLE_SIZE)
        first_block = self.actor_layers[:2]
        return self.game.options.memory and any(each[:, rates].any() for each, _ in first_block)

    @cached_property
    def _encoder(self) -> FaceEncoder:
        return FaceEncoder(self.game)

    @cached_property
    def _passes(self) -> FacePasses:
        encoder = self._encoder
        return FacePasses(self.actor_layers, encoder.sides, FACE_SIZE, encoder.form.table_size)

    def _logits(self, inputs: Floats) -> Floats:
        return self._passes.forward(inputs, np.zeros((len(inputs), 0), np.float32))


def _with_flags(layers: Layers, flags: Floats) -> Layers:
    """The rules' flags are constant at one table, so the first block's biases can hold them."""
    first = [(weight, bias + weight[:, -len(flags) :] @ flags) for weight, bias in layers[:2]]
    return [*first, *layers[2:]]


def _refitted(layers: Layers, shapes: Shapes) -> Layers:
    """Cut or pad the layers to the shapes that other rules need.

    The features of the house rules and of the memory are the last inputs, and a claim is the first
    output. New inputs are ignored, and a new output is never chosen.
    """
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
