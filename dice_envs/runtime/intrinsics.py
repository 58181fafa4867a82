"""What kernels need of the processor, and Numba has no words for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

CACHE_LINE = 64
MOST_BYTES = 1024  # a step seldom touches the rest of a large record


def _prefetch(context: Any, record: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, word = cgutils.voidptr_t, ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        start = builder.bitcast(arguments[0], pointer)
        for offset in range(0, min(record.size, MOST_BYTES), CACHE_LINE):
            # The three numbers say: for writing, keep it close, and it is data.
            builder.call(hint, [builder.gep(start, [word(offset)]), word(1), word(3), word(1)])
        return context.get_dummy_value()

    return types.none(record), emit


# prefetch(record) asks for a record before it is needed.
prefetch: Any = intrinsic(_prefetch)


def _neighbour(context: Any, record: Any, places: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])  # a record is passed as its address

    return record(record, types.intp), emit


# neighbour(array[i], places) is array[i + places]. The record must not be a copy.
neighbour: Any = intrinsic(_neighbour)
