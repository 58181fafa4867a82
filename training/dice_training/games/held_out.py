"""What the held-out opponents that search share: random numbers that the position decides."""

import numpy as np

from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Floats


@kernel
def seed_from(values: Floats) -> np.uint64:
    """A seed from part of an observation, so that an agent stays a function of what it sees.

    Only the signs count, since the last digits of an observation may vary with the processor.
    """
    seed = np.uint64(0)
    for value in values:
        sign = np.uint64(1 + (value > 0) - (value < 0))
        seed = (seed ^ sign) * np.uint64(0x100000001B3)
    return seed
