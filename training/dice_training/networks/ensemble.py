"""Several networks that play as one."""

from collections.abc import Sequence

from dice_envs.agents import Bot
from dice_envs.runtime.arrays import Bools, Floats
from dice_training.networks.agent import LearnedAgent


class Ensemble(Bot):
    """The mean of the policies of networks for one game.

    Networks that were trained apart make different mistakes, so their mean is harder to exploit.
    """

    _defined_by = ("members",)

    def __init__(self, members: Sequence[LearnedAgent]) -> None:
        super().__init__(members[0].game)
        self.members, self.name = list(members), members[0].name

    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        for member in self.members:
            weights += member.probabilities(observations, masks)
        weights /= len(self.members)
