"""What the coach reads from the rivals' bids."""

from typing import Any

import numpy as np

from dice_envs.agents import Agent
from dice_envs.bluffers.game import BluffersDice
from dice_envs.bluffers.inference import beliefs
from dice_envs.bluffers.posterior import count_hands
from dice_envs.bluffers.view import View

MOST_HANDS = 5000  # beyond this, the answer would keep the player waiting
TREMBLE = 0.01  # the rivals need not play as the coach does


def read_hands(game: BluffersDice, view: View, policy: Agent) -> dict[str, Any] | None:
    """For each rival that has bid, how many of its dice count as each face, on average."""
    bidders = sorted({bid.seat for bid in view.bids} - {view.seat})
    sides = game.options.num_sides
    if not bidders or count_hands(max(game.options.starting_dice), sides) > MOST_HANDS:
        return None
    found = beliefs(game, view, policy, TREMBLE)

    def mean(seat: int, face: int) -> float:
        chances = found.matching(face, [seat])
        return float(chances @ np.arange(len(chances)))

    return {
        "bid_holds": found.chance_true(*view.bids[-1][1:]),
        "rivals": [
            {"seat": seat, "matching": [mean(seat, face) for face in range(1, sides + 1)]}
            for seat in bidders
        ],
    }
