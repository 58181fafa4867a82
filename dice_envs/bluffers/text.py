"""Bluffer's Dice in words."""

from collections.abc import Sequence

import numpy as np

from dice_envs.bluffers.options import Options
from dice_envs.bluffers.view import Showdown, View
from dice_envs.runtime.arrays import Bools
from dice_envs.text.wording import counted, listed, seat_name, status_line

_RAISES = {
    "quantity_first": "a higher quantity of any face, or the same quantity of a higher face",
    "monotone": "a higher quantity, a higher face or both; neither may fall",
    "face_first": "a higher face at any quantity, or the same face at a higher quantity",
}
_ACES = {
    "wild": "Ones are wild: they count as the face bid. They may be bid, as the lowest face.",
    "wild_high": "Ones are wild: they count as the face bid. They may be bid, as the highest face.",
    "wild_no_bid": "Ones are wild: they count as the face bid. They may not be bid.",
    "plain": "No face is wild.",
}


def rules_text(options: Options) -> str:
    dice = options.num_dice
    hands = f"{listed(map(str, dice))} dice" if isinstance(dice, tuple) else f"{_dice(dice)} each"
    ending = (
        "The first call ends the game, and everyone but its loser wins."
        if options.single_round
        else "The loser gives up a die and opens the next round. The last player with dice wins."
    )
    return "\n".join(
        [
            f"Bluffer's Dice: {options.num_players} players start with {hands}, with faces 1 to "
            f"{options.num_sides}. Every round, all roll in secret.",
            "A bid is a quantity and a face: a claim that at least that many of all the dice in "
            f"play show the face. {_ACES[options.aces]}",
            "The opener bids. Each next player raises the bid or calls it a bluff. A raise is "
            f"{_RAISES[options.raise_rule]}.",
            "On a call, all dice are shown. If the bid holds the caller loses, and otherwise the "
            f"bidder does. {ending}",
        ]
    )


def describe(views: Sequence[View]) -> str:
    view, hands = views[0], {seen.seat: seen.dice for seen in views}
    lines = [f"Last round: {_showdown(view.last_showdown)}"] if view.last_showdown else []
    for seat, count in enumerate(view.dice_counts):
        you = " (you)" if len(views) == 1 and seat == view.seat else ""
        faces = f": {_faces(hands[seat])}" if hands.get(seat) and view.to_move is not None else ""
        lines.append(f"{seat_name(seat)}{you} has {_dice(count)}{faces}")
    if view.to_move is not None:
        bids = ", ".join(f"{seat_name(bid.seat)} {bid.quantity}x{bid.face}" for bid in view.bids)
        lines.append(f"Bids this round (quantity x face): {bids or 'none yet'}")
    return "\n".join([*lines, status_line(view)])


def describe_moves(mask: Bools, options: Options) -> str:
    legal = mask[:-1].reshape(-1, options.num_sides)
    moves = []
    for face in range(1, options.num_sides + 1):
        quantities = np.flatnonzero(legal[:, face - 1]) + 1
        if len(quantities):
            highest = f" up to {quantities[-1]}x{face}" if len(quantities) > 1 else ""
            moves.append(f"bid {quantities[0]}x{face}{highest}")
    return ", ".join(moves + ["call"] * bool(mask[-1]))


def narrate(before: View, move: str, after: View) -> list[str]:
    if move == "call" and after.last_showdown:
        return [_showdown(after.last_showdown)]
    bid = after.bids[-1]
    return [f"{seat_name(bid.seat)} bids {bid.quantity}x{bid.face}."]


def _showdown(showdown: Showdown) -> str:
    bid = showdown.bid
    hands = "; ".join(
        f"{seat_name(seat)} had {_faces(dice)}" for seat, dice in enumerate(showdown.dice) if dice
    )
    return (
        f"{seat_name(showdown.caller)} calls {seat_name(bid.seat)}'s {bid.quantity}x{bid.face} "
        f"({hands}). With {showdown.matching} matching, {seat_name(showdown.loser)} loses a die."
    )


def _dice(count: int) -> str:
    return counted(count, "die", "dice")


def _faces(dice: Sequence[int]) -> str:
    return " ".join(map(str, dice))
