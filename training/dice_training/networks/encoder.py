"""What stands between a game and a network: the network's inputs, and what its outputs mean."""

from typing import NamedTuple

import numpy as np

from dice_envs.game import Game
from dice_envs.runtime.arrays import Bools, Floats, Ints


class EncodedBatch(NamedTuple):
    """A network has one output for each *move*, which stands for one of the game's actions."""

    inputs: Floats
    masks: Bools  # [row, move]: whether the move is legal
    actions: Ints  # [row, move]: the action that the move stands for


class Encoder:
    """The identity: the inputs are the observation, and the moves are the actions."""

    is_plain = True

    def __init__(self, game: Game) -> None:
        self.input_size, self.privileged_size = game.observation_size, game.privileged_size
        self.num_moves = game.num_actions

    def for_variant(self, game: Game) -> "Encoder":
        """The encoder that gives the same network its inputs under other options."""
        raise ValueError(
            "only ppo.network: by_face or by_symbol can learn under other options than env's"
        )

    def encode(self, observations: Floats, masks: Bools) -> EncodedBatch:
        return EncodedBatch(
            observations, masks, np.broadcast_to(np.arange(self.num_moves), masks.shape)
        )

    def encode_privileged(self, observations: Floats, privileged: Floats) -> Floats:
        return privileged
