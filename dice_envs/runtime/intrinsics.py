"""What kernels need of the processor, and Numba has no words for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

CACHE_LINE = 64
_WORD = types.int64  # has room for whatever a loop or a policy returns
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


def _call_at(context: Any, address: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        calls, kinds = context.call_conv, tuple(arguments)
        function = builder.inttoptr(values[0], calls.get_function_type(_WORD, kinds).as_pointer())
        parts = cgutils.unpack_tuple(builder, values[1], len(kinds))
        status, _ = calls.call_function(builder, function, _WORD, kinds, parts)
        with builder.if_then(status.is_error, likely=False):
            calls.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.none(types.intp, arguments), emit


# call_at(address, arguments) calls the kernel at `jit.address_of`, and drops its result. The caller
# does not absorb that kernel, so it compiles quickly, and serves every game and every opponent.
call_at: Any = intrinsic(_call_at)


def _draw(field: int, result: Any) -> Any:
    def draw(context: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            fields = builder.inttoptr(values[0], cgutils.voidptr_t.as_pointer())
            state, function = (builder.load(cgutils.gep(builder, fields, at)) for at in (0, field))
            kind = ir.FunctionType(context.get_value_type(result), [cgutils.voidptr_t])
            return builder.call(builder.bitcast(function, kind.as_pointer()), [state])

        return result(types.intp), emit

    return intrinsic(draw)


# Each draws from the NumPy bit generator at an address, through the C struct `bitgen_t`. Numba can
# take a `Generator` as an argument, but that costs many microseconds for each call.
next_uint64, next_uint32 = _draw(1, types.uint64), _draw(2, types.uint32)
next_double = _draw(3, types.float64)


def _script_of(context: Any, record: Any) -> Any:
    if "script" not in record.fields:
        return types.none(record), lambda context, *_: context.get_dummy_value()

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = cgutils.pointer_add(builder, values[0], record.offset("script"))
        return builder.bitcast(start, context.get_value_type(signature.return_type))

    return record.typeof("script")(record), emit


# script_of(game) is `game.script`, or None for a state without that field. Its type says which.
script_of: Any = intrinsic(_script_of)
