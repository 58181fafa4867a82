"""`dwarven-v0`, in the form of PettingZoo's own environment modules."""

from dice_envs.dwarven.game import DwarvenDice

# The environment makes its own checks, so `env` needs none of PettingZoo's wrappers.
env = raw_env = DwarvenDice.env
parallel_env = DwarvenDice.parallel_env

__all__ = ["env", "parallel_env", "raw_env"]
