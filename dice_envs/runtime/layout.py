"""Named sections of an observation vector."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from dice_envs.jit import inlined_kernel
from dice_envs.runtime.arrays import Floats, Ints, Records

NO_TWIN = -1


class Roles(NamedTuple):
    """The entries of a vector that have one role are twins, like the counts of each face."""

    roles: Ints
    twins: Ints  # which of the twins each entry is, or NO_TWIN


class Symmetry(NamedTuple):
    observation: Roles
    privileged: Roles
    actions: Roles


def lay_out(sizes: Mapping[str, int]) -> dict[str, slice]:
    """Place sections of the given sizes one after another."""
    ends = np.cumsum(list(sizes.values())).tolist()
    return {name: slice(end - sizes[name], end) for name, end in zip(sizes, ends, strict=True)}


def offsets_dtype(protocol: type) -> np.dtype[Any]:
    """A record in which kernels look up where each section that `protocol` names starts.

    Unsigned offsets spare Numba its check for negative indices.
    """
    return np.dtype([(name, np.uint32) for name in protocol.__annotations__])


def store_offsets(record: Any, layout: Mapping[str, slice]) -> None:
    for name, section in layout.items():
        record[name] = section.start


def options_record(options: Mapping[str, Any], layout: Mapping[str, slice]) -> Records:
    """One record of the options that are numbers or flags, with the layout's offsets as `at`."""
    numbers = {key: value for key, value in options.items() if isinstance(value, Real)}
    fields = [(key, np.asarray(value).dtype) for key, value in numbers.items()]
    offsets = np.dtype([(name, np.int64) for name in layout])
    starts = tuple(section.start for section in layout.values())
    return np.array([(*numbers.values(), starts)], np.dtype([*fields, ("at", offsets)], align=True))


@inlined_kernel
def write_tally(vector: Floats, start: int, width: int, count: int) -> None:
    """Write a count as that many ones, which a network reads more easily than a number."""
    for place in range(width):
        vector[start + place] = place < count
