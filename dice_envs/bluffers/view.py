"""What a seat may know of Bluffer's Dice, as plain values."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dice_envs.bluffers.rules import matches
from dice_envs.runtime.arrays import Ints, Records
from dice_envs.runtime.core import seat_to_move, winners


class Bid(NamedTuple):
    """A claim about all the dice in play.

    Attributes:
        seat: Who made it.
        quantity: How many dice at least.
        face: What they show.
    """

    seat: int
    quantity: int
    face: int


@dataclass(frozen=True)
class Showdown:
    """What a call revealed.

    Attributes:
        bid: The bid that was called.
        caller: The seat that called.
        dice: Every seat's faces.
        matching: How many dice counted toward the bid.
        loser: The seat that lost a die.
    """

    bid: Bid
    caller: int
    dice: tuple[tuple[int, ...], ...]
    matching: int
    loser: int


@dataclass(frozen=True)
class View:
    """What a seat may know of Bluffer's Dice.

    Attributes:
        seat: Whose view this is.
        to_move: The seat to move, or None once the game is over.
        winners: The seats that share the win.
        dice: One's own faces, sorted.
        dice_counts: How many dice each seat has.
        bids: This round's, in order.
        last_showdown: The end of the previous round, if there was one.
    """

    seat: int
    to_move: int | None
    winners: tuple[int, ...]
    dice: tuple[int, ...]
    dice_counts: tuple[int, ...]
    bids: tuple[Bid, ...]
    last_showdown: Showdown | None


def make_view(state: Any, rules: Records, seat: int) -> View:
    counts = tuple(state["dice_counts"][: rules["num_players"][0]].tolist())
    return View(
        seat=seat,
        to_move=seat_to_move(state),
        winners=winners(state),
        dice=faces_of(state["hands"][seat]),
        dice_counts=counts,
        bids=_bids(state, rules[0], counts),
        last_showdown=_showdown(state, rules[0], len(counts)) if state["showdowns"] else None,
    )


def faces_of(hand: Ints) -> tuple[int, ...]:
    return tuple(np.repeat(np.arange(len(hand)), hand).tolist())


def _bids(state: Any, rules: Any, counts: tuple[int, ...]) -> tuple[Bid, ...]:
    if state["bid_quantity"] == 0:
        return ()
    bits = np.unpackbits(state["bids_made"].astype("<u8").view(np.uint8), bitorder="little")
    bids = rules["bid_on_rung"][np.flatnonzero(bits)]
    seats = [seat for seat, count in enumerate(counts) if count]
    opener = seats.index(state["bidder"]) - (len(bids) - 1)
    return tuple(
        Bid(seats[turn % len(seats)], int(rules["quantity_of"][bid]), int(rules["face_of"][bid]))
        for turn, bid in enumerate(bids, opener)
    )


def _showdown(state: Any, rules: Any, num_players: int) -> Showdown:
    bid = Bid(int(state["shown_bidder"]), int(state["shown_quantity"]), int(state["shown_face"]))
    hands = state["shown_hands"][:num_players]
    return Showdown(
        bid=bid,
        caller=int(state["shown_caller"]),
        dice=tuple(map(faces_of, hands)),
        matching=sum(matches(hand, rules, bid.face) for hand in hands),
        loser=int(state["shown_loser"]),
    )
