"""`memory=True`: statistics of each seat's play in this game's finished rounds.

A showdown reveals every hand, so what each seat did with its dice is public from then on.
"""

import numpy as np

from dice_envs.bluffers.house_rules import rules_in_force
from dice_envs.bluffers.ladder import NO_BID, bid_before, latest_bid
from dice_envs.bluffers.observation import odds
from dice_envs.bluffers.rules import aces_help, lowest_raise, matches, previous_with_dice
from dice_envs.bluffers.state import (
    ACE,
    BANDS,
    BEST_FACE,
    BIDS,
    BLIND_ODDS,
    CALLS,
    FACES,
    JUMPS,
    MEMORY_COUNTS,
    MEMORY_RATES,
    PASSES,
    SURPLUS,
    PastState,
    Rules,
)
from dice_envs.jit import inlined_kernel
from dice_envs.runtime.arrays import Floats
from dice_envs.runtime.core import seat_after

# Where the bands of a bid's chance meet, for the bids that a seat answers and those that it makes.
ANSWER_EDGES, BID_EDGES = (0.15, 0.35, 0.6), (0.35, 0.6, 0.85)
# A rate counts this many imaginary moves beside the real ones.
ANSWER_PRIOR, BID_PRIOR, HALF_KNOWN = np.float32(1), np.float32(2), np.float32(8)
ONE = np.float32(1)


@inlined_kernel
def count_round(game: PastState, rules: Rules) -> None:
    """Add to the counts the round that the seat to move is about to end."""
    rules = rules_in_force(game, rules, game.to_move)
    bid, bidder, answer, answerer = latest_bid(game, rules), game.bidder, CALLS, game.to_move
    while bid != NO_BID:
        before = bid_before(game, rules, bid)
        game.memory[answerer, answer + _band(game, rules, answerer, bid, ANSWER_EDGES)] += 1
        _count_bid(game, rules, bidder, bid, before)
        answer, answerer = PASSES, bidder
        bid, bidder = before, previous_with_dice(game, rules, bidder)


@inlined_kernel
def _count_bid(game: PastState, rules: Rules, seat: int, bid: int, before: int) -> None:
    counts, hand, dice = game.memory[seat], game.hands[seat], game.dice_counts[seat]
    quantity, face = rules.quantity_of[bid], rules.face_of[bid]
    held, most = matches(hand, rules, face), hand[0]
    for other in range(ACE + 1, FACES):  # a constant range takes one instruction
        most = max(most, hand[other])
    most = most + hand[ACE] if rules.aces_wild else max(most, hand[ACE])
    excess = held * rules.num_sides - dice * (1 + aces_help(rules, face))
    surplus = np.float32(excess) / (np.float32(rules.num_sides) * np.sqrt(np.float32(dice)))
    counts[BIDS + _band(game, rules, seat, bid, BID_EDGES)] += ONE
    counts[SURPLUS] += max(-ONE, min(ONE, surplus))
    counts[BEST_FACE] += held == most
    counts[BLIND_ODDS] += odds(rules, face, game.dice_in_play, quantity)
    if before != NO_BID:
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
        # Everything is read before anything is written, so the compiler can use vectors.
        answers = _answer_rate(counts, 0), _answer_rate(counts, 1)
        more_answers = _answer_rate(counts, 2), _answer_rate(counts, 3)
        share = ONE / (bids + BID_PRIOR)
        rates[0], rates[1], rates[2], rates[3] = answers + more_answers
        for count in range(BIDS, MEMORY_COUNTS):
            rates[BANDS + count - BIDS] = counts[count] * share
        rates[MEMORY_RATES - 1] = bids / (bids + HALF_KNOWN)


@inlined_kernel
def _answer_rate(counts: Floats, band: int) -> float:
    calls, passes = counts[CALLS + band], counts[PASSES + band]
    rate: float = (calls - passes) / (calls + passes + ANSWER_PRIOR)
    return rate
