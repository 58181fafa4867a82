"""Observations that hold their own action mask, in PettingZoo's form."""

from typing import Any

import numpy as np
from gymnasium import spaces

from dice_envs.runtime.arrays import Bools, Floats
from dice_envs.runtime.base import BaseGame

INT8 = np.dtype(np.int8)  # of a mask; NumPy takes this faster than the class


def observation_space(game: BaseGame, with_mask: bool) -> spaces.Space[Any]:
    if not with_mask:
        return game.observation_space()
    mask = spaces.Box(0, 1, (game.num_actions,), np.int8)
    return spaces.Dict({"observation": game.observation_space(), "action_mask": mask})


def observed(vectors: Floats, masks: Bools, with_mask: bool) -> Any:
    """One observation or a batch of them, as `observation_space` describes it."""
    return {"observation": vectors, "action_mask": masks.astype(np.int8)} if with_mask else vectors
