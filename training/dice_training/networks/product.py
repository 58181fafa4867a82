"""The product of two small matrices, and what else a dense layer needs, as kernels.

At the widths of our networks, a BLAS call spends more on arranging its operands than on the sums.
"""

import math
from typing import Any

import numpy as np
from numba.core.codegen import get_host_cpu_features

from dice_envs.jit import inlined_kernel, kernel
from dice_envs.runtime.arrays import Floats
from dice_training.networks.lanes import add_scaled, load, store, zero_unless_positive

LANES = 16
ROWS = 6  # at a time, whose sums just fill the registers of a processor with AVX2
_WIDE = 2 * LANES if "+avx512f" in get_host_cpu_features() else LANES  # it has room for more


def aligned_zeros(*shape: int) -> Floats:
    """An array that starts on a cache line, so that no vector in it spans two."""
    spare = np.zeros(math.prod(shape) + LANES, np.float32)
    start = -spare.ctypes.data // 4 % LANES
    return spare[start : start + math.prod(shape)].reshape(shape)


def _tile_kernel(count: int) -> Any:
    """A kernel that computes `ROWS` rows and `count` columns of a product."""

    @inlined_kernel
    def tile(
        out: Floats, start: Floats, left: Floats, right: Floats, relu: bool, row: int, column: int
    ) -> None:
        # Past the end, the last row is computed again, which costs less than a case of its own.
        last, last_start = np.uint64(len(out) - 1), np.uint64(len(start) - 1)
        r0, r1, r2 = np.uint64(row), min(np.uint64(row + 1), last), min(np.uint64(row + 2), last)
        r3, r4, r5 = (
            min(np.uint64(row + 3), last),
            min(np.uint64(row + 4), last),
            min(np.uint64(row + 5), last),
        )
        sum0 = load(start, min(r0, last_start), column, count)
        sum1 = load(start, min(r1, last_start), column, count)
        sum2 = load(start, min(r2, last_start), column, count)
        sum3 = load(start, min(r3, last_start), column, count)
        sum4 = load(start, min(r4, last_start), column, count)
        sum5 = load(start, min(r5, last_start), column, count)
        for k in range(left.shape[1]):
            lanes = load(right, k, column, count)
            sum0 = add_scaled(sum0, left[r0, k], lanes)
            sum1 = add_scaled(sum1, left[r1, k], lanes)
            sum2 = add_scaled(sum2, left[r2, k], lanes)
            sum3 = add_scaled(sum3, left[r3, k], lanes)
            sum4 = add_scaled(sum4, left[r4, k], lanes)
            sum5 = add_scaled(sum5, left[r5, k], lanes)
        for at, total in ((r0, sum0), (r1, sum1), (r2, sum2), (r3, sum3), (r4, sum4), (r5, sum5)):
            store(out, at, column, zero_unless_positive(total, total) if relu else total)

    return tile


_tile, _wide_tile = _tile_kernel(LANES), _tile_kernel(_WIDE)


@kernel
def product(out: Floats, start: Floats, left: Floats, right: Floats, relu: bool) -> None:
    """`out = start + left @ right`, through a ReLU if asked.

    `out` has a multiple of `LANES` columns, and only as much of `right` is read as fits. `start`
    may be `out` itself, or a single row. Only `left` may be transposed.
    """
    wide = out.shape[1] // _WIDE * _WIDE
    for row in range(0, len(out), ROWS):
        for column in range(0, wide, _WIDE):
            _wide_tile(out, start, left, right, relu, row, column)
        for column in range(wide, out.shape[1], LANES):
            _tile(out, start, left, right, relu, row, column)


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
    for row in range(len(source)):
        copy_row(target, row, source, 0, source.shape[1])


@inlined_kernel
def copy_row(target: Floats, row: int, source: Floats, first: int, count: int) -> None:
    """Copy `count` columns of a row, from `first` on, to the start of that row of `target`."""
    # The last vector may overlap the one before it.
    if count >= LANES:
        for column in range(0, count, LANES):
            at = min(column, count - LANES)
            store(target, row, at, load(source, row, first + at, LANES))
    elif count >= 4:
        for column in range(0, count, 4):
            at = min(column, count - 4)
            store(target, row, at, load(source, row, first + at, 4))
    else:
        for column in range(count):
            store(target, row, column, load(source, row, first + column, 1))
