"""How a strategy from restricted-game CFR plays where its tree ends."""

import numpy as np

from dice_envs.bluffers.bots.probabilistic import ProbabilisticBot, likeliest_move
from dice_envs.bluffers.observation import odds, read_dice_count, read_hand
from dice_envs.bluffers.rules import matches
from dice_envs.bluffers.state import FACES
from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints, Records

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

    def would_have_made(self, observations: Floats, own_bids: Bools) -> Bools:
        """For each row, whether this agent would have made all the earlier `own_bids[row]`."""
        made = np.ones(len(observations), np.bool_)
        hand, possible = np.zeros(FACES, np.int64), np.zeros(own_bids.shape[1], np.bool_)
        _check_bids(observations, own_bids, self.game.rules, hand, possible, made)
        return made


@kernel
def _check_bids(
    observations: Floats,
    own_bids: Bools,
    all_rules: Records,
    hand: Ints,
    possible: Bools,
    made: Bools,
) -> None:
    """Go through each round's bids in order, and clear `made` at one that is not this agent's."""
    rules = all_rules[0]
    for row in range(len(observations)):
        vector = observations[row]
        read_hand(vector, rules, hand)
        own, unseen = read_dice_count(vector, rules, 0), read_dice_count(vector, rules, 1)
        for bid in range(rules.num_bids):
            possible[bid] = rules.quantity_of[bid] <= own + unseen
        quantity = face = 0
        for rung in range(rules.num_bids):
            bid = rules.bid_on_rung[rung]
            if own_bids[row, bid]:
                is_sure = odds(rules, face, unseen, quantity - matches(hand, rules, face)) >= SURE
                chosen = likeliest_move(rules, possible, hand, unseen, (quantity, face), 0.0)
                made[row] &= is_sure and chosen == bid
            if vector[rules.at.bids + bid] != 0:
                quantity, face = rules.quantity_of[bid], rules.face_of[bid]
