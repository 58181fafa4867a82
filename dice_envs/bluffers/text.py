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
    "perudo": "Ones are wild: they count as the face bid. A round cannot open on them.",
}
_PERUDO_RAISES = (
    " A bid on ones needs only half the quantity, rounded up. After a bid on ones comes more ones, "
    "or at least twice the quantity plus one of another face."
)
_RIGHT_CLAIMS = {
    "regain": "gets one back, up to their starting count",
    "others_lose": "makes every other player lose one",
}
_PALIFICO = (
    "When a player first falls to one die, and three or more players have dice, that player opens "
    "a palifico round. In it ones are not wild, and are the lowest face; any face may open; and "
    "only a player with one die may change the face."
)
_IN_PALIFICO = "ones are not wild, and only a player with one die may change the face"


def rules_text(options: Options) -> str:
    dice = options.num_dice
    hands = f"{listed(map(str, dice))} dice" if isinstance(dice, tuple) else f"{_dice(dice)} each"
    loss = "and opens" if options.opener == "loser" else "and the winner opens"
    ending = (
        "The first call ends the game, and everyone but its loser wins."
        if options.single_round
        else f"The loser gives up a die {loss} the next round. The last player with dice wins."
    )
    exceptions = _PERUDO_RAISES if options.aces == "perudo" else ""
    return "\n".join(
        [
            f"Bluffer's Dice: {options.num_players} players start with {hands}, with faces 1 to "
            f"{options.num_sides}. Every round, all roll in secret.",
            "A bid is a quantity and a face: a claim that at least that many of all the dice in "
            f"play show the face. {_ACES[options.aces]}",
            "The opener bids. Each next player raises the bid or calls it a bluff. A raise is "
            f"{_RAISES[options.raise_rule]}.{exceptions}",
            "On a call, all dice are shown. If the bid holds the caller loses, and otherwise the "
            f"bidder does. {ending}",
            *([_spot_on_rule(options)] if options.has_spot_on else []),
            *([_palifico_rule(options)] if options.palifico and not options.single_round else []),
        ]
    )


def _spot_on_rule(options: Options) -> str:
    claim = 'In place of a raise or a call, a player may say "spot on": the bid is exactly right.'
    if options.single_round:
        return f"{claim} That ends the game too. The claimer wins alone if right, and else loses."
    return (
        f"{claim} A claimer who is wrong loses a die, and one who is right "
        f"{_RIGHT_CLAIMS[options.spot_on]}. The claimer opens the next round."
    )


def _palifico_rule(options: Options) -> str:
    return _PALIFICO + " Nobody may claim spot on in it." * options.has_spot_on


def describe(views: Sequence[View]) -> str:
    view, hands = views[0], {seen.seat: seen.dice for seen in views}
    lines = [*_earlier_rounds(view), *_memory_lines(view)]
    if view.last_showdown:
        lines.append(f"Last round: {_showdown(view.last_showdown)}")
    for seat, count in enumerate(view.dice_counts):
        you = " (you)" if len(views) == 1 and seat == view.seat else ""
        faces = f": {_faces(hands[seat])}" if hands.get(seat) and view.to_move is not None else ""
        lines.append(f"{seat_name(seat)}{you} has {_dice(count)}{faces}")
    if view.to_move is not None:
        if spent := [seat_name(seat) for seat in view.had_palifico if view.dice_counts[seat] > 1]:
            lines.append(f"No palifico round is left for {listed(spent)}.")
        if view.palifico:
            lines.append(f"This is a palifico round: {_IN_PALIFICO}.")
        bids = ", ".join(f"{seat_name(bid.seat)} {bid.quantity}x{bid.face}" for bid in view.bids)
        lines.append(f"Bids this round (quantity x face): {bids or 'none yet'}")
    return "\n".join([*lines, status_line(view)])


def _earlier_rounds(view: View) -> list[str]:
    rounds: list[list[str]] = [[]]
    for seat, name in view.past_moves:
        rounds[-1].append(f"{seat_name(seat)} {name.removeprefix('bid ')}")
        if not name.startswith("bid "):
            rounds.append([])
    shown = view.past_dice[len(view.past_dice) - len(rounds) + 1 :]
    return [
        f"An earlier round: {', '.join(moves)} ({_hands(dice)})."
        for moves, dice in zip(rounds[:-1], shown, strict=True)
    ]


def _memory_lines(view: View) -> list[str]:
    return [
        f"So far {seat_name(seat)} has made {counted(sum(bids), 'bid', 'bids')}: {best_face} on "
        f"its best face, and {bids[0]} with under a 35% chance by its own dice. It challenged "
        f"{sum(calls[:2])} of {sum(calls[:2] + passes[:2])} such unlikely bids, and "
        f"{sum(calls[2:])} of {sum(calls[2:] + passes[2:])} likelier ones."
        for seat, (passes, calls, bids, _, best_face, _, _) in enumerate(view.memory)
        if view.dice_counts[seat] and sum(bids + calls)
    ]


def describe_moves(mask: Bools, options: Options) -> str:
    legal = mask[: options.num_bids].reshape(-1, options.num_sides)
    moves = []
    for face in range(1, options.num_sides + 1):
        quantities = np.flatnonzero(legal[:, face - 1]) + 1
        if len(quantities):
            highest = f" up to {quantities[-1]}x{face}" if len(quantities) > 1 else ""
            moves.append(f"bid {quantities[0]}x{face}{highest}")
    moves += ["spot on"] * bool(options.has_spot_on and mask[options.num_bids])
    return ", ".join(moves + ["call"] * bool(mask[-1]))


def narrate(before: View, move: str, after: View) -> list[str]:
    if move in ("call", "spot on") and after.last_showdown:
        lines = [_showdown(after.last_showdown)]
        if after.palifico and after.to_move is not None:
            lines.append(f"{seat_name(after.to_move)} opens a palifico round: {_IN_PALIFICO}.")
        return lines
    bid = after.bids[-1]
    return [f"{seat_name(bid.seat)} bids {bid.quantity}x{bid.face}."]


def _showdown(showdown: Showdown) -> str:
    bid = showdown.bid
    hands = _hands(showdown.dice)
    verb = "claims spot on for" if showdown.spot_on else "calls"
    return (
        f"{seat_name(showdown.caller)} {verb} {seat_name(bid.seat)}'s {bid.quantity}x{bid.face} "
        f"({hands}). With {showdown.matching} matching, {_outcome(showdown)}."
    )


def _hands(dice: Sequence[Sequence[int]]) -> str:
    shown = (f"{seat_name(seat)} had {_faces(hand)}" for seat, hand in enumerate(dice) if hand)
    return "; ".join(shown)


def _outcome(showdown: Showdown) -> str:
    if showdown.regained:
        return f"{seat_name(showdown.caller)} gets a die back"
    if not showdown.losers:
        return f"{seat_name(showdown.caller)} is right, and has no die to get back"
    verb = "loses" if len(showdown.losers) == 1 else "each lose"
    return f"{listed(map(seat_name, showdown.losers))} {verb} a die"


def _dice(count: int) -> str:
    return counted(count, "die", "dice")


def _faces(dice: Sequence[int]) -> str:
    return " ".join(map(str, dice))
