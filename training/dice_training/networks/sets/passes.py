"""A set network's forward and backward passes, as kernels. `network.py` is the definition.

A few rows at a time go through all layers, so that they stay in the processor's cache. The backward
pass computes the activations again, which costs about as much as storing them would.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dice_envs.jit import inlined_kernel, kernel
from dice_envs.runtime.arrays import Floats
from dice_training.networks.product import (
    LANES,
    ROWS,
    add_into,
    add_outer,
    aligned_zeros,
    copy_into,
    copy_row,
    product,
    through_relu,
)
from dice_training.networks.sets.encoder import Sizes
from dice_training.storage.checkpoints import Layers

CHUNK = 48
# A block's four matrices. The heads are stored as one more block, with only ITEM and TABLE.
ITEM, TABLE_TO_ITEM, ITEMS_TO_TABLE, TABLE = range(4)


class Packed(NamedTuple):
    """Weights, or their gradients. All layers are padded with zeros to one width."""

    weights: Floats  # [block, matrix, input, output]
    biases: Floats  # [block, item or table, output]


class Activations(NamedTuple):
    """Of one chunk, or their gradients. Index 0 is the first block's inputs."""

    items: Floats  # [block, item, row, unit]
    tables: Floats  # [block, row, unit]
    pooled: Floats  # [block, row, unit]: the sum of a block's items
    common: Floats  # [row, unit]: what the table adds to every item


class SetPasses:
    """An actor's or a critic's layers, as they are now."""

    def __init__(self, layers: Layers, sizes: Sizes) -> None:
        self._layers, self._blocks = layers, (len(layers) - 1) // 2
        table_head, *item_head = (len(bias) for _, bias in layers[2 * self._blocks :])
        privileged = layers[0][0].shape[1] - sizes.item - sizes.table
        self._sizes = sizes._replace(
            privileged=privileged, item_outputs=sum(item_head), table_outputs=table_head
        )
        self._width = _padded(max(len(bias) for _, bias in layers))
        self._depth = _padded(max(self._width, sizes.item + privileged, sizes.table))
        self._packed = self._new_packed()
        for own, place, scale in self._places(layers, self._packed):
            np.multiply(own, scale, out=place)

    def forward(self, inputs: Floats, privileged: Floats) -> Floats:
        """Each item's outputs and then the table's. `privileged` without columns means zeros."""
        arguments = self.arguments(len(inputs))
        run_forward(inputs, privileged, *arguments)
        return arguments[-1]

    def arguments(self, rows: int) -> tuple[Sizes, Packed, Activations, Floats]:
        """Those of `run_forward` after the inputs, with new space for that many rows."""
        sizes = self._sizes
        outputs = np.empty((rows, sizes.items * sizes.item_outputs + sizes.table_outputs), "f")
        return sizes, self._packed, self._scratch(rows), outputs

    def backward(self, inputs: Floats, privileged: Floats, gradient: Floats) -> Layers:
        """The gradient of each layer, given that of the outputs."""
        totals, transposed = self._new_packed(), self._new_packed().weights
        transposed[:, :, : self._width] = self._packed.weights[:, :, : self._width].swapaxes(2, 3)
        work = self._scratch(len(inputs)), self._scratch(len(inputs))
        _backward(
            inputs, privileged, gradient, self._sizes, self._packed, transposed, *work, totals
        )
        layers = [(np.empty_like(weight), np.empty_like(bias)) for weight, bias in self._layers]
        for own, place, scale in self._places(layers, totals):
            np.multiply(place, scale, out=own)
        return layers

    def _places(self, layers: Layers, packed: Packed) -> Iterator[tuple[Any, Any, float]]:
        """Each part of the layers, its place in the packed arrays, and the factor between them."""
        item = self._sizes.item + self._sizes.privileged
        for index, (weight, bias) in enumerate(layers):
            block, is_table = divmod(index, 2)
            if block == self._blocks:  # the table's head comes before the items'
                is_table = not is_table
                parts = [(TABLE if is_table else ITEM, weight)]
            else:
                item = len(bias) if is_table else item
                matrices = (ITEMS_TO_TABLE, TABLE) if is_table else (ITEM, TABLE_TO_ITEM)
                parts = list(zip(matrices, (weight[:, :item], weight[:, item:]), strict=True))
            for matrix, part in parts:
                scale = 1 / self._sizes.items if matrix == ITEMS_TO_TABLE else 1  # sum to mean
                yield part.T, packed.weights[block, matrix, : part.shape[1], : len(part)], scale
            yield bias, packed.biases[block, int(is_table), : len(bias)], 1

    def _new_packed(self) -> Packed:
        blocks, width = self._blocks + 1, self._width
        return Packed(aligned_zeros(blocks, 4, self._depth, width), aligned_zeros(blocks, 2, width))

    def _scratch(self, rows: int) -> Activations:
        # Rows of an odd number of cache lines spread over all of the cache's sets.
        blocks, chunk = self._blocks + 2, (min(rows, CHUNK), self._depth | LANES)
        return Activations(
            aligned_zeros(blocks, self._sizes.items, *chunk),
            aligned_zeros(blocks, *chunk),
            aligned_zeros(blocks, *chunk),
            aligned_zeros(*chunk),
        )


def _padded(size: int) -> int:
    return -(-size // LANES) * LANES


@kernel
def run_forward(
    inputs: Floats,
    privileged: Floats,
    sizes: Sizes,
    net: Packed,
    work: Activations,
    outputs: Floats,
) -> None:
    head, width = len(net.weights) - 1, net.weights.shape[3]
    for first in range(0, len(inputs), CHUNK):
        n = min(CHUNK, len(inputs) - first)
        _run_blocks(inputs[first:], privileged[first:], n, sizes, net, work)
        out, weights, biases = work.common[:n, :LANES], net.weights[head], net.biases[head]
        heads = work.items[head + 1, :, :, :LANES]
        if sizes.item_outputs:
            _item_product(heads, biases[:1], work.items[head], width, n, weights[ITEM], False)
        for item in range(sizes.items):
            to = outputs[first:, item * sizes.item_outputs :]
            copy_into(to, heads[item, :n, : sizes.item_outputs])
        product(out, biases[1:], work.tables[head, :n, :width], weights[TABLE], False)
        copy_into(
            outputs[first:, sizes.items * sizes.item_outputs :], out[:, : sizes.table_outputs]
        )


@kernel
def _run_blocks(
    inputs: Floats, privileged: Floats, n: int, sizes: Sizes, net: Packed, work: Activations
) -> None:
    items, table, hidden = work.items[0], work.tables[0], work.items[0, :, :, sizes.item :]
    for row in range(n):  # in the order of memory, which the processor fetches ahead
        for item in range(sizes.items):
            copy_row(items[item], row, inputs, item * sizes.item, sizes.item)
            if privileged.shape[1]:
                copy_row(hidden[item], row, privileged, item * sizes.privileged, sizes.privileged)
        copy_row(table, row, inputs, sizes.items * sizes.item, sizes.table)

    width, item_size, table_size = net.weights.shape[3], sizes.item + sizes.privileged, sizes.table
    for block in range(len(net.weights) - 1):
        weights, biases = net.weights[block], net.biases[block]
        table, common = work.tables[block, :n, :table_size], work.common[:n, :width]
        pooled, new_table = work.pooled[block, :n, :width], work.tables[block + 1, :n, :width]
        product(common, biases[:1], table, weights[TABLE_TO_ITEM], False)
        new_items = work.items[block + 1, :, :, :width]
        _item_product(new_items, common, work.items[block], item_size, n, weights[ITEM], True)
        work.pooled[block, :n] = 0
        for item in range(sizes.items):
            add_into(pooled, new_items[item, :n])
        product(new_table, biases[1:], table, weights[TABLE], False)
        product(new_table, new_table, pooled, weights[ITEMS_TO_TABLE], True)
        item_size = table_size = width


@inlined_kernel
def _item_product(
    out: Floats, start: Floats, items: Floats, size: int, n: int, weights: Floats, relu: bool
) -> None:
    """`product` for each item of `n` rows. A product takes `ROWS` at once, even if it has fewer."""
    if n < ROWS:
        for row in range(n):
            first = start[min(row, len(start) - 1) :][:1]
            product(out[:, row], first, items[:, row, :size], weights, relu)
    else:
        for item in range(len(items)):
            product(out[item, :n], start, items[item, :n, :size], weights, relu)


@kernel
def _backward(
    inputs: Floats,
    privileged: Floats,
    gradient: Floats,
    sizes: Sizes,
    net: Packed,
    transposed: Floats,
    work: Activations,
    d: Activations,
    totals: Packed,
) -> None:
    """`d` holds the gradients of the activations in `work`."""
    head, width = len(net.weights) - 1, net.weights.shape[3]
    zero = d.pooled[head + 1, :1, :width]
    for first in range(0, len(inputs), CHUNK):
        n = min(CHUNK, len(inputs) - first)
        _run_blocks(inputs[first:], privileged[first:], n, sizes, net, work)

        given, sums, back = gradient[first : first + n], totals.weights[head], transposed[head]
        for item in range(sizes.items):
            d_out, outputs = d.items[head + 1, item, :n, :LANES], sizes.item_outputs
            copy_into(d_out, given[:, item * outputs : (item + 1) * outputs])
            if outputs:
                add_outer(sums[ITEM], work.items[head, item, :n, :width], d_out)
                add_into(totals.biases[head, :1, :LANES], d_out)
            product(d.items[head, item, :n, :width], zero, d_out[:, :outputs], back[ITEM], False)
        d_out = d.tables[head + 1, :n, :LANES]
        copy_into(d_out, given[:, sizes.items * sizes.item_outputs :])
        add_outer(sums[TABLE], work.tables[head, :n, :width], d_out)
        add_into(totals.biases[head, 1:, :LANES], d_out)
        d_table = d.tables[head, :n, :width]
        product(d_table, zero, d_out[:, : sizes.table_outputs], back[TABLE], False)

        for block in range(head - 1, -1, -1):
            sums, back = totals.weights[block], transposed[block]
            item_size = width if block else sizes.item + sizes.privileged
            table = work.tables[block, :n, : width if block else sizes.table]
            d_table = d.tables[block + 1, :n, :width]
            d_pooled, d_common = d.pooled[block, :n, :width], d.common[:n, :width]
            through_relu(d_table, work.tables[block + 1, :n, :width])
            add_outer(sums[ITEMS_TO_TABLE], work.pooled[block, :n, :width], d_table)
            add_outer(sums[TABLE], table, d_table)
            add_into(totals.biases[block, 1:, :width], d_table)
            product(d_pooled, zero, d_table, back[ITEMS_TO_TABLE], False)
            d.common[:] = 0
            for item in range(sizes.items):
                d_item = d.items[block + 1, item, :n, :width]
                add_into(d_item, d_pooled)
                through_relu(d_item, work.items[block + 1, item, :n, :width])
                add_into(d_common, d_item)
                add_outer(sums[ITEM], work.items[block, item, :n, :item_size], d_item)
                if block:
                    product(d.items[block, item, :n, :width], zero, d_item, back[ITEM], False)
            add_outer(sums[TABLE_TO_ITEM], table, d_common)
            add_into(totals.biases[block, :1, :width], d_common)
            if block:
                d_before = d.tables[block, :n, :width]
                product(d_before, zero, d_table, back[TABLE], False)
                product(d_before, d_before, d_common, back[TABLE_TO_ITEM], False)
