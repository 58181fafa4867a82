"""A trained set network as an agent, which needs no torch.

The layers come in blocks. A block's first layer reads one item and the table, and is applied to
every item. Its second reads the table and the mean of the items. Each item then gives the logits of
its own moves. The table gives the logits of the other moves, or the value.
"""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from dice_envs.agents import CompiledBot
from dice_envs.game import Game
from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Bools, Floats
from dice_training.networks.agent import Layers, LearnedAgent, checked_layers
from dice_training.networks.sets.encoder import SetEncoder, Shapes
from dice_training.networks.sets.passes import CHUNK, SetPasses, run_forward
from dice_training.networks.softmax import softmax_scratch, write_softmax

NO_PRIVILEGED = np.zeros((0, 0), np.float32)


class SetAgent(CompiledBot, LearnedAgent):
    encoder_type: Callable[[Game], SetEncoder]

    def __init__(
        self,
        game: Game,
        actor: Sequence[Any],
        critic: Sequence[Any] | None = None,
        name: str = "network",
    ) -> None:
        widths, sizes = [len(bias) for _, bias in actor[:-2:2]], type(self).encoder_type(game).sizes
        super().__init__(
            game,
            name,
            widths,
            self._shaped(actor, sizes.actor_shapes(widths)),
            self._shaped(critic, sizes.critic_shapes(widths)) if critic else None,
        )

    def moved_to(self, game: Game) -> LearnedAgent:
        return type(self)(game, self.actor_layers, self.critic_layers, self.name)

    @cached_property
    def _encoder(self) -> SetEncoder:
        return type(self).encoder_type(self.game)

    @cached_property
    def _passes(self) -> SetPasses:
        return SetPasses(self.actor_layers, self._encoder.sizes)

    def _policy_kernel(self, rows: int) -> tuple[Any, ...]:
        rows, encoder = min(rows, CHUNK), self._encoder
        write_features, settings = encoder.feature_kernel()
        scratch = tuple(encoder.new_batch(rows)), softmax_scratch(encoder.num_moves)
        return _policy_of(write_features), settings, self._passes.arguments(rows), *scratch

    def _shaped(self, layers: Sequence[Any], shapes: Shapes) -> Layers:
        checked = checked_layers(layers)
        if [weight.shape for weight, _ in checked] != shapes:
            raise ValueError(
                f"its layers do not make a {self.kind} network, whose shapes are {shapes}"
            )
        return checked


@cache
def _policy_of(write_features: Any) -> Any:
    @kernel
    def play(
        observations: Floats,
        masks: Bools,
        weights: Floats,
        settings: Any,
        network: Any,
        encoded: Any,
        scratch: Any,
    ) -> None:
        inputs, legal, actions = encoded
        for first in range(0, len(masks), CHUNK):
            seen = observations[first : first + CHUNK]
            write_features(seen, masks[first:], inputs, legal, actions, settings)
            run_forward(inputs[: len(seen)], inputs[:0, :0], *network)
            write_softmax(network[-1], legal[: len(seen)], actions, scratch, weights[first:])

    return play
