"""Bluffer's Dice at the browser's and the terminal's tables."""

from pathlib import Path

from dice_envs.bluffers.game import BluffersDice
from dice_envs.bluffers.observation import odds
from dice_envs.bluffers.options import ACES, MAX_DICE, MAX_SIDES, RAISE_RULES
from dice_envs.bluffers.rules import aces_help
from dice_envs.bluffers.state import ACE
from dice_envs.bluffers.view import View
from dice_envs.runtime.core import MAX_SEATS
from dice_training.games.record import BrowserTable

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
        "single_round": (False, True),
    },
    labels={
        "num_dice": "Dice each",
        "num_sides": "Sides",
        "raise_rule": "Raises",
        "aces": "Aces",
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
)


def reveals(before: View, move: str, after: View) -> bool:
    return move == "call"


def chance_right(game: BluffersDice, view: View, move: str | None) -> float | None:
    """A bid is right if it holds, and a call if the standing bid does not."""
    rules = game.rules[0]
    if move not in (None, "call"):
        quantity, face = (
            int(rules[of][game.action_id(str(move))]) for of in ("quantity_of", "face_of")
        )
    elif view.bids:
        _, quantity, face = view.bids[-1]
    else:
        return None
    held = view.dice.count(face) + aces_help(rules, face) * view.dice.count(ACE)
    holds = odds(rules, face, sum(view.dice_counts) - len(view.dice), quantity - held)
    return 1 - holds if move == "call" else holds
