"""The Bluffer's Dice bot that reads the others' dice from their bids."""

import math
from typing import Any, NamedTuple

import numpy as np

from dice_envs.agents import CompiledBot
from dice_envs.bluffers.bots.probabilistic import claim_worth
from dice_envs.bluffers.ladder import bid_id
from dice_envs.bluffers.observation import (
    odds,
    read_dice_count,
    read_hand,
    read_rules,
    read_standing_bid,
)
from dice_envs.bluffers.rules import lowest_raise, matches
from dice_envs.bluffers.state import FACES, NO_CLAIMS, Rules
from dice_envs.jit import allocating_kernel, kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints, Records

RAISES_TRIED = 3  # quantities of each face, from the cheapest up


class Model(NamedTuple):
    """How the bot expects others to play. The values suit networks as well as the simpler bots."""

    face_pull: float = 0.6  # log-odds of bidding a face, for each die of it that is held
    face_push: float = 0.1  # the same against, when another face is bid
    bluff_floor: float = 0.2  # how readily a hopeless bid is made, next to a certain one
    call_below: float = 0.3  # a bid that looks less likely than this tends to be called
    call_blur: float = 0.12
    trust: float = 0.5  # how many extra matching dice a bidder is credited with
    survival: float = 0.45  # the chance to win a two-player round after a bid that is not called
    safe_return: float = 0.2  # how much that rises if a higher bid would hold too
    crowd: float = 1.0  # how much more players shield a bidder
    temperature: float = 0.02


class BayesianBot(CompiledBot):
    """Updates a belief about each rival's hand, then takes the move least likely to cost a die."""

    name = "bayesian"
    reads_extra_sections = False
    model = Model()

    def _policy_kernel(self, rows: int) -> tuple[Any, ...]:
        return _play_by_belief, self.game.rules, self.model


@allocating_kernel
def _play_by_belief(
    observations: Floats, masks: Bools, weights: Floats, all_rules: Records, model: Model
) -> None:
    rules = all_rules[0]
    hand, counts = np.zeros(FACES, np.int64), np.zeros(rules.num_players, np.int64)
    beliefs = np.zeros((rules.num_players, FACES, rules.largest_hand + 1))
    others = np.zeros(rules.max_quantity + 2)
    safety = np.zeros(masks.shape[1])
    for row in range(len(observations)):
        vector = observations[row]
        rules = read_rules(vector, all_rules[0])
        read_hand(vector, rules, hand)
        for place in range(rules.num_players):
            counts[place] = read_dice_count(vector, rules, place)
        _infer(vector, rules, model, counts, beliefs)
        safety[:] = -1
        _rate_moves(vector, rules, model, hand, counts, beliefs, others, safety)
        _soften(safety, masks[row], model.temperature, weights[row])


@kernel
def _infer(vector: Floats, rules: Rules, model: Model, counts: Ints, beliefs: Floats) -> None:
    """`beliefs[place, face, k]` becomes the chance that k of that rival's dice match the face."""
    in_play = counts.sum()
    for place in range(1, rules.num_players):
        dice, claims = counts[place], rules.at.claims + place * rules.num_sides - 1
        has_bid = vector[claims + 1 : claims + 1 + rules.num_sides].sum() > 0
        for face in range(1, rules.num_sides + 1):
            claim = int(vector[claims + face] * in_play + 0.5)
            tilt = math.exp(model.face_pull if claim else -model.face_push * has_bid)
            belief, preference, total = beliefs[place, face], 1.0, 1e-300
            for held in range(dice + 1):
                prior = odds(rules, face, dice, held) - odds(rules, face, dice, held + 1)
                daring = model.bluff_floor + odds(rules, face, in_play - dice, claim - held)
                belief[held] = prior * preference * daring
                total += belief[held]
                preference *= tilt
            for held in range(dice + 1):
                belief[held] /= total


@kernel
def _rate_moves(
    vector: Floats,
    rules: Rules,
    model: Model,
    hand: Ints,
    counts: Ints,
    beliefs: Floats,
    others: Floats,
    safety: Floats,
) -> None:
    """Write the chance of not losing this round, for the call, a claim and the cheaper raises."""
    bid_quantity, bid_face = read_standing_bid(vector, rules)
    in_play, rivals, judge = counts.sum(), 0, 1
    for place in range(rules.num_players - 1, 0, -1):
        if counts[place] > 0:
            rivals, judge = rivals + 1, place
    exposure = 1 / (1 + model.crowd * max(0, rivals - 1))
    for face in range(1, rules.num_sides + 1):
        _pool_others(beliefs[:, face], counts, judge, others)
        own, belief = matches(hand, rules, face), beliefs[judge, face, : counts[judge] + 1]
        if face == bid_face:
            safety[rules.call] = 1
            for held in range(len(belief)):
                safety[rules.call] -= belief[held] * _tail(others, bid_quantity - own - held)
            if rules.spot_on != NO_CLAIMS:
                exact = _exact_chance(belief, others, bid_quantity - own)
                safety[rules.num_bids] = exact * claim_worth(vector, rules, rivals)
        lowest = lowest_raise(rules, bid_quantity, bid_face, face)
        # A low bid is no threat, so the search starts near what the table is expected to hold.
        start = max(lowest, (own + 2 * (in_play - counts[0]) // rules.num_sides) // 2)
        for quantity in range(start, min(in_play, start + RAISES_TRIED - 1 + rivals // 2) + 1):
            chance = 0.0
            for held in range(len(belief)):
                needed = quantity - own - held
                called = _call_chance(rules, model, face, in_play - counts[judge], quantity - held)
                won_later = model.survival + model.safe_return * _tail(others, needed + 1)
                if_not_called = 1 - exposure * (1 - won_later)
                chance += belief[held] * (
                    called * _tail(others, needed) + (1 - called) * if_not_called
                )
            safety[bid_id(rules, quantity, face)] = chance


@kernel
def _exact_chance(belief: Floats, others: Floats, needed: int) -> float:
    chance = 0.0
    for held in range(len(belief)):
        chance += belief[held] * (_tail(others, needed - held) - _tail(others, needed - held + 1))
    return chance


@kernel
def _call_chance(rules: Rules, model: Model, face: int, unseen: int, needed: int) -> float:
    """Of a call by a player who needs that many of the dice it cannot see to match."""
    if needed <= 0 or needed > unseen:
        return 1.0 if needed > 0 else 0.0
    plain, generous = odds(rules, face, unseen, needed), odds(rules, face, unseen, needed - 1)
    looks = plain + model.trust * (generous - plain)
    return 1 / (1 + math.exp((looks - model.call_below) / model.call_blur))


@kernel
def _pool_others(beliefs: Floats, counts: Ints, judge: int, tails: Floats) -> None:
    """`tails[k]` becomes the chance of at least k matches among all rivals but the next."""
    tails[:] = 0
    tails[0], dice = 1, 0
    for place in range(1, len(counts)):
        if place != judge:
            dice = min(dice + counts[place], len(tails) - 2)
            for needed in range(dice, 0, -1):
                chance = 0.0
                for held in range(counts[place] + 1):
                    chance += beliefs[place, held] * tails[max(0, needed - held)]
                tails[needed] = chance


@kernel
def _tail(tails: Floats, needed: int) -> float:
    return float(tails[max(0, min(needed, len(tails) - 1))])


@kernel
def _soften(safety: Floats, mask: Bools, temperature: float, weights: Floats) -> None:
    """Mix among moves that are nearly as safe as the best, so that a bid gives less away."""
    best, total = -1.0, 0.0
    for action in range(len(mask)):
        best = max(best, safety[action] if mask[action] else -1.0)
    for action in range(len(mask)):
        if mask[action] and safety[action] > best - 6 * temperature:
            weights[action] = math.exp((safety[action] - best) / temperature)
            total += weights[action]
    for action in range(len(mask)):
        weights[action] /= max(total, 1e-30)
