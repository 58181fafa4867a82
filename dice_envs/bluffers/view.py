"""What a seat may know of Bluffer's Dice, as plain values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dice_envs import migrations
from dice_envs.bluffers.rules import matches
from dice_envs.bluffers.state import ANY_FACE, BANDS, CLAIM, NOBODY, PALIFICO_CALL, SURPLUS, USUAL
from dice_envs.runtime.arrays import Floats, Ints, Records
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


class Move(NamedTuple):
    """A move of an earlier round.

    Attributes:
        seat: Who made it.
        name: The action's name, such as "bid 3x4" or "call".
    """

    seat: int
    name: str


class SeatMemory(NamedTuple):
    """What one seat has done in this game's finished rounds.

    `passes`, `calls` and `bids` each have four counts, by the probability that the bid was true
    given only this seat's dice. For `passes` and `calls`, the four bands meet at 15%, 35% and 60%.
    For `bids`, they meet at 35%, 60% and 85%.

    Where `n` is the number of its bids, an observation has 13 rates for the seat: `(calls - passes)
    / (calls + passes + 1)` and `bids / (n + 2)` for each band, the four other values over `n + 2`,
    and `n / (n + 8)`, which shows how much evidence the rates have.

    Attributes:
        passes: The bids that it raised.
        calls: The bids that it called, or claimed to be spot on.
        bids: The bids that it made.
        surplus: The sum over its bids of how many more matching dice it held than the mean. Each
            term is divided by the square root of its number of dice, and clipped to ±1.
        best_face: How many of its bids named a face that it held most of.
        blind_odds: The sum of its bids' probabilities, for someone who sees no dice.
        jumps: How many of its raises were higher than their face needed.
    """

    passes: tuple[int, ...]
    calls: tuple[int, ...]
    bids: tuple[int, ...]
    surplus: float
    best_face: int
    blind_odds: float
    jumps: int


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
        bids: All the bids of that round, in order.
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
    bids: tuple[Bid, ...] = ()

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
        memory: Under `memory`, what each seat has done in the finished rounds.
        past_moves: Under `history`, that many of the last moves of the finished rounds, in order.
        past_dice: Under `history`, every seat's faces at each of the last showdowns, in order.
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
    memory: tuple[SeatMemory, ...] = ()
    past_moves: tuple[Move, ...] = ()
    past_dice: tuple[tuple[tuple[int, ...], ...], ...] = ()


def make_view(state: Any, rules: Records, action_names: Sequence[str], seat: int) -> View:
    counts = tuple(state["dice_counts"][: rules["num_players"][0]].tolist())
    has_palifico = rules["palifico"][0]
    palifico = bool(has_palifico and state["in_palifico"])
    usual, in_force = rules[USUAL], rules[ANY_FACE if palifico else USUAL]
    return View(
        seat=seat,
        to_move=seat_to_move(state),
        winners=winners(state),
        dice=faces_of(state["hands"][seat]),
        dice_counts=counts,
        bids=_bids(state["bids_made"], state["bidder"], in_force, counts),
        last_showdown=_showdown(state, rules, counts) if state["showdowns"] else None,
        palifico=palifico,
        had_palifico=tuple(state["had_palifico"].nonzero()[0].tolist()) if has_palifico else (),
        memory=tuple(map(_memory, state["memory"][: len(counts)])) if usual["memory"] else (),
        past_moves=_past_moves(state, usual["history"], action_names) if usual["history"] else (),
        past_dice=_past_dice(state, usual) if usual["history"] else (),
    )


def faces_of(hand: Ints) -> tuple[int, ...]:
    return tuple(np.repeat(np.arange(len(hand)), hand).tolist())


def _bids(rungs: Any, bidder: int, rules: Any, counts: Sequence[int]) -> tuple[Bid, ...]:
    if not rungs.any():
        return ()
    bits = np.unpackbits(rungs.astype("<u8").view(np.uint8), bitorder="little")
    bids = rules["bid_on_rung"][np.flatnonzero(bits)]
    seats = [seat for seat, count in enumerate(counts) if count]
    opener = seats.index(bidder) - (len(bids) - 1)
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
        bids=_bids(state["shown_bids"], bid.seat, in_force, [len(hand) for hand in dice]),
    )


def _memory(counts: Floats) -> SeatMemory:
    passes, calls, bids = map(tuple, counts[:SURPLUS].astype(int).reshape(-1, BANDS).tolist())
    surplus, best_face, blind_odds, jumps = counts[SURPLUS:].tolist()
    return SeatMemory(passes, calls, bids, surplus, int(best_face), blind_odds, int(jumps))


def _past_moves(state: Any, kept: int, action_names: Sequence[str]) -> tuple[Move, ...]:
    movers, actions = (
        state[field][:kept][::-1].tolist() for field in ("past_movers", "past_actions")
    )
    moves = zip(movers, actions, strict=True)
    return tuple(Move(seat, action_names[action]) for seat, action in moves if seat != NOBODY)


def _past_dice(state: Any, rules: Any) -> tuple[tuple[tuple[int, ...], ...], ...]:
    shape = rules["past_rounds"], rules["num_players"], rules["num_sides"]
    showdowns = state["past_hands"][: math.prod(shape)].reshape(shape)[: state["showdowns"]]
    by_face = np.pad(showdowns[::-1], ((0, 0), (0, 0), (1, 0)))
    return tuple(tuple(map(faces_of, hands)) for hands in by_face)
