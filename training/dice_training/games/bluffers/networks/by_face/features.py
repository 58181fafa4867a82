"""An observation of Bluffer's Dice, retold as features of each face and of the table.

Bids appear as odds and not as quantities, and seats by their part in the round. So a position
looks the same at a table of any size, and what is learnt at one carries over to the others.
"""

import math
from typing import NamedTuple

import numpy as np

from dice_envs.bluffers.game import BluffersDice
from dice_envs.bluffers.ladder import bid_id
from dice_envs.bluffers.observation import (
    exact_odds,
    odds,
    read_claim_gains,
    read_dice_count,
    read_hand,
    read_rules,
)
from dice_envs.bluffers.options import Options
from dice_envs.bluffers.rules import aces_help, lowest_raise, matches
from dice_envs.bluffers.state import ACE, FACES, MEMORY_RATES, NO_CLAIMS, ONE_FACE, USUAL, Rules
from dice_envs.game import Game
from dice_envs.jit import inlined_kernel, kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints, Records
from dice_envs.runtime.layout import write_tally

RAISES = 6  # the quantities of each face that the network chooses among
RECENT = 4  # bids that are shown one by one
HAND, RANKS, QUANTITIES, SHORTFALLS, RIVALS = 5, 6, 8, 4, 4  # the widths of tallies
OWN, NEXT, PREVIOUS, OTHERS, PARTS = range(5)  # a seat's part in the round

# Where each section starts, among a face's features and among the table's.
HELD, RANK, STANDING, OWN_ODDS, BLIND_ODDS, MARGIN, RECENT_FACES, CLAIMS, FACE_SIZE = np.cumsum(
    [0, HAND + 1, RANKS + 1, 2, RAISES, 2, 1, RECENT, 3 * PARTS]
).tolist()
DICE, CROWD, BID_ODDS, SHORTFALL, BID_QUANTITY, BID_RANK, RECENT_BIDS, TABLE_SIZE = np.cumsum(
    [0, 3 * HAND + 1, RIVALS + 2, 4, SHORTFALLS + 1, QUANTITIES, RANKS, 3 * RECENT + 1]
).tolist()
PRIVILEGED_SIZE = 10  # for each face
# Under `spot_on` or `palifico`, the table has these too.
EXACT_ODDS, CLAIM_GAINS, PALIFICO, HOUSE_TABLE_SIZE = np.cumsum([TABLE_SIZE, 4, 1, 2]).tolist()
# Under `memory` it has all of those, the rates of each part, and a flag for each rule that differs
# from the default. With the flags, one network can learn every rule.
RULE_FLAGS = (
    *(("aces", aces) for aces in ("wild_high", "wild_no_bid", "plain", "perudo")),
    *(("raise_rule", rule) for rule in ("monotone", "face_first")),
    *(("spot_on", claim) for claim in ("regain", "others_lose")),
    ("palifico", True),
    ("opener", "winner"),
)
MEMORY, RULES, FULL_TABLE_SIZE = np.cumsum(
    [HOUSE_TABLE_SIZE, PARTS * MEMORY_RATES, len(RULE_FLAGS)]
).tolist()


class Form(NamedTuple):
    """All of a network's shape that depends on the rules."""

    table_size: int = TABLE_SIZE
    endings: int = 1  # the moves that end a round: a claim if there is one, and then the call


class Scene(NamedTuple):
    """What an observation says, as whole numbers."""

    hand: Ints
    places: Ints  # of the seats that have dice, from the viewer's onward
    dice: Ints  # of those seats
    held: Ints  # by those seats, of one face; only the critic is told
    bids: Ints  # this round's, the latest first

    @classmethod
    def empty(cls, options: Options) -> "Scene":
        sizes = FACES, *[options.num_players] * 3, options.num_bids
        return cls(*(np.zeros(size, np.int64) for size in sizes))


class Counts(NamedTuple):
    seats: int  # that have dice
    in_play: int
    bids: int
    quantity: int  # of the standing bid, or 0
    face: int


def form_of(game: Game) -> Form:
    if not isinstance(game, BluffersDice):
        raise ValueError(f"a by_face network is for Bluffer's Dice only, not {game.title}")
    if game.options.memory:
        return Form(FULL_TABLE_SIZE, 2)
    claims, palifico = game.options.has_spot_on, game.options.palifico
    return Form(HOUSE_TABLE_SIZE if claims or palifico else TABLE_SIZE, 1 + claims)


def rule_flags(options: Options) -> Floats:
    return np.array([getattr(options, key) == value for key, value in RULE_FLAGS], np.float32)


@kernel
def write_features(
    observations: Floats,
    masks: Bools,
    features: Floats,
    moves: Bools,
    actions: Ints,
    settings: tuple[Records, Scene, Floats],
) -> None:
    """Each row's features, which of its moves are legal, and the action that each move is.

    The moves are `RAISES` bids on each face, then the endings.
    """
    all_rules, scene, flags = settings
    sides = all_rules[0].num_sides
    for row in range(len(observations)):
        features[row] = 0
        rules = read_rules(observations[row], all_rules[0])
        counts = _read(observations[row], rules, scene)
        faces, table = features[row], features[row, sides * FACE_SIZE :]
        _write_table(rules, scene, counts, table)
        _write_history(rules, scene, counts, faces, table)
        if len(table) > TABLE_SIZE:
            _write_house_rules(observations[row], rules, scene, counts, table)
        if rules.memory:
            _write_memory(observations[row], rules, scene, counts, table[MEMORY:])
        for flag in range(len(table) - RULES):
            table[RULES + flag] = flags[flag]
        for face in range(1, sides + 1):
            lowest = _lowest_move(rules, counts, face)
            _write_face(rules, scene, counts, face, lowest, faces[(face - 1) * FACE_SIZE :])
            for extra in range(RAISES):
                move, bid = (face - 1) * RAISES + extra, bid_id(rules, lowest + extra, face)
                exists = bid < rules.num_bids
                actions[row, move] = bid if exists else rules.call
                moves[row, move] = exists and masks[row, bid]
        for move in range(sides * RAISES, moves.shape[1]):
            action = rules.call + 1 + move - moves.shape[1]
            exists = action >= rules.num_bids  # a network may have a claim that these rules lack
            actions[row, move] = action if exists else rules.call
            moves[row, move] = exists and masks[row, action]


@kernel
def write_face_privileged(
    observations: Floats, privileged: Floats, all_rules: Records, scene: Scene, features: Floats
) -> None:
    """For the critic: which bids on each face hold, and how they look to the next player."""
    sides, held = all_rules[0].num_sides, scene.held
    for row in range(len(observations)):
        rules = read_rules(observations[row], all_rules[0])
        counts = _read(observations[row], rules, scene)
        for face in range(1, sides + 1):
            held[0] = matches(scene.hand, rules, face)
            for seat in range(1, counts.seats):
                share = privileged[row, (scene.places[seat] - 1) * sides + face - 1]
                held[seat] = share * rules.largest_hand + 0.5
            total, lowest = held[: counts.seats].sum(), _lowest_move(rules, counts, face)
            by_next, by_previous = held[1], held[counts.seats - 1]
            vector = features[row, (face - 1) * PRIVILEGED_SIZE :]
            write_tally(vector, 0, 4, total - lowest + 1)
            vector[4] = _squash((total - lowest) / 2)
            vector[5] = (face == counts.face) * (1 if total >= counts.quantity else -1)
            vector[6], vector[7] = by_next / HAND, by_previous / HAND
            for extra in range(2):
                unseen = counts.in_play - scene.dice[1]
                vector[8 + extra] = odds(rules, face, unseen, lowest + extra - by_next)


@kernel
def write_lowest_moves(all_rules: Records, by_bid: Ints, by_dice: Ints) -> None:
    """`_lowest_move` as two tables by face, of which the higher counts.

    `by_bid` has a row for no bid and then for each rung, and `by_dice` one for each number in play.
    """
    rules = all_rules[0]
    for face in range(1, rules.num_sides + 1):
        by_bid[0, face - 1] = lowest_raise(rules, 0, 0, face)
        for rung in range(rules.num_bids):
            bid = rules.bid_on_rung[rung]
            by_bid[rung + 1, face - 1] = lowest_raise(
                rules, rules.quantity_of[bid], rules.face_of[bid], face
            )
        for in_play in range(len(by_dice)):
            by_dice[in_play, face - 1] = _lowest_worth_bidding(rules, in_play, face)


@inlined_kernel
def _read(vector: Floats, rules: Rules, scene: Scene) -> Counts:
    read_hand(vector, rules, scene.hand)
    seats = in_play = bids = 0
    for place in range(rules.num_players):
        dice = read_dice_count(vector, rules, place)
        if dice > 0 or place == 0:
            scene.places[seats], scene.dice[seats] = place, dice
            seats, in_play = seats + 1, in_play + dice
    for bid in range(min(in_play * rules.num_sides, rules.num_bids) - 1, -1, -1):
        if vector[rules.at.bids + bid] != 0:
            age = bids  # a bid on aces may rank above one of a higher quantity
            while age > 0 and rules.rung_of[scene.bids[age - 1]] < rules.rung_of[bid]:
                scene.bids[age] = scene.bids[age - 1]
                age -= 1
            scene.bids[age], bids = bid, bids + 1
    quantity = face = 0
    if bids > 0:
        quantity, face = rules.quantity_of[scene.bids[0]], rules.face_of[scene.bids[0]]
    return Counts(seats, in_play, bids, quantity, face)


@inlined_kernel
def _lowest_move(rules: Rules, counts: Counts, face: int) -> int:
    lowest = lowest_raise(rules, counts.quantity, counts.face, face)
    return max(lowest, _lowest_worth_bidding(rules, counts.in_play, face))


@inlined_kernel
def _lowest_worth_bidding(rules: Rules, in_play: int, face: int) -> int:
    """At a large table, bids far below what the dice should hold only make the round longer."""
    return int(0.75 * in_play * _match_chance(rules, face) + 1e-6) - 1


@inlined_kernel
def _write_face(
    rules: Rules, scene: Scene, counts: Counts, face: int, lowest: int, vector: Floats
) -> None:
    held, unseen = matches(scene.hand, rules, face), counts.in_play - scene.dice[0]
    write_tally(vector, HELD, HAND, held)
    vector[HELD + HAND] = scene.hand[face] / HAND
    vector[RANK + _rank(rules, face)] = 1
    vector[RANK + RANKS] = aces_help(rules, face)
    vector[STANDING] = face == counts.face
    vector[STANDING + 1] = lowest <= counts.quantity
    for extra in range(RAISES):
        vector[OWN_ODDS + extra] = odds(rules, face, unseen, lowest + extra - held)
    for extra in range(2):
        vector[BLIND_ODDS + extra] = odds(rules, face, counts.in_play, lowest + extra)
    vector[MARGIN] = _boldness(rules, face, unseen, lowest - held)


@inlined_kernel
def _write_table(rules: Rules, scene: Scene, counts: Counts, vector: Floats) -> None:
    write_tally(vector, DICE, HAND, scene.dice[0])
    write_tally(vector, DICE + HAND, HAND, scene.dice[1])
    write_tally(vector, DICE + 2 * HAND, HAND, scene.dice[counts.seats - 1])
    vector[DICE + 3 * HAND] = scene.hand[ACE] / HAND
    write_tally(vector, CROWD, RIVALS, counts.seats - 2)
    vector[CROWD + RIVALS] = counts.in_play / 20
    vector[CROWD + RIVALS + 1] = 2 / max(counts.in_play, 1)
    if counts.bids == 0:
        return
    face, unseen = counts.face, counts.in_play - scene.dice[0]
    needed = counts.quantity - matches(scene.hand, rules, face)
    for credit in range(3):
        vector[BID_ODDS + credit] = odds(rules, face, unseen, needed - credit)
    vector[BID_ODDS + 3] = odds(rules, face, counts.in_play, counts.quantity)
    write_tally(vector, SHORTFALL, SHORTFALLS, needed)
    vector[SHORTFALL + SHORTFALLS] = _boldness(rules, face, unseen, needed)
    write_tally(vector, BID_QUANTITY, QUANTITIES, counts.quantity)
    vector[BID_RANK + _rank(rules, face)] = 1


@kernel
def _write_house_rules(
    observation: Floats, rules: Rules, scene: Scene, counts: Counts, table: Floats
) -> None:
    table[PALIFICO] = rules.variant != USUAL
    table[PALIFICO + 1] = rules.variant == ONE_FACE
    if rules.spot_on == NO_CLAIMS or counts.bids == 0:
        return
    face, unseen = counts.face, counts.in_play - scene.dice[0]
    needed = counts.quantity - matches(scene.hand, rules, face)
    for credit in range(3):
        table[EXACT_ODDS + credit] = exact_odds(rules, face, unseen, needed - credit)
    table[EXACT_ODDS + 3] = exact_odds(rules, face, counts.in_play, counts.quantity)
    table[CLAIM_GAINS] = read_claim_gains(observation, rules)


@kernel
def _write_memory(
    observation: Floats, rules: Rules, scene: Scene, counts: Counts, vector: Floats
) -> None:
    """The viewer's own rates, the next seat's, the previous seat's, and the mean of all rivals'."""
    share = np.float32(1 / max(counts.seats - 1, 1))
    for seat in range(counts.seats):
        rates = observation[rules.at.memory + scene.places[seat] * MEMORY_RATES :]
        for rate in range(MEMORY_RATES):
            if seat <= NEXT:
                vector[seat * MEMORY_RATES + rate] = rates[rate]
            if seat == counts.seats - 1:
                vector[PREVIOUS * MEMORY_RATES + rate] = rates[rate]
            if seat != OWN:
                vector[OTHERS * MEMORY_RATES + rate] += share * rates[rate]


@inlined_kernel
def _write_history(
    rules: Rules, scene: Scene, counts: Counts, faces: Floats, table: Floats
) -> None:
    table[RECENT_BIDS + 3 * RECENT] = _squash(counts.bids / 6)
    for age in range(counts.bids):
        bid = scene.bids[age]
        face, seat = rules.face_of[bid], counts.seats - 1 - age % counts.seats
        boldness = 0.5 + 0.5 * _boldness(rules, face, counts.in_play, rules.quantity_of[bid])
        its_face = faces[(face - 1) * FACE_SIZE :]
        if age < RECENT:
            before = rules.rung_of[scene.bids[age + 1]] if age + 1 < counts.bids else -1
            its_face[RECENT_FACES + age] = table[RECENT_BIDS + 3 * age] = 1
            table[RECENT_BIDS + 3 * age + 1] = boldness
            table[RECENT_BIDS + 3 * age + 2] = _squash((rules.rung_of[bid] - before) / RANKS)
        part = seat if seat <= NEXT else PREVIOUS if seat == counts.seats - 1 else OTHERS
        # A bid says more about the table, the more dice its maker sees.
        weight = 1.0 if part == OWN else 0.5 + 0.5 * scene.dice[seat] / HAND
        claims = its_face[CLAIMS + 3 * part :]
        claims[0] += weight * (age < counts.seats)
        claims[1] += weight * 0.5
        claims[2] += weight * boldness


@inlined_kernel
def _rank(rules: Rules, face: int) -> int:
    return int(rules.face_rank[face] * RANKS // rules.num_sides)


@inlined_kernel
def _match_chance(rules: Rules, face: int) -> float:
    return (1 + aces_help(rules, face)) / rules.num_sides


@inlined_kernel
def _boldness(rules: Rules, face: int, dice: int, needed: int) -> float:
    """How far `needed` is above what that many dice should hold, from -1 to 1."""
    chance = _match_chance(rules, face)
    return _squash((needed - 0.5 - dice * chance) / math.sqrt(dice * chance * (1 - chance) + 0.25))


@inlined_kernel
def _squash(value: float) -> float:
    return value / math.sqrt(1 + value * value)
