"""What a game tells a set network: the features of each item and of the table, and the moves."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dice_envs.runtime.arrays import Bools, Floats
from dice_training.networks.encoder import EncodedBatch, Encoder

Shapes = list[tuple[int, int]]  # each layer's outputs and inputs


class Sizes(NamedTuple):
    items: int
    item: int  # the features of each item, in the inputs
    privileged: int  # and in the critic's further inputs
    table: int
    item_outputs: int
    table_outputs: int

    def actor_shapes(self, widths: Sequence[int]) -> Shapes:
        heads = [(self.table_outputs, widths[-1]), (self.item_outputs, widths[-1])]
        return [*self._blocks(widths, self.item), *heads]

    def critic_shapes(self, widths: Sequence[int]) -> Shapes:
        """For the actor's `widths`. The critic does as well at half of them."""
        halves = [(width + 1) // 2 for width in widths]
        return [*self._blocks(halves, self.item + self.privileged), (1, halves[-1])]

    def _blocks(self, widths: Sequence[int], item: int) -> Shapes:
        shapes, table = [], self.table
        for width in widths:
            shapes += [(width, item + table), (width, width + table)]
            item = table = width
        return shapes


class SetEncoder(Encoder):
    """The inputs are each item's features and then the table's. The moves are in the same order."""

    is_plain = False

    def __init__(self) -> None:
        sizes = self.sizes
        self.input_size = sizes.items * sizes.item + sizes.table
        self.privileged_size = sizes.items * sizes.privileged
        self.num_moves = sizes.items * sizes.item_outputs + sizes.table_outputs

    @property
    def sizes(self) -> Sizes:
        raise NotImplementedError

    def feature_kernel(self) -> tuple[Any, Any]:
        """A kernel and its last argument, in which any scratch space is new.

        The kernel takes observations and their masks, and writes the three arrays of `new_batch`.
        """
        raise NotImplementedError

    def new_batch(self, rows: int) -> EncodedBatch:
        inputs, moves = np.empty((rows, self.input_size), np.float32), (rows, self.num_moves)
        return EncodedBatch(inputs, np.empty(moves, np.bool_), np.empty(moves, np.int32))

    def encode(self, observations: Floats, masks: Bools) -> EncodedBatch:
        (write, settings), batch = self.feature_kernel(), self.new_batch(len(masks))
        write(observations, masks, *batch, settings)
        return batch
