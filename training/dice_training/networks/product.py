"""The product of two small matrices, and what else a dense layer needs, as kernels.

At the widths of our networks, a BLAS call spends more on arranging its operands than on the sums.
"""

import math

import numpy as np

from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Floats
from dice_training.networks.lanes import add_scaled, load, store, zero_unless_positive

LANES = 16
ROWS = 6  # at a time, whose sums just fill the registers of a processor with AVX2


def aligned_zeros(*shape: int) -> Floats:
    """An array that starts on a cache line, so that no vector in it spans two."""
    spare = np.zeros(math.prod(shape) + LANES, np.float32)
    start = -spare.ctypes.data // 4 % LANES
    return spare[start : start + math.prod(shape)].reshape(shape)


@kernel
def product(out: Floats, start: Floats, left: Floats, right: Floats, relu: bool) -> None:
    """`out = start + left @ right`, through a ReLU if asked.

    `out` has a multiple of `LANES` columns, and only as much of `right` is read as fits. `start`
    may be `out` itself, or a single row. Only `left` may be transposed.
    """
    last, last_start = len(out) - 1, len(start) - 1
    for r0 in range(0, len(out), ROWS):
        # Past the end, the last row is computed again, which costs less than a case of its own.
        r1, r2, r3 = min(r0 + 1, last), min(r0 + 2, last), min(r0 + 3, last)
        r4, r5 = min(r0 + 4, last), min(r0 + 5, last)
        for column in range(0, out.shape[1], LANES):
            sum0 = load(start, min(r0, last_start), column, LANES)
            sum1 = load(start, min(r1, last_start), column, LANES)
            sum2 = load(start, min(r2, last_start), column, LANES)
            sum3 = load(start, min(r3, last_start), column, LANES)
            sum4 = load(start, min(r4, last_start), column, LANES)
            sum5 = load(start, min(r5, last_start), column, LANES)
            for k in range(left.shape[1]):
                lanes = load(right, k, column, LANES)
                sum0 = add_scaled(sum0, left[r0, k], lanes)
                sum1 = add_scaled(sum1, left[r1, k], lanes)
                sum2 = add_scaled(sum2, left[r2, k], lanes)
                sum3 = add_scaled(sum3, left[r3, k], lanes)
                sum4 = add_scaled(sum4, left[r4, k], lanes)
                sum5 = add_scaled(sum5, left[r5, k], lanes)
            for row, total in (
                (r0, sum0),
                (r1, sum1),
                (r2, sum2),
                (r3, sum3),
                (r4, sum4),
                (r5, sum5),
            ):
                store(out, row, column, zero_unless_positive(total, total) if relu else total)


@kernel
def add_into(total: Floats, part: Floats) -> None:
    """`total += part`. A `total` of one row gets the sum of all rows."""
    for row in range(len(part)):
        to = min(row, len(total) - 1)
        for column in range(0, total.shape[1], LANES):
            lanes = load(part, row, column, LANES)
            store(
                total, to, column, add_scaled(load(total, to, column, LANES), np.float32(1), lanes)
            )


@kernel
def through_relu(gradient: Floats, outputs: Floats) -> None:
    """Turn the gradient of a ReLU's `outputs` into that of its inputs."""
    for row in range(len(gradient)):
        for column in range(0, gradient.shape[1], LANES):
            lanes, gate = load(gradient, row, column, LANES), load(outputs, row, column, LANES)
            store(gradient, row, column, zero_unless_positive(lanes, gate))


@kernel
def add_outer(total: Floats, inputs: Floats, gradient: Floats) -> None:
    """Add the gradient of a matrix, from its inputs and the gradient of its outputs."""
    part = total[: inputs.shape[1], : gradient.shape[1]]
    product(part, part, inputs.T, gradient, False)


@kernel
def copy_into(target: Floats, source: Floats) -> None:
    """Into the first rows and columns of `target`."""
    columns = source.shape[1]
    for row in range(len(source)):
        if columns < LANES:
            for column in range(columns):
                target[row, column] = source[row, column]
        else:
            for column in range(0, columns, LANES):
                start = min(column, columns - LANES)  # the last vector overlaps the one before it
                store(target, row, start, load(source, row, start, LANES))
