"""What a seat may know of Bluffer's Dice, as plain values."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dice_envs import migrations
from dice_envs.bluffers.rules import matches
from dice_envs.bluffers.state import ANY_FACE, CLAIM, NOBODY, PALIFICO_CALL, USUAL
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
    """What a call or a spot-on claim revealed.

    Attributes:
        bid: The bid that was called.
        caller: The seat that called, or claimed.
        dice: Every seat's faces.
        matching: How many dice counted toward the bid.
        loser: The seat that lost a die. None after a right claim.
        spot_on: Whether it was a claim that the bid is exactly right.
        palifico: Whether it ended a palifico round, in which aces are not wild.
        losers: Every seat that lost a die, which under "others_lose" may be several.
        regained: Whether the claimer got a die back.
    """

    bid: Bid
    caller: int
    dice: tuple[tuple[int, ...], ...]
    matching: int
    loser: int | None
    spot_on: bool = False
    palifico: bool = False
    losers: tuple[int, ...] = ()
    regained: bool = False

    __setstate__ = migrations.load_showdown

    def __post_init__(self) -> None:
        if self.loser is not None:
            vars(self)["losers"] = (self.loser,)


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
        palifico: Whether this is a palifico round.
        had_palifico: Under `palifico`, the seats that have been down to one die.
    """

    seat: int
    to_move: int | None
    winners: tuple[int, ...]
    dice: tuple[int, ...]
    dice_counts: tuple[int, ...]
    bids: tuple[Bid, ...]
    last_showdown: Showdown | None
    palifico: bool = False
    had_palifico: tuple[int, ...] = ()


def make_view(state: Any, rules: Records, seat: int) -> View:
    counts = tuple(state["dice_counts"][: rules["num_players"][0]].tolist())
    has_palifico = rules["palifico"][0]
    palifico = bool(has_palifico and state["in_palifico"])
    return View(
        seat=seat,
        to_move=seat_to_move(state),
        winners=winners(state),
        dice=faces_of(state["hands"][seat]),
        dice_counts=counts,
        bids=_bids(state, rules[ANY_FACE if palifico else USUAL], counts),
        last_showdown=_showdown(state, rules, counts) if state["showdowns"] else None,
        palifico=palifico,
        had_palifico=tuple(state["had_palifico"].nonzero()[0].tolist()) if has_palifico else (),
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


def _showdown(state: Any, rules: Records, counts: tuple[int, ...]) -> Showdown:
    bid = Bid(int(state["shown_bidder"]), int(state["shown_quantity"]), int(state["shown_face"]))
    hands, shown_by = state["shown_hands"][: len(counts)], int(state["shown_by"])
    dice = tuple(map(faces_of, hands))
    caller, loser = int(state["shown_caller"]), int(state["shown_loser"])
    in_force = rules[ANY_FACE if shown_by == PALIFICO_CALL else USUAL]
    return Showdown(
        bid=bid,
        caller=caller,
        dice=dice,
        matching=sum(matches(hand, in_force, bid.face) for hand in hands),
        loser=None if loser == NOBODY else loser,
        spot_on=shown_by == CLAIM,
        palifico=shown_by == PALIFICO_CALL,
        losers=tuple(seat for seat, count in enumerate(counts) if count < len(dice[seat])),
        regained=counts[caller] > len(dice[caller]),
    )
