"""Short vectors of floats that kernels hold in registers, on any processor.

Numba vectorises only loops over memory, and a fast product needs its sums to stay in registers.
Every array here is two-dimensional and float32, and its rows are contiguous.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

intrinsic: Any = extending.intrinsic  # which drops the first parameter of what it decorates


class LanesType(types.Type):
    def __init__(self, count: int) -> None:
        super().__init__(f"Lanes{count}")
        self.count = count


@extending.register_model(LanesType)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Any) -> None:
        super().__init__(manager, lanes, ir.VectorType(ir.FloatType(), lanes.count))


@intrinsic(prefer_literal=True)
def zeros(_: Any, count: Any) -> Any:
    """`count` must be a constant."""
    lanes = LanesType(count.literal_value)
    return lanes(count), lambda context, *_: ir.Constant(context.get_value_type(lanes), None)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, row: Any, column: Any, count: Any) -> Any:
    """`count` must be a constant."""
    lanes = LanesType(count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, lanes, *values[:3]), align=4)

    return lanes(array, types.intp, types.intp, count), generate


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, array, lanes, *values[:3]), align=4)

    return types.void(array, types.intp, types.intp, lanes), generate


@intrinsic
def add_scaled(_: Any, total: Any, scale: Any, lanes: Any) -> Any:
    """`total + scale * lanes`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(values[0].type(None), values[1], ir.IntType(32)(0))
        all_first = ir.Constant(ir.VectorType(ir.IntType(32), lanes.count), None)
        scales = builder.shuffle_vector(first, first, all_first)
        product = builder.fmul(scales, values[2], flags=["contract"])
        return builder.fadd(values[0], product, flags=["contract"])

    return lanes(total, types.float32, lanes), generate


@intrinsic
def zero_unless_positive(_: Any, lanes: Any, gate: Any) -> Any:
    """`lanes` where `gate` is above zero or NaN: a ReLU, and its gradient."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        nothing = values[0].type(None)
        return builder.select(builder.fcmp_unordered(">", values[1], nothing), values[0], nothing)

    return lanes(lanes, gate), generate


@intrinsic
def nonzero_bits(_: Any, lanes: Any) -> Any:
    """For 64 lanes: an integer whose bits are set, from the lowest up, where they are not zero."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        is_set = builder.fcmp_unordered("!=", values[0], values[0].type(None))
        return builder.bitcast(is_set, ir.IntType(64))

    return types.uint64(lanes), generate


def _address(
    context: Any, builder: Any, kind: Any, lanes: Any, array: Any, row: Any, column: Any
) -> Any:
    fields = context.make_array(kind)(context, builder, array)
    # The column's stride is known, though Numba's type for a slice does not say so.
    row_start = cgutils.pointer_add(
        builder, fields.data, builder.mul(row, builder.extract_value(fields.strides, 0))
    )
    pointer = builder.gep(row_start, [column])
    return builder.bitcast(pointer, context.get_value_type(lanes).as_pointer())
