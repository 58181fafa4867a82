"""What the held-out opponents that search share: random numbers that the position decides."""

from typing import Any

import numpy as np

from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Floats

STREAM = np.dtype([("rng", np.uint64)])


@kernel
def seed_from(stream: Any, values: Floats) -> None:
    """Seed a random stream with part of an observation, so that an agent stays a function of it.

    Only the signs count, since the last digits of an observation may vary with the processor.
    """
    stream.rng = np.uint64(0)
    for value in values:
        sign = np.uint64(1 + (value > 0) - (value < 0))
        stream.rng = (stream.rng ^ sign) * np.uint64(0x100000001B3)
