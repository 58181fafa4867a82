"""Opponents that differ from one game to the next."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dice_envs.runtime.arrays import Bools, Floats

Members = NDArray[np.uint64]


class Population(ABC):
    """Many agents, of which one is drawn for each game and keeps its seat to the end.

    A member is known by a random 64-bit number. So whoever runs the games stores one number for
    each seat, and one call moves all the members at once.
    """

    name: str

    @abstractmethod
    def probabilities_of(
        self, members: Members, observations: Floats, action_masks: Bools
    ) -> Floats:
        """As `Agent.probabilities`, where each row is played by its own member."""


class Seated:
    """Members of a population, one for each row of the next call, as an agent."""

    def __init__(self, population: Population, members: Members) -> None:
        self.name, self._population, self._members = population.name, population, members

    def probabilities(self, observations: Floats, action_masks: Bools) -> Floats:
        return self._population.probabilities_of(self._members, observations, action_masks)


def draw_members(random: np.random.Generator, shape: Any) -> Members:
    return random.integers(2**64, size=shape, dtype=np.uint64)
