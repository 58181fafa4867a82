"""A trained by-face network as an agent.

Each face gives the logits of its raises, and the table those of the moves that end a round.
"""

import numpy as np

from dice_envs.game import Game
from dice_envs.runtime.arrays import Floats
from dice_training.games.bluffers.networks.by_face.encoder import FaceEncoder
from dice_training.games.bluffers.networks.by_face.features import (
    FULL_TABLE_SIZE,
    MEMORY,
    RULES,
    rule_flags,
)
from dice_training.networks.agent import Layers, LearnedAgent
from dice_training.networks.sets.agent import SetAgent
from dice_training.networks.sets.encoder import Shapes

NEVER = -1e4  # the logit of a claim, in a network that was trained without claims


class FaceAgent(SetAgent):
    kind, encoder_type = "by_face", FaceEncoder

    def moved_to(self, game: Game) -> LearnedAgent:
        sizes = FaceEncoder(game).sizes
        actor, critic = self.actor_layers, self.critic_layers
        if self.game.options.memory and not game.options.memory:
            flags = rule_flags(game.options)
            actor, critic = _with_flags(actor, flags), critic and _with_flags(critic, flags)
        actor = _refitted(actor, sizes.actor_shapes(self.widths))
        critic = critic and _refitted(critic, sizes.critic_shapes(self.widths))
        return FaceAgent(game, actor, critic, self.name)

    @property
    def reads_extra_sections(self) -> bool:
        rates = slice(MEMORY - FULL_TABLE_SIZE, RULES - FULL_TABLE_SIZE)
        first_block = self.actor_layers[:2]
        return self.game.options.memory and any(each[:, rates].any() for each, _ in first_block)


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
