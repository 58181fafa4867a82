"""The by-symbol network's view of a game, and a trained one as an agent.

Each symbol gives the logits of spending, committing and keeping it, of mining its colour with a
lantern, and of two challenges for that colour: against the leader, and against a rival who holds
more of it. The table gives those of rolling and passing.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from dice_envs.dwarven import DwarvenDice
from dice_envs.game import Game
from dice_envs.runtime.arrays import Floats
from dice_training.games.dwarven.by_symbol.features import SIZES, write_features
from dice_training.networks.sets.agent import NO_PRIVILEGED, SetAgent
from dice_training.networks.sets.encoder import SetEncoder, Sizes
from dice_training.networks.sets.passes import SetPasses


class SymbolEncoder(SetEncoder):
    def __init__(self, game: Game) -> None:
        if not isinstance(game, DwarvenDice):
            raise ValueError(f"a by_symbol network is for Dwarven Dice only, not {game.title}")
        self._rules = game.rules
        super().__init__()

    @property
    def sizes(self) -> Sizes:
        return SIZES

    def for_variant(self, game: Game) -> "SymbolEncoder":
        return SymbolEncoder(game)

    def feature_kernel(self) -> tuple[Any, Any]:
        return write_features, self._rules


class SymbolAgent(SetAgent):
    kind, encoder_type = "by_symbol", SymbolEncoder

    @cached_property
    def critic(self) -> Callable[[Floats], Floats] | None:
        """From observations to values, as `[n, 1]`."""
        if self.critic_layers is None:
            return None
        passes = SetPasses(self.critic_layers, SIZES)

        def values(observations: Floats) -> Floats:
            masks = np.zeros((len(observations), self.game.num_actions), np.bool_)
            return passes.forward(self._encoder.encode(observations, masks).inputs, NO_PRIVILEGED)

        return values
