"""`memory=True`: statistics of each seat's play in this game's finished rounds.

A showdown reveals every hand, so what each seat did with its dice is public from then on.
"""

import math

import numpy as np

from dice_envs.bluffers.house_rules import rules_in_force
from dice_envs.bluffers.ladder import NO_BID, bid_before, latest_bid
from dice_envs.bluffers.observation import odds
from dice_envs.bluffers.rules import aces_help, lowest_raise, matches, previous_with_dice
from dice_envs.bluffers.state import (
    BANDS,
    BEST_FACE,
    BIDS,
    BLIND_ODDS,
    CALLS,
    JUMPS,
    MEMORY_RATES,
    PASSES,
    SURPLUS,
    PastState,
    Rules,
)
from dice_envs.jit import inlined_kernel, kernel
from dice_envs.runtime.arrays import Floats
from dice_envs.runtime.core import seat_after

# Where the bands of a bid's chance meet, for the bids that a seat answers and those that it makes.
ANSWER_EDGES, BID_EDGES = (0.15, 0.35, 0.6), (0.35, 0.6, 0.85)
# A rate counts this many imaginary moves beside the real ones.
ANSWER_PRIOR, BID_PRIOR, HALF_KNOWN = np.float32(1), np.float32(2), np.float32(8)


@kernel
def count_round(game: PastState, rules: Rules) -> None:
    """Add to the counts the round that the seat to move is about to end."""
    rules = rules_in_force(game, rules, game.to_move)
    bid, bidder = latest_bid(game, rules), game.bidder
    game.memory[game.to_move, CALLS + _band(game, rules, game.to_move, bid, ANSWER_EDGES)] += 1
    while bid != NO_BID:
        before = bid_before(game, rules, bid)
        _count_bid(game, rules, bidder, bid, before)
        bid, bidder = before, previous_with_dice(game, rules, bidder)


@inlined_kernel
def _count_bid(game: PastState, rules: Rules, seat: int, bid: int, before: int) -> None:
    counts, hand, dice = game.memory[seat], game.hands[seat], game.dice_counts[seat]
    quantity, face = rules.quantity_of[bid], rules.face_of[bid]
    held, most = matches(hand, rules, face), 0
    for other in range(1, rules.num_sides + 1):
        most = max(most, matches(hand, rules, other))
    surplus = (held - dice * (1 + aces_help(rules, face)) / rules.num_sides) / math.sqrt(dice)
    counts[BIDS + _band(game, rules, seat, bid, BID_EDGES)] += 1
    counts[SURPLUS] += max(-1.0, min(1.0, surplus))
    counts[BEST_FACE] += held == most
    counts[BLIND_ODDS] += odds(rules, face, game.dice_in_play, quantity)
    if before != NO_BID:
        counts[PASSES + _band(game, rules, seat, before, ANSWER_EDGES)] += 1
        lowest = lowest_raise(rules, rules.quantity_of[before], rules.face_of[before], face)
        counts[JUMPS] += quantity > lowest


@inlined_kernel
def _band(game: PastState, rules: Rules, seat: int, bid: int, edges: tuple[float, ...]) -> int:
    """How likely the bid was by this seat's own dice, from 0 to `BANDS` - 1."""
    face, unseen = rules.face_of[bid], game.dice_in_play - game.dice_counts[seat]
    needed = rules.quantity_of[bid] - matches(game.hands[seat], rules, face)
    chance = odds(rules, face, unseen, needed)
    return int(chance >= edges[0]) + int(chance >= edges[1]) + int(chance >= edges[2])


@inlined_kernel
def write_memory(game: PastState, rules: Rules, seat: int, vector: Floats) -> None:
    """Each rate is shrunk toward 0 while it rests on few moves, so an empty memory is all zeros."""
    for place in range(rules.num_players):
        counts = game.memory[seat_after(seat, place, rules.num_players)]
        rates = vector[rules.at.memory + place * MEMORY_RATES :]
        bids = counts[BIDS] + counts[BIDS + 1] + counts[BIDS + 2] + counts[BIDS + 3]
        for band in range(BANDS):
            calls, passes = counts[CALLS + band], counts[PASSES + band]
            rates[band] = (calls - passes) / (calls + passes + ANSWER_PRIOR)
        for count in range(BIDS, JUMPS + 1):
            rates[BANDS + count - BIDS] = counts[count] / (bids + BID_PRIOR)
        rates[MEMORY_RATES - 1] = bids / (bids + HALF_KNOWN)
