"""Named sections of an observation vector."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dice_envs.arrays import Floats
from dice_envs.jit import kernel


def lay_out(sizes: Mapping[str, int]) -> dict[str, slice]:
    """Place sections of the given sizes one after another."""
    ends = np.cumsum(list(sizes.values())).tolist()
    return {name: slice(end - sizes[name], end) for name, end in zip(sizes, ends, strict=True)}


def offsets_dtype(protocol: type) -> np.dtype[Any]:
    """A record in which kernels look up where each section that `protocol` names starts."""
    return np.dtype([(name, np.int32) for name in protocol.__annotations__])


def store_offsets(record: Any, layout: Mapping[str, slice]) -> None:
    for name, section in layout.items():
        record[name] = section.start


@kernel
def write_tally(vector: Floats, start: int, count: int) -> None:
    """Write a count as that many ones, which a network reads more easily than a number."""
    for place in range(count):
        vector[start + place] = 1
