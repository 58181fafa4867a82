"""This round's bids.

Under every raise rule, bids climb a fixed ladder. So one bit for each rung records both which
bids were made and their order, in a sixteenth of the memory of a list. A palifico round has its
own ladder, so `remember_bid` and `bid_before` must be given the `rules_in_force`.
"""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from dice_envs.bluffers.state import Rules, State
from dice_envs.jit import inlined_kernel

NO_BID = -1


@inlined_kernel
def bid_id(rules: Rules, quantity: int, face: int) -> int:
    return (quantity - 1) * rules.num_sides + face - 1


@inlined_kernel
def forget_bids(game: State, rules: Rules) -> None:
    game.bid_quantity = game.bid_face = game.bidder = 0
    game.bids_made[0] = 0  # usually the only word
    if rules.num_bids > 64:
        game.bids_made[: (rules.num_bids + 63) >> 6] = 0


@inlined_kernel
def remember_bid(game: State, rules: Rules, bid: int) -> None:
    game.bid_quantity = rules.quantity_of[bid]
    game.bid_face = rules.face_of[bid]
    game.bidder = game.to_move
    rung = rules.rung_of[bid]
    game.bids_made[rung >> 6] |= np.uint64(1) << np.uint64(rung & 63)


@inlined_kernel
def latest_bid(game: State, rules: Rules) -> int:
    return bid_id(rules, game.bid_quantity, game.bid_face) if game.bid_quantity else NO_BID


@inlined_kernel
def bid_before(game: State, rules: Rules, bid: int) -> int:
    rung = rules.rung_of[bid]
    word = rung >> 6
    lower = game.bids_made[word] & ((np.uint64(1) << np.uint64(rung & 63)) - np.uint64(1))
    while lower == 0:
        if word == 0:
            return NO_BID
        word -= 1
        lower = game.bids_made[word]
    highest = 63 - np.int64(leading_zeros(lower))  # type: ignore[call-arg]
    return int(rules.bid_on_rung[64 * word + highest])
