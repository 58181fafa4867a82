"""The records that kernels work on: a game's state, and the rules that it is played under.

Arrays that are indexed by face leave index 0 unused, so that `hand[4]` counts the fours.
"""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from dice_envs.bluffers.options import MAX_DICE, MAX_SIDES, Options
from dice_envs.runtime.arrays import Floats, Ints
from dice_envs.runtime.core import CORE_FIELDS, MAX_SEATS, Core
from dice_envs.runtime.layout import offsets_dtype

ACE = 1
NOBODY = -1  # as a seat
QUANTITY_FIRST, MONOTONE, FACE_FIRST, PERUDO, SAME_FACE = range(5)
NO_CLAIMS, REGAIN, OTHERS_LOSE = range(3)
# Under `palifico` a game has three records of rules: for usual rounds, and in a palifico round for
# the players who may change the face and for those who may not. See `rules_in_force`.
USUAL, ANY_FACE, ONE_FACE = range(3)
CALL, PALIFICO_CALL, CLAIM = range(3)  # what ended a round
MAX_QUANTITY = MAX_SEATS * MAX_DICE
MAX_BIDS = MAX_QUANTITY * MAX_SIDES
FACES = 16  # room for MAX_SIDES, in a size that one instruction copies
# A seat's row of `memory`. The first three are counts, by the bid's chance given the seat's dice.
BANDS = 4
PASSES, CALLS, BIDS = 0, BANDS, 2 * BANDS
SURPLUS, BEST_FACE, BLIND_ODDS, JUMPS, MEMORY_COUNTS = range(3 * BANDS, 3 * BANDS + 5)
MEMORY_RATES = 2 * BANDS + 5  # what the observation makes of that row


class State(Core, Protocol):
    dice_in_play: int
    bid_quantity: int  # 0 before the opening bid
    bid_face: int
    bidder: int
    dice_counts: Ints
    hands: Ints  # [seat, face]: how many of the seat's dice show the face
    bids_made: NDArray[np.uint64]  # see ladder.py
    showdowns: int
    shown_quantity: int
    shown_face: int
    shown_bidder: int
    shown_caller: int
    shown_loser: int  # NOBODY after a right spot-on claim
    shown_hands: Ints
    shown_bids: NDArray[np.uint64]  # as `bids_made`
    shown_by: int  # CALL, PALIFICO_CALL or CLAIM
    in_palifico: int  # whether this is a palifico round
    had_palifico: Ints  # by seat: whether it has been down to one die
    players_ahead: Ints  # by seat, under the rank reward: how many beat it, or 0 until it has lost


# Pickles and checkpoints hold these records, so a change needs an entry in migrations.py.
STATE = np.dtype(
    [
        *CORE_FIELDS,
        ("dice_in_play", np.int32),
        ("bid_quantity", np.int32),
        ("bid_face", np.int32),
        ("bidder", np.int32),
        ("dice_counts", np.int8, MAX_SEATS),
        ("showdowns", np.int32),
        ("shown_quantity", np.int32),
        ("shown_face", np.int32),
        ("shown_bidder", np.int32),
        ("shown_caller", np.int32),
        ("shown_loser", np.int32),
        ("hands", np.int8, (MAX_SEATS, FACES)),
        ("shown_hands", np.int8, (MAX_SEATS, MAX_SIDES + 1)),
        ("shown_by", np.int8),
        ("in_palifico", np.int8),
        ("had_palifico", np.int8, MAX_SEATS),
        ("players_ahead", np.int8, MAX_SEATS),
        ("bids_made", np.uint64, MAX_BIDS // 64),
        ("shown_bids", np.uint64, MAX_BIDS // 64),
    ],
    align=True,
)


class PastState(State, Protocol):
    """Under `memory` or `history`. These fields change only when a round ends."""

    memory: Floats  # [seat, count]
    past_actions: Ints  # of the finished rounds, the latest first
    past_movers: Ints  # NOBODY from where the game has no more moves
    past_hands: Ints  # [showdown, seat, face - 1] in one row, the latest showdown first


def state_dtype(options: Options) -> np.dtype[Any]:
    """Kernels compile anew for each type of state, so the history gets room in a few sizes."""
    if not options.has_past:
        return STATE
    cells, room = options.past_rounds * options.num_players * options.num_sides, 64
    while room < options.history or 4 * room < cells:
        room *= 8
    *fields, last = [(name, STATE[name]) for name in STATE.names or ()]
    past = [
        ("memory", np.float32, (MAX_SEATS, MEMORY_COUNTS)),
        ("past_actions", np.int16, room),
        ("past_movers", np.int8, room),
        ("past_hands", np.int8, 4 * room),
    ]
    # If it began with all of STATE, Numba would take it for a subtype of that, with a warning.
    return np.dtype([*fields, *past, last], align=True)


class Offsets(Protocol):
    """Where each section of an observation starts."""

    hand: int
    matches: int
    dice_counts: int
    dice_in_play: int
    bids: int
    bidder: int
    bid_quantity: int
    bid_face: int
    bid_odds: int
    raise_odds: int
    claims: int
    latest_faces: int
    exact_odds: int
    can_regain: int
    palifico: int
    had_palifico: int
    memory: int
    history: int
    past_hands: int


class Rules(Protocol):
    num_players: int
    num_sides: int
    max_quantity: int
    largest_hand: int
    num_bids: int  # their ids come first. Any other action ends the round
    call: int  # the id of the call
    raise_rule: int
    lowest_face: int  # the lowest number that may be bid
    lowest_opening_face: int
    spot_on: int
    variant: int  # this record's place among the game's
    history: int
    past_rounds: int
    memory: bool
    ids_climb: bool  # whether the legal raises are just the bids with higher ids
    aces_wild: bool
    single_round: bool
    terminate_eliminated: bool
    dense: bool
    ranked: bool
    palifico: bool
    winner_opens: bool
    uneven_starts: float
    at: Offsets
    starting_dice: Ints
    face_rank: Ints
    quantity_of: Ints  # by action id
    face_of: Ints
    rung_of: Ints
    bid_on_rung: Ints
    at_least: Floats  # [aces help, dice, matches needed]: the binomial tail


RULES = np.dtype(
    [
        ("num_players", np.int32),
        ("num_sides", np.int32),
        ("max_quantity", np.int32),
        ("largest_hand", np.int32),
        ("num_bids", np.int32),
        ("call", np.int32),
        ("raise_rule", np.int32),
        ("lowest_face", np.int32),
        ("lowest_opening_face", np.int32),
        ("spot_on", np.int32),
        ("variant", np.int32),
        ("history", np.int32),
        ("past_rounds", np.int32),
        ("memory", np.bool_),
        ("ids_climb", np.bool_),
        ("aces_wild", np.bool_),
        ("single_round", np.bool_),
        ("terminate_eliminated", np.bool_),
        ("dense", np.bool_),
        ("ranked", np.bool_),
        ("palifico", np.bool_),
        ("winner_opens", np.bool_),
        ("uneven_starts", np.float64),
        ("at", offsets_dtype(Offsets)),
        ("starting_dice", np.int32, MAX_SEATS),
        ("face_rank", np.int32, FACES),
        ("quantity_of", np.int32, MAX_BIDS),
        ("face_of", np.int32, MAX_BIDS),
        ("rung_of", np.int32, MAX_BIDS),
        ("bid_on_rung", np.int32, MAX_BIDS),
        ("at_least", np.float64, (2, MAX_QUANTITY + 1, MAX_QUANTITY + 2)),
    ],
    align=True,
)
