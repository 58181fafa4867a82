"""Formulas: features that are written once, for a kernel and for an exported graph.

A kernel compiles a formula, and calls it with the numbers of one row. The exporter calls the same
function with torch's tensors, which hold all rows. So a formula has no branch that depends on a
position, and uses only arithmetic, comparisons, other formulas and the functions here.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba import extending, types

from dice_training.networks.lanes import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])
Number = Any  # in a kernel a number, and in a graph a tensor

_FLAGS: Any = {"_nrt": False, "forceinline": True, "error_model": "numpy"}


def formula(function: Function) -> Function:
    extending.register_jitable(**_FLAGS)(function)
    return function


def whole(value: Number) -> Number:
    """The nearest whole number, as a float."""
    return value.round()


def look_up(table: Any, index: Number) -> Number:
    """An entry of a constant array of floats that has one dimension."""
    return index.float().new_tensor(table)[index.long()]


@extending.overload(whole, jit_options=_FLAGS, strict=False)
def _whole(value: Any) -> Any:
    return lambda value: np.rint(np.float64(value))


@extending.overload(look_up, jit_options=_FLAGS, strict=False)
def _look_up(table: Any, index: Any) -> Any:
    # An observation that no game made must not read outside the table.
    return lambda table, index: table[max(0, min(int(index), len(table) - 1))]


@formula
def larger(first: Number, second: Number) -> Number:
    """Exact for whole numbers."""
    return (first + second + abs(first - second)) / 2


@formula
def smaller(first: Number, second: Number) -> Number:
    """Exact for whole numbers."""
    return (first + second - abs(first - second)) / 2


@intrinsic
def write_results(_: Any, vector: Any, start: Any, results: Any) -> Any:
    """Store a tuple of numbers of any types in a contiguous array, from `start` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = builder.gep(
            context.make_array(vector)(context, builder, values[0]).data, [values[1]]
        )
        for index, kind in enumerate(results):
            value = context.cast(
                builder, builder.extract_value(values[2], index), kind, vector.dtype
            )
            builder.store(value, builder.gep(first, [values[1].type(index)]))

    return types.void(vector, types.intp, results), generate
