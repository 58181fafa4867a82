"""How the bots weigh a spot-on claim against their other moves."""

from dice_envs.bluffers.observation import read_claim_gains
from dice_envs.bluffers.state import Rules
from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Floats


@kernel
def claim_worth(vector: Floats, rules: Rules, rivals: int) -> float:
    """Of a right claim, where losing a die is worth 0, and one rival's losing a die is worth 1.

    By the dense reward those are -1 and 1 / rivals, and the claim is 1, or 0 if it changes nothing.
    """
    gains = rules.single_round or read_claim_gains(vector, rules)
    return (1 + gains) * rivals / (rivals + 1)
