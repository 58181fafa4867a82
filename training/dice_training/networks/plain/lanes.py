"""64 floats that kernels hold in registers, on any processor.

Numba vectorises only loops over memory, and a sparse product needs its sums to stay in registers.
Every array here is two-dimensional, contiguous and float32.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

LANES = 64
intrinsic: Any = extending.intrinsic  # which drops the first parameter of what it decorates
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ZEROS = ir.Constant(_VECTOR, None)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@extending.register_model(LanesType)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Any) -> None:
        super().__init__(manager, lanes, _VECTOR)


@intrinsic
def zeros(_: Any) -> Any:
    return LanesType()(), lambda *_: _ZEROS


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return LanesType()(array, types.intp, types.intp), generate


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, array, *values[:3]), align=4)

    return types.void(array, types.intp, types.intp, lanes), generate


@intrinsic
def add_scaled(_: Any, total: Any, scale: Any, lanes: Any) -> Any:
    """`total + scale * lanes`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_ZEROS, values[1], ir.IntType(32)(0))
        all_first = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
        scales = builder.shuffle_vector(first, first, all_first)
        product = builder.fmul(scales, values[2], flags=["contract"])
        return builder.fadd(values[0], product, flags=["contract"])

    return lanes(total, types.float32, lanes), generate


@intrinsic
def zero_unless_positive(_: Any, lanes: Any, gate: Any) -> Any:
    """`lanes` where `gate` is above zero or NaN: a ReLU, and its gradient."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_unordered(">", values[1], _ZEROS), values[0], _ZEROS)

    return lanes(lanes, gate), generate


@intrinsic
def nonzero_bits(_: Any, lanes: Any) -> Any:
    """An integer whose bits are set, from the lowest up, for the lanes that are not zero."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(builder.fcmp_unordered("!=", values[0], _ZEROS), ir.IntType(LANES))

    return types.uint64(lanes), generate


def _address(context: Any, builder: Any, kind: Any, array: Any, row: Any, column: Any) -> Any:
    fields = context.make_array(kind)(context, builder, array)
    pointer = cgutils.get_item_pointer(context, builder, kind, fields, [row, column])
    return builder.bitcast(pointer, _VECTOR.as_pointer())
