"""What a seat sees of Bluffer's Dice, as a vector. Seats are listed from the viewer's onward."""

import numpy as np
from numba.extending import register_jitable

from dice_envs.bluffers.house_rules import can_regain, is_palifico, rules_for, rules_in_force
from dice_envs.bluffers.ladder import NO_BID, bid_before, latest_bid
from dice_envs.bluffers.options import Options
from dice_envs.bluffers.rules import (
    aces_help,
    count_matching,
    lowest_raise,
    matches,
    previous_with_dice,
)
from dice_envs.bluffers.state import MEMORY_RATES, NO_CLAIMS, REGAIN, Rules, State
from dice_envs.jit import inlined_kernel, kernel
from dice_envs.runtime.arrays import Floats, Ints
from dice_envs.runtime.core import seat_after
from dice_envs.runtime.layout import NO_TWIN, Roles, Symmetry, lay_out, write_tally

OWN_BID, OTHERS_BID = -1, 1
RAISES_SHOWN = 2
ByFace = list[tuple[slice, int]]  # a section that runs through the faces, and its entries for each


def observation_sections(options: Options) -> dict[str, int]:
    players, sides = options.num_players, options.num_sides
    largest_hand, max_quantity = max(options.starting_dice), sum(options.starting_dice)
    sections = {
        "hand": sides,
        "matches": sides * largest_hand,
        "dice_counts": players * largest_hand,
        "dice_in_play": max_quantity,
        "bids": max_quantity * sides,
        "bidder": players,
        "bid_quantity": max_quantity,
        "bid_face": sides,
        "bid_odds": 4,
        "raise_odds": sides * RAISES_SHOWN,
        "claims": players * sides,
        "latest_faces": players * sides,
        "exact_odds": 2 * options.has_spot_on,
        "can_regain": int(options.spot_on == "regain"),
        "palifico": int(options.palifico),
        # Where no die comes back, the dice counts say who has had theirs.
        "had_palifico": players * (options.palifico and options.spot_on == "regain"),
        "memory": players * MEMORY_RATES * options.memory,
        "history": options.history * move_width(players, sides),
        "past_hands": options.past_rounds * players * sides,
    }
    return {name: size for name, size in sections.items() if size}


@register_jitable(inline="always")
def move_width(players: int, sides: int) -> int:
    """A move of the history has its maker's place, its face, its quantity and how it ends."""
    return players + sides + 2


def privileged_size(options: Options) -> int:
    return (options.num_players - 1 + RAISES_SHOWN) * options.num_sides + 2


@inlined_kernel
def odds(rules: Rules, face: int, unseen: int, needed: int) -> float:
    """The chance that at least `needed` of the unseen dice count as `face`."""
    return float(
        rules.at_least[int(aces_help(rules, face)), unseen, max(0, min(needed, unseen + 1))]
    )


@inlined_kernel
def exact_odds(rules: Rules, face: int, unseen: int, needed: int) -> float:
    """The chance that just `needed` of them do."""
    return odds(rules, face, unseen, needed) - odds(rules, face, unseen, needed + 1)


@inlined_kernel
def write_observation(game: State, rules: Rules, seat: int, vector: Floats) -> None:
    if rules.palifico:
        write_palifico(game, rules, seat, vector)
        rules = rules_in_force(game, rules, seat)
    if rules.num_sides == 6 and rules.largest_hand == 5:
        write_dice(game, rules, seat, 6, 5, vector)  # with the usual sizes known, the loops unroll
    else:
        write_dice(game, rules, seat, rules.num_sides, rules.largest_hand, vector)
    if game.bid_quantity > 0:
        write_standing_bid(game, rules, seat, vector)
        write_bids(game, rules, seat, vector)


@inlined_kernel
def write_dice(
    game: State, rules: Rules, seat: int, sides: int, width: int, vector: Floats
) -> None:
    at, hand = rules.at, game.hands[seat]
    unseen, one_die = game.dice_in_play - game.dice_counts[seat], 1 / width
    counts, tallies, raise_odds = vector[at.hand :], vector[at.matches :], vector[at.raise_odds :]
    bid_quantity, bid_face = game.bid_quantity, game.bid_face
    for face in range(1, sides + 1):
        held = matches(hand, rules, face)
        counts[face - 1] = hand[face] * one_die
        write_tally(tallies, (face - 1) * width, width, held)
        needed = lowest_raise(rules, bid_quantity, bid_face, face) - held
        for extra in range(RAISES_SHOWN):
            raise_odds[(face - 1) * RAISES_SHOWN + extra] = odds(
                rules, face, unseen, needed + extra
            )
    for place in range(rules.num_players):
        count = game.dice_counts[seat_after(seat, place, rules.num_players)]
        write_tally(vector[at.dice_counts + place * width :], 0, width, count)
    vector[at.dice_in_play + game.dice_in_play - 1] = 1


@inlined_kernel
def write_standing_bid(game: State, rules: Rules, seat: int, vector: Floats) -> None:
    at, face = rules.at, game.bid_face
    unseen = game.dice_in_play - game.dice_counts[seat]
    needed = game.bid_quantity - matches(game.hands[seat], rules, face)
    vector[at.bidder + place_of(game.bidder, seat, rules)] = 1
    vector[at.bid_quantity + game.bid_quantity - 1] = 1
    vector[at.bid_face + face - 1] = 1
    vector[at.bid_odds] = odds(rules, face, unseen, needed)
    vector[at.bid_odds + 1] = odds(rules, face, unseen, needed - 1)
    vector[at.bid_odds + 2] = odds(rules, face, unseen, needed - 2)
    vector[at.bid_odds + 3] = odds(rules, face, game.dice_in_play, game.bid_quantity)
    if rules.spot_on != NO_CLAIMS:
        vector[at.exact_odds] = exact_odds(rules, face, unseen, needed)
        vector[at.exact_odds + 1] = exact_odds(rules, face, game.dice_in_play, game.bid_quantity)
        if can_regain(game, rules, seat):
            vector[at.can_regain] = 1


@kernel
def write_palifico(game: State, rules: Rules, seat: int, vector: Floats) -> None:
    vector[rules.at.palifico] = is_palifico(game, rules)
    for place in range(rules.num_players if rules.at.had_palifico else 0):
        other = seat_after(seat, place, rules.num_players)
        vector[rules.at.had_palifico + place] = game.had_palifico[other]


@inlined_kernel
def write_bids(game: State, rules: Rules, seat: int, vector: Floats) -> None:
    """Walk back through the round, from the latest bid to the opening one."""
    at, one_die = rules.at, 1 / game.dice_in_play
    bid, bidder, first_lap = latest_bid(game, rules), game.bidder, True
    while bid != NO_BID:
        vector[at.bids + bid] = OWN_BID if bidder == seat else OTHERS_BID
        cell = place_of(bidder, seat, rules) * rules.num_sides + rules.face_of[bid] - 1
        vector[at.claims + cell] = max(vector[at.claims + cell], rules.quantity_of[bid] * one_die)
        if first_lap:
            vector[at.latest_faces + cell] = 1
        bid, bidder = bid_before(game, rules, bid), previous_with_dice(game, rules, bidder)
        first_lap &= bidder != game.bidder


@inlined_kernel
def place_of(other: int, seat: int, rules: Rules) -> int:
    """How many places after `seat` the other sits."""
    return seat_after(other, rules.num_players - seat, rules.num_players)


@inlined_kernel
def write_privileged(game: State, rules: Rules, seat: int, vector: Floats) -> None:
    """The others' hands, then whether the cheapest raises hold, and how the standing bid does."""
    rules, cell = rules_in_force(game, rules, seat), 0
    for place in range(1, rules.num_players):
        hand = game.hands[seat_after(seat, place, rules.num_players)]
        for face in range(1, rules.num_sides + 1):
            vector[cell] = matches(hand, rules, face) / rules.largest_hand
            cell += 1
    for face in range(1, rules.num_sides + 1):
        count = count_matching(game, rules, face)
        lowest = lowest_raise(rules, game.bid_quantity, game.bid_face, face)
        for extra in range(RAISES_SHOWN):
            vector[cell] = count >= lowest + extra
            cell += 1
        if face == game.bid_face:
            vector[-2] = 1 if count >= game.bid_quantity else -1
            vector[-1] = max(-1, min(1, (count - game.bid_quantity) / 4))


@inlined_kernel
def read_hand(vector: Floats, rules: Rules, hand: Ints) -> None:
    for face in range(1, rules.num_sides + 1):
        count = int(vector[rules.at.hand + face - 1] * rules.largest_hand + 0.5)
        hand[face] = max(0, min(count, rules.largest_hand))


@inlined_kernel
def read_dice_count(vector: Floats, rules: Rules, place: int) -> int:
    count = 0
    for die in range(rules.largest_hand):
        count += vector[rules.at.dice_counts + place * rules.largest_hand + die] > 0
    return count


@inlined_kernel
def read_rules(vector: Floats, rules: Rules) -> Rules:
    """The `rules_in_force` for the seat whose observation this is."""
    if not rules.palifico:
        return rules
    return rules_for(rules, vector[rules.at.palifico] > 0, read_dice_count(vector, rules, 0))


@inlined_kernel
def read_claim_gains(vector: Floats, rules: Rules) -> bool:
    """Whether a right claim would move any dice."""
    if rules.spot_on == REGAIN:
        return bool(vector[rules.at.can_regain] > 0)
    return rules.spot_on != NO_CLAIMS


@inlined_kernel
def read_standing_bid(vector: Floats, rules: Rules) -> tuple[int, int]:
    """The quantity and face to beat, or zeros."""
    bid_quantity = bid_face = 0
    for quantity in range(1, rules.max_quantity + 1):
        bid_quantity = max(
            bid_quantity, quantity * (vector[rules.at.bid_quantity + quantity - 1] > 0)
        )
    for face in range(1, rules.num_sides + 1):
        bid_face = max(bid_face, face * (vector[rules.at.bid_face + face - 1] > 0))
    return bid_quantity, bid_face


def face_symmetry(options: Options) -> Symmetry:
    """The faces other than the ace play alike, but for their order."""
    layout, sides = lay_out(observation_sections(options)), options.num_sides
    widths = dict.fromkeys(("hand", "bids", "bid_face", "claims", "latest_faces"), 1)
    widths |= {"matches": max(options.starting_dice), "raise_odds": RAISES_SHOWN}
    seen = [(layout[name], width) for name, width in widths.items()]
    hands, privileged = (options.num_players - 1) * sides, privileged_size(options)
    hidden = [(slice(0, hands), 1), (slice(hands, hands + RAISES_SHOWN * sides), RAISES_SHOWN)]
    bids = options.num_bids
    return Symmetry(
        observation=_roles(max(section.stop for section in layout.values()), seen, sides),
        privileged=_roles(privileged, hidden, sides),
        actions=_roles(bids + options.has_spot_on + 1, [(slice(0, bids), 1)], sides),
    )


def _roles(size: int, sections: ByFace, sides: int) -> Roles:
    """An entry's role is named after the place of its twin for twos."""
    twins, steps = np.full(size, NO_TWIN), np.zeros(size, np.int64)
    for section, width in sections:
        twins[section] = np.arange(section.stop - section.start) // width % sides - 1
        steps[section] = width
    return Roles(np.arange(size) - np.maximum(twins, 0) * steps, twins)
