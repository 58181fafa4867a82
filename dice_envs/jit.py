"""The decorators that compile kernels: small Numba functions that release the GIL.

A kernel compiles on its first call, which raises Numba's `TypingError` if it cannot be compiled.
Kernels check no bounds. `kernel` says when they are cached.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np

from dice_envs.runtime.compiler import Kernel

__all__ = [
    "allocating_kernel",
    "inlined",
    "inlined_kernel",
    "inlined_math",
    "kernel",
    "math_kernel",
]

if vars(numba.config)["DISABLE_JIT"]:
    raise ImportError(
        "dice_envs cannot run under NUMBA_DISABLE_JIT=1, because its games exist only as compiled "
        "kernels; unset that variable. To find a bad index in a kernel, set NUMBA_BOUNDSCHECK=1"
    )

Function = TypeVar("Function", bound=Callable[..., Any])

_REORDER = {"reassoc", "contract", "arcp", "nsz"}
_OVERLOADS: dict[Any, Any] = {}


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, and so can skip reference counting.

    Every kind of kernel is cached on disk until its package, dice-envs, or anything that it calls
    or reads changes, in any file. The cache can hash constants, arrays, enums, named tuples,
    compiled functions, overloads and intrinsics. A kernel that uses anything else, such as a
    `numba.vectorize` function, compiles again in every process. So does a kernel that reaches code
    with no source file, as in a notebook.

    The cache is under $NUMBA_CACHE_DIR or ~/.cache/dice-envs, and is safe to delete. Without a
    writable one, each process compiles anew. A terminal is told once compiling has taken two
    seconds.
    """
    return _compile(function, _nrt=False)


def inlined_kernel(function: Function) -> Function:
    """Compile a `kernel` that its callers absorb, so that what they know makes it faster."""
    return _compile(function, _nrt=False, forceinline=True)


def math_kernel(function: Function) -> Function:
    """Compile a kernel whose floating-point sums may be reordered, so that they vectorise.

    If a loop both sums and writes, its rounding can depend on the distance between its arrays. For
    results that repeat to the last bit, cut small arrays from one block.
    """
    return _compile(function, _nrt=False, fastmath=_REORDER)


def inlined_math(function: Function) -> Function:
    """Compile a `math_kernel` that its callers absorb, which saves passing it large tuples."""
    return _compile(function, _nrt=False, fastmath=_REORDER, forceinline=True)


def allocating_kernel(function: Function) -> Function:
    """Compile a function that creates arrays."""
    return _compile(function, _nrt=True)


def inlined(function: Function) -> Function:
    """Compile a function into its callers before types are known, so that it can take kernels."""
    return cast(Function, numba.njit(inline="always")(function))


def bound(function: Any, *arguments: Any, then: Sequence[Any] = ()) -> partial[Any]:
    """A kernel with its first arguments given, which skips the cost of finding out their types.

    Nothing checks the types of the further arguments, which must be those of the values in `then`.
    """
    return partial(_overload(function, (*arguments, *then)).entry_point, *arguments)


def address_of(function: Any, *arguments: Any) -> int:
    """For `call_at`: where a kernel's machine code for arguments like these is."""
    compiled = _overload(function, arguments)
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def _overload(function: Any, arguments: tuple[Any, ...]) -> Any:
    if (key := (function, _kind_of(arguments))) not in _OVERLOADS:
        signature = tuple(map(numba.typeof, arguments))
        function.compile(signature)
        _OVERLOADS[key] = function.overloads[signature]
    return _OVERLOADS[key]


def _kind_of(value: Any) -> Any:
    """All that decides a value's Numba type. Numba itself takes a millisecond over a state's."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return (type(value), *map(_kind_of, value)) if isinstance(value, tuple) else type(value)


def _compile(function: Function, **flags: Any) -> Function:
    return cast(Function, Kernel(function, {"nogil": True, "error_model": "numpy", **flags}))
