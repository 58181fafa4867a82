"""What the coach reads from the rivals' bids."""

from typing import Any

import numpy as np

from dice_envs.agents import Agent
from dice_envs.bluffers.game import BluffersDice
from dice_envs.bluffers.inference import Beliefs, infer
from dice_envs.bluffers.posterior import HandSpace
from dice_envs.bluffers.view import View
from dice_training.games.bluffers.exploiters.belief_search import MOST_HANDS
from dice_training.games.record import COACH_TREMBLE

MOST_WORK = 8e6  # bids times hands times actions; more would keep the player waiting


def read_hands(game: BluffersDice, view: View, policy: Agent) -> dict[str, Any] | None:
    """For each rival that has bid, how many of its dice count as each face, on average.

    This is the posterior from which the coach's win chances are sampled, so the two agree.
    """
    bidders = sorted({bid.seat for bid in view.bids} - {view.seat})
    space, faces = HandSpace(game, MOST_HANDS), range(1, game.options.num_sides + 1)
    if not bidders or len(view.bids) * space.size * game.num_actions > MOST_WORK:
        return None
    _, hands = infer(space, view, dict.fromkeys(bidders, policy), COACH_TREMBLE)
    found = Beliefs(view, space, hands[0])

    def mean(seat: int, face: int) -> float:
        chances = found.matching(face, [seat])
        return float(chances @ np.arange(len(chances)))

    return {
        "bid_holds": found.chance_true(*view.bids[-1][1:]),
        "has_wilds": game.options.aces != "plain" and not view.palifico,
        "rivals": [
            {"seat": seat, "matching": [mean(seat, face) for face in faces]} for seat in bidders
        ],
    }
