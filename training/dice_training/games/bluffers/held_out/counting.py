"""Three opponents that count dice as people do, and know no probabilities.

A count is the number of dice that the mover expects to match a face, times the number of sides,
which makes it a whole number.
"""

from typing import NamedTuple

import numpy as np

from dice_envs.agents import Bot
from dice_envs.bluffers.ladder import bid_id
from dice_envs.bluffers.observation import (
    read_claim_gains,
    read_dice_count,
    read_hand,
    read_rules,
    read_standing_bid,
)
from dice_envs.bluffers.rules import aces_help, lowest_raise, matches
from dice_envs.bluffers.state import FACES, Rules
from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints, Records

COUNTER, DAREDEVIL, TRAPPER = range(3)
NO_FACE = 0
TICKETS = 8  # a mixed move has probabilities in eighths, whose sum is exact in any order
FEW_UNSEEN = 5  # with more dice out of sight, a count is too rough for a spot-on claim


class Turn(NamedTuple):
    """What the mover knows, apart from its own dice."""

    in_play: int
    unseen: int
    quantity: int  # of the standing bid, or 0
    face: int


class Counter(Bot):
    """Adds its own dice to the usual share of the others, and bids or calls by that count."""

    name = "counter"
    reads_extra_sections = False
    style = COUNTER

    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        hand = np.zeros(FACES, np.int64)
        _play(observations, masks, self.game.rules, self.style, hand, weights)


class Daredevil(Counter):
    """Jumps to the full count, often on a face that it picks blindly, and is slow to call."""

    name = "daredevil"
    style = DAREDEVIL


class Trapper(Counter):
    """First bids the face that it lacks most, and is quick to call whoever raises that face."""

    name = "trapper"
    style = TRAPPER


@kernel
def read_turn(vector: Floats, rules: Rules) -> Turn:
    unseen = 0
    for place in range(1, rules.num_players):
        unseen += read_dice_count(vector, rules, place)
    quantity, face = read_standing_bid(vector, rules)
    return Turn(unseen + read_dice_count(vector, rules, 0), unseen, quantity, face)


@kernel
def count_of(rules: Rules, hand: Ints, turn: Turn, face: int) -> int:
    own = matches(hand, rules, face)
    return own * rules.num_sides + turn.unseen * (1 + aces_help(rules, face))


@kernel
def roomiest_face(rules: Rules, hand: Ints, turn: Turn) -> tuple[int, int]:
    """The face whose count is furthest above its cheapest raise, and by how much."""
    best, most = NO_FACE, -(2**20)
    for face in range(1, rules.num_sides + 1):
        lowest = lowest_raise(rules, turn.quantity, turn.face, face)
        room = count_of(rules, hand, turn, face) - lowest * rules.num_sides
        if lowest <= turn.in_play and room >= most:
            best, most = face, room
    return best, most


@kernel
def raise_to(rules: Rules, turn: Turn, face: int, count: int) -> int:
    """The quantity of a raise that comes as near to `count` as it may."""
    lowest = lowest_raise(rules, turn.quantity, turn.face, face)
    return max(lowest, min(count // rules.num_sides, turn.in_play))


@kernel
def counters_bid(rules: Rules, hand: Ints, turn: Turn, trust: int) -> tuple[int, int]:
    """A quantity and a face, or `NO_FACE` for a call. `trust` adds to the standing bid's count."""
    face, room = roomiest_face(rules, hand, turn)
    if turn.quantity > 0:
        excess = turn.quantity * rules.num_sides - count_of(rules, hand, turn, turn.face) - trust
        # A bid that is one die too high is as bad as a raise to the very count is good.
        if face == NO_FACE or excess - rules.num_sides > room:
            return 0, NO_FACE
    return raise_to(rules, turn, face, count_of(rules, hand, turn, face) - rules.num_sides), face


@kernel
def _play(
    observations: Floats, masks: Bools, all_rules: Records, style: int, hand: Ints, weights: Floats
) -> None:
    for row in range(len(observations)):
        vector = observations[row]
        rules = read_rules(vector, all_rules[0])
        read_hand(vector, rules, hand)
        turn = read_turn(vector, rules)
        may_claim = rules.call > rules.num_bids and masks[row, rules.num_bids]
        for ticket in range(TICKETS):
            if style == DAREDEVIL:
                quantity, face = _daredevils_bid(rules, hand, turn, ticket)
            elif style == TRAPPER:
                quantity, face = _trappers_bid(vector, rules, hand, turn, ticket)
            else:
                quantity, face = counters_bid(rules, hand, turn, 0)
            action = rules.call if face == NO_FACE else bid_id(rules, quantity, face)
            if may_claim and read_claim_gains(vector, rules) and _looks_exact(rules, hand, turn):
                action = rules.num_bids
            weights[row, action] += masks[row, action] / TICKETS


@kernel
def _looks_exact(rules: Rules, hand: Ints, turn: Turn) -> bool:
    """Whether the bid is the count, to the nearest die, and every raise is above its count."""
    gap = turn.quantity * rules.num_sides - count_of(rules, hand, turn, turn.face)
    is_near = 2 * abs(gap) < rules.num_sides and turn.unseen <= FEW_UNSEEN
    return is_near and roomiest_face(rules, hand, turn)[1] < 0


@kernel
def _daredevils_bid(rules: Rules, hand: Ints, turn: Turn, ticket: int) -> tuple[int, int]:
    sides = rules.num_sides
    face = counters_bid(rules, hand, turn, sides // 2)[1]
    if face == NO_FACE:
        return 0, NO_FACE
    count = count_of(rules, hand, turn, face)
    # Half of its tickets name a face by the size of the table, whatever it holds.
    blind = 2 + (turn.in_play + ticket) % (sides - 1)
    usual = turn.in_play * (1 + aces_help(rules, blind))
    lowest = lowest_raise(rules, turn.quantity, turn.face, blind)
    if ticket < TICKETS // 2 and lowest <= min(turn.in_play, usual // sides + 1):
        face, count = blind, usual
    return raise_to(rules, turn, face, count + sides // 2), face


@kernel
def _trappers_bid(
    vector: Floats, rules: Rules, hand: Ints, turn: Turn, ticket: int
) -> tuple[int, int]:
    sides, own_claims = rules.num_sides, vector[rules.at.claims :]
    has_bid, bait = False, NO_FACE
    for face in range(1, sides + 1):
        has_bid |= own_claims[face - 1] > 0
        usual = turn.in_play * (1 + aces_help(rules, face))
        is_believable = lowest_raise(rules, turn.quantity, turn.face, face) * sides < usual
        is_rarer = bait == NO_FACE or matches(hand, rules, face) <= matches(hand, rules, bait)
        if face > 1 and is_believable and is_rarer:
            bait = face
    if bait != NO_FACE and not has_bid and ticket < TICKETS - 2:
        usual = turn.in_play * (1 + aces_help(rules, bait))
        return raise_to(rules, turn, bait, usual - sides // 2), bait
    # A rival who raises a face that this seat has bid may be counting on dice that are not there.
    is_baited = turn.quantity > 0 and own_claims[turn.face - 1] > 0
    return counters_bid(rules, hand, turn, -(sides // 2) if is_baited else sides // 3)
