"""Opponents that differ from one game to the next."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints, Records
from dice_envs.runtime.rng import STREAM, next_word

POPULATION = "population"  # the name of a game's generated opponents
Members = NDArray[np.uint64]


class Population(ABC):
    """Many agents, of which one is drawn for each game and keeps its seat to the end.

    A member is known by a random 64-bit number. So whoever runs the games stores one number for
    each seat, and one call moves all the members at once. A subclass defines
    `probabilities_of`, and gives the same policy whenever it is given the same number.

    Attributes:
        name: For results.
    """

    name = POPULATION
    is_drawn = True
    _defined_by: tuple[str, ...] = ("name",)  # what a saved match compares, to know it again

    @abstractmethod
    def probabilities_of(
        self, members: Members, observations: Floats, action_masks: Bools
    ) -> Floats:
        """As `Agent.probabilities`, where each row is played by its own member.

        Args:
            members: Unsigned 64-bit integers `[n]`.
            observations: Floats `[n, size]`.
            action_masks: Booleans `[n, actions]`, true where an action is legal.

        Returns:
            Floats `[n, actions]`. Each row sums to 1, and is zero where an action is illegal.
        """


class MemberAgent:
    """Members of a population, one for each row of the next call, as an agent."""

    def __init__(self, population: Population, members: Members) -> None:
        self.name, self._population, self._members = population.name, population, members

    def probabilities(self, observations: Floats, action_masks: Bools) -> Floats:
        return self._population.probabilities_of(self._members, observations, action_masks)


def draw_members(random: np.random.Generator, shape: Any) -> Members:
    return random.integers(2**64, size=shape, dtype=np.uint64)


def pick_entries(members: Members, shares: Sequence[float]) -> tuple[Ints, Members]:
    """For each member of a mixture: the index of its entry, and its member of that entry."""
    indices, inner = np.empty(len(members), np.int64), np.array(members, np.uint64)
    _pick(inner.view(STREAM), np.array(shares, np.float64), indices)
    return indices, inner


@kernel
def _pick(members: Records, shares: Floats, indices: Ints) -> None:
    """Hashing a member makes the draw of a mixture independent of the draws within its entries."""
    for row in range(len(members)):
        members[row].rng = word = next_word(members[row])
        fraction, index, total = (word >> np.uint64(11)) / 2.0**53, 0, shares[0]
        while index < len(shares) - 1 and total <= fraction:
            index, total = index + 1, total + shares[index + 1]
        indices[row] = index
