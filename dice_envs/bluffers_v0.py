"""`bluffers-v0`, in the form of PettingZoo's own environment modules."""

from dice_envs.bluffers.game import BluffersDice

# The environment makes its own checks, so `env` needs none of PettingZoo's wrappers.
env = raw_env = BluffersDice.env
parallel_env = BluffersDice.parallel_env

__all__ = ["env", "parallel_env", "raw_env"]
