"""The two Bluffer's Dice bots that go by the odds alone."""

from typing import Any

import numpy as np

from dice_envs.agents import CompiledBot
from dice_envs.bluffers.ladder import bid_id
from dice_envs.bluffers.observation import (
    exact_odds,
    odds,
    read_claim_gains,
    read_dice_count,
    read_hand,
    read_rules,
    read_standing_bid,
)
from dice_envs.bluffers.rules import lowest_raise, matches
from dice_envs.bluffers.state import FACES, NO_CLAIMS, Rules
from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints, Records

TIE = 1e-12  # chances that differ by less are equal but for rounding
BLUFF_RATE = 0.25
BELIEVABLE = 0.4  # how likely a bluff must look to someone who sees no dice


class ProbabilisticBot(CompiledBot):
    """Takes the action likeliest to be right, given its own dice."""

    name = "probabilistic"
    reads_extra_sections = False
    bluff_rate = 0.0

    def _policy_kernel(self, rows: int) -> tuple[Any, ...]:
        return _play_by_odds, self.game.rules, self.bluff_rate, np.zeros(FACES, np.int64)


class BlufferBot(ProbabilisticBot):
    """Plays like `probabilistic`, but turns a quarter of its raises into believable bluffs."""

    name = "bluffer"
    bluff_rate = BLUFF_RATE


@kernel
def _play_by_odds(
    observations: Floats,
    masks: Bools,
    weights: Floats,
    all_rules: Records,
    bluff_rate: float,
    hand: Ints,
) -> None:
    for row in range(len(observations)):
        vector = observations[row]
        rules = read_rules(vector, all_rules[0])
        read_hand(vector, rules, hand)
        bid = read_standing_bid(vector, rules)
        unseen = rivals = 0
        for place in range(1, rules.num_players):
            dice = read_dice_count(vector, rules, place)
            unseen, rivals = unseen + dice, rivals + (dice > 0)
        worth = claim_worth(vector, rules, rivals) if rules.spot_on != NO_CLAIMS else 0.0
        action = likeliest_move(rules, masks[row], hand, unseen, bid, worth)
        weights[row, action] = masks[row, action]
        if bluff_rate > 0 and action < rules.num_bids:
            in_play = unseen + read_dice_count(vector, rules, 0)
            _mix_in_bluffs(rules, masks[row], in_play, bid, action, bluff_rate, weights[row])


@kernel
def likeliest_move(
    rules: Rules, mask: Bools, hand: Ints, unseen: int, bid: tuple[int, int], worth: float
) -> int:
    """A claim's chance counts for its `worth`."""
    bid_quantity, bid_face = bid
    best, best_chance = rules.call, -1.0
    if bid_quantity > 0:
        needed = bid_quantity - matches(hand, rules, bid_face)
        best_chance = 1 - odds(rules, bid_face, unseen, needed)
        if worth > 0 and mask[rules.num_bids]:
            chance = worth * exact_odds(rules, bid_face, unseen, needed)
            if chance > best_chance - TIE:
                best, best_chance = rules.num_bids, chance
    # More of a face is never likelier, so only the cheapest raise on each can be the best.
    for face in range(1, rules.num_sides + 1):
        quantity = lowest_raise(rules, bid_quantity, bid_face, face)
        action = bid_id(rules, quantity, face)
        if action < rules.num_bids and mask[action]:
            chance = odds(rules, face, unseen, quantity - matches(hand, rules, face))
            if chance > best_chance + TIE or (chance > best_chance - TIE and action < best):
                best, best_chance = action, chance
    return best


@kernel
def _believable_raise(
    rules: Rules, mask: Bools, in_play: int, bid: tuple[int, int], face: int
) -> int:
    """The cheapest raise on `face`, or -1 if it is illegal or looks unlikely."""
    quantity = lowest_raise(rules, bid[0], bid[1], face)
    action = bid_id(rules, quantity, face)
    legal = action < rules.num_bids and mask[action]
    return action if legal and odds(rules, face, in_play, quantity) >= BELIEVABLE else -1


@kernel
def _mix_in_bluffs(
    rules: Rules,
    mask: Bools,
    in_play: int,
    bid: tuple[int, int],
    honest: int,
    bluff_rate: float,
    weights: Floats,
) -> None:
    bluffs = 0
    for face in range(1, rules.num_sides + 1):
        action = _believable_raise(rules, mask, in_play, bid, face)
        bluffs += action >= 0 and action != honest
    for face in range(1, rules.num_sides + 1):
        action = _believable_raise(rules, mask, in_play, bid, face)
        if action >= 0 and action != honest:
            weights[action] = bluff_rate / bluffs
            weights[honest] = 1 - bluff_rate


@kernel
def claim_worth(vector: Floats, rules: Rules, rivals: int) -> float:
    """Of a right claim, where losing a die is worth 0, and one rival's losing a die is worth 1.

    By the dense reward those are -1 and 1 / rivals, and the claim is 1, or 0 if it changes nothing.
    """
    gains = rules.single_round or read_claim_gains(vector, rules)
    return (1 + gains) * rivals / (rivals + 1)
