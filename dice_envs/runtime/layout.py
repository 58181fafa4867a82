"""Named sections of an observation vector."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from dice_envs.jit import inlined_kernel
from dice_envs.runtime.arrays import Floats, Ints
from dice_envs.runtime.compat import alias

NO_TWIN = -1


class Roles(NamedTuple):
    """The entries of a vector that have one role are twins, like the counts of each face."""

    roles: Ints
    twins: Ints  # which of the twins each entry is, or NO_TWIN


class Symmetry(NamedTuple):
    observation: Roles
    privileged: Roles
    actions: Roles

    secrets = alias("privileged")


def lay_out(sizes: Mapping[str, int]) -> dict[str, slice]:
    """Place sections of the given sizes one after another."""
    ends = np.cumsum(list(sizes.values())).tolist()
    return {name: slice(end - sizes[name], end) for name, end in zip(sizes, ends, strict=True)}


def offsets_dtype(protocol: type) -> np.dtype[Any]:
    """A record in which kernels look up where each section that `protocol` names starts.

    Unsigned offsets spare Numba its check for negative indices.
    """
    return np.dtype([(name, np.uint16) for name in protocol.__annotations__])


def store_offsets(record: Any, layout: Mapping[str, slice]) -> None:
    for name, section in layout.items():
        record[name] = section.start


@inlined_kernel
def write_tally(vector: Floats, start: int, width: int, count: int) -> None:
    """Write a count as that many ones, which a network reads more easily than a number."""
    for place in range(width):
        vector[start + place] = place < count
