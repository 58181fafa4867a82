"""How a grown strategy plays where its tree ends."""

from dice_envs.bluffers.bots.probabilistic import ProbabilisticBot
from dice_envs.runtime.arrays import Bools, Floats

SURE = 1 - 1e-6


class ForcedCall(ProbabilisticBot):
    """Calls, as the solver assumed. If its own dice make the bid true, any raise is no worse."""

    name = "forced call"

    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        bid_odds = observations[:, self.game.layout["bid_odds"].start]
        calls = masks[:, -1] & (bid_odds < SURE)
        weights[calls, -1] = 1
        raises = weights[~calls]
        super().action_probabilities(observations[~calls], masks[~calls], raises)
        weights[~calls] = raises
