"""Reaching one record of an array from another, in a kernel that was given only that one."""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _neighbour(context: Any, record: Any, places: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])  # a record is passed as its address

    return record(record, types.intp), emit


# neighbour(array[i], places) is array[i + places]. The record must not be a copy.
neighbour: Any = intrinsic(_neighbour)
