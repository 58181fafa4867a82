"""Bluffer's Dice at the browser's and the terminal's tables."""

from pathlib import Path
from typing import Any

import numpy as np

from dice_envs.agents import Agent
from dice_envs.bluffers.game import BluffersDice
from dice_envs.bluffers.inference import Beliefs, infer
from dice_envs.bluffers.observation import exact_odds, odds
from dice_envs.bluffers.options import ACES, MAX_DICE, MAX_SIDES, OPENERS, RAISE_RULES, SPOT_ON
from dice_envs.bluffers.posterior import HandSpace
from dice_envs.bluffers.rules import aces_help
from dice_envs.bluffers.state import ACE, ANY_FACE, USUAL
from dice_envs.bluffers.view import View
from dice_envs.runtime.core import MAX_SEATS
from dice_training.games.bluffers.exploiters.belief_search import MOST_HANDS
from dice_training.games.record import COACH_TREMBLE, BrowserTable

ENDINGS = ("call", "spot on")

TABLE = BrowserTable(
    script=Path(__file__).parent / "table.js",
    blurb="Hidden dice, bids and bluffs.",
    emblem=("cup", 1, 4, 4),
    menus={
        "num_players": range(2, MAX_SEATS + 1),
        "num_dice": range(1, MAX_DICE + 1),
        "num_sides": range(2, MAX_SIDES + 1),
        "raise_rule": RAISE_RULES,
        "aces": ACES,
        "palifico": (False, True),
        "spot_on": SPOT_ON,
        "opener": OPENERS,
        "single_round": (False, True),
    },
    labels={
        "num_dice": "Dice each",
        "num_sides": "Sides",
        "raise_rule": "Raises",
        "aces": "Aces",
        "palifico": "Palifico",
        "spot_on": "Spot on",
        "opener": "Next to open",
        "single_round": "One round only",
    },
    hints={
        "num_players": "The last with dice wins.",
        "num_dice": "Fewer dice make a shorter game.",
        "num_sides": "The faces on each die.",
        "raise_rule": {
            "quantity_first": "Bid more dice, or as many of a higher face.",
            "monotone": "Neither the quantity nor the face may fall.",
            "face_first": "Bid a higher face, or more of the same.",
        },
        "aces": {
            "wild": "Ones count as any face, and are the lowest bid.",
            "wild_high": "Ones count as any face, and are the highest bid.",
            "wild_no_bid": "Ones count as any face, and cannot be bid.",
            "plain": "Ones count only as ones.",
            "perudo": "Ones count as any face. A bid on them needs half the quantity.",
        },
        "palifico": {
            False: "Every round has the same rules.",
            True: "With three or more, falling to one die starts a round without wild ones.",
        },
        "spot_on": {
            "off": "You may only raise or call.",
            "regain": "Claim that a bid is exactly right, to get a die back (calza).",
            "others_lose": "Claim that a bid is exactly right, to cost all others a die.",
        },
        "opener": {
            "loser": "Whoever lost the call opens the next round.",
            "winner": "Whoever won the call opens the next round.",
        },
        "single_round": {
            False: "Each call costs its loser a die.",
            True: "The first call ends the game.",
        },
    },
    agent_notes={
        "probabilistic": "Makes the move likeliest to be right, by its own dice. Easy.",
        "bluffer": "Plays the odds, but a quarter of its raises are bluffs.",
        "bayesian": "Guesses your dice from your bids. The best bot.",
    },
    options={"memory": True},
)
MOST_WORK = 8e6  # bids times hands times actions; more would keep the player waiting


def reveals(before: View, move: str, after: View) -> bool:
    return move in ENDINGS


def chance_right(game: BluffersDice, view: View, move: str | None) -> float | None:
    """A bid is right if it holds, a call if the standing bid does not, a claim if it is exact."""
    rules = game.rules[ANY_FACE if view.palifico else USUAL]
    if move not in (None, *ENDINGS):
        quantity, face = (
            int(rules[of][game.action_id(str(move))]) for of in ("quantity_of", "face_of")
        )
    elif view.bids:
        _, quantity, face = view.bids[-1]
    else:
        return None
    held = view.dice.count(face) + aces_help(rules, face) * view.dice.count(ACE)
    chance = exact_odds if move == "spot on" else odds
    right = chance(rules, face, sum(view.dice_counts) - len(view.dice), quantity - held)
    return 1 - right if move == "call" else right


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
