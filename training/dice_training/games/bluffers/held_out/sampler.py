"""An opponent that searches its information set, by playing the round out in sampled deals."""

import numpy as np

from dice_envs.agents import Bot
from dice_envs.bluffers.ladder import bid_id
from dice_envs.bluffers.observation import (
    read_claim_gains,
    read_dice_count,
    read_hand,
    read_rules,
)
from dice_envs.bluffers.rules import lowest_raise, matches
from dice_envs.bluffers.state import FACES, Rules
from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints, Records
from dice_envs.runtime.rng import roll
from dice_training.games.bluffers.held_out.counting import (
    NO_FACE,
    Turn,
    count_of,
    counters_bid,
    raise_to,
    read_turn,
)
from dice_training.games.held_out import seed_from

DEALS = 24
CLAIM = -1  # in place of a face


class Sampler(Bot):
    """Deals the unseen dice 24 times, and takes the move that loses a die least often in those.

    Everyone plays the rest of the round as `counter` does.
    """

    name = "sampler"
    reads_extra_sections = False

    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        players = self.game.num_players
        hands = np.zeros((DEALS, players + 1, FACES), np.int64)  # each deal has a spare hand
        counts, stream = np.zeros(players, np.int64), np.zeros(1, [("rng", np.uint64)])
        _play(observations, masks, self.game.rules, stream, counts, hands, weights)


@kernel
def _play(
    observations: Floats,
    masks: Bools,
    all_rules: Records,
    stream: Records,
    counts: Ints,
    hands: Ints,
    weights: Floats,
) -> None:
    for row in range(len(observations)):
        vector = observations[row]
        rules = read_rules(vector, all_rules[0])
        turn = read_turn(vector, rules)
        for place in range(len(counts)):
            counts[place] = read_dice_count(vector, rules, place)
        stream[0].rng = seed_from(vector[: rules.at.bid_odds])
        for deal in hands:
            _deal(vector, rules, stream, counts, deal)
        best, most = rules.call, -1
        for face in range(CLAIM, rules.num_sides + 1):
            action, quantity = rules.call if face == NO_FACE else rules.num_bids, 0
            if face > NO_FACE:
                if lowest_raise(rules, turn.quantity, turn.face, face) > turn.in_play:
                    continue
                count = count_of(rules, hands[0, 0], turn, face) - rules.num_sides
                quantity = raise_to(rules, turn, face, count)
                action = bid_id(rules, quantity, face)
            elif face == CLAIM and not read_claim_gains(vector, rules):
                continue
            if masks[row, action]:
                safe = 0
                for deal in hands:
                    safe += _keeps_its_die(rules, counts, deal, turn, quantity, face)
                if safe > most or (safe == most and _is_fuller(rules, hands[0, 0], action, best)):
                    best, most = action, safe
        weights[row, best] = masks[row, best]


@kernel
def _is_fuller(rules: Rules, hand: Ints, action: int, best: int) -> bool:
    """Of two bids that did equally well, it takes the one on the face that it holds more of."""
    if action >= rules.num_bids or best >= rules.num_bids:
        return False
    return matches(hand, rules, rules.face_of[action]) > matches(hand, rules, rules.face_of[best])


@kernel
def _deal(vector: Floats, rules: Rules, stream: Records, counts: Ints, hands: Ints) -> None:
    """A rival who has bid gets the better of two rolls for the face that it bid last."""
    sides, spare = rules.num_sides, hands[len(counts)]
    read_hand(vector, rules, hands[0])
    for place in range(1, len(counts)):
        hand = hands[place]
        roll(stream[0], counts[place], hand[1 : sides + 1])
        for face in range(1, sides + 1):
            if vector[rules.at.latest_faces + place * sides + face - 1] > 0:
                roll(stream[0], counts[place], spare[1 : sides + 1])
                if matches(spare, rules, face) > matches(hand, rules, face):
                    for side in range(1, sides + 1):
                        hand[side] = spare[side]


@kernel
def _keeps_its_die(
    rules: Rules, counts: Ints, hands: Ints, turn: Turn, quantity: int, face: int
) -> bool:
    """Whether place 0 comes through the round, after this bid, call or claim of its own."""
    mover, bidder = 0, -1
    while face > NO_FACE:
        bidder, mover = mover, (mover + 1) % len(counts)
        while counts[mover] == 0:
            mover = (mover + 1) % len(counts)
        turn = Turn(turn.in_play, turn.in_play - counts[mover], quantity, face)
        quantity, face = counters_bid(rules, hands[mover], turn, 0)
    shown = 0
    for place in range(len(counts)):
        shown += matches(hands[place], rules, turn.face)
    if face == CLAIM:
        return shown == turn.quantity
    return (mover if shown >= turn.quantity else bidder) != 0
