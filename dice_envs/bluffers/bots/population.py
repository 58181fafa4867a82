"""Generated opponents for Bluffer's Dice. Each plays by the odds, with traits of its own."""

import math
from typing import Any, NamedTuple

import numpy as np

from dice_envs.agents import checked_batch
from dice_envs.bluffers.bots.probabilistic import claim_worth
from dice_envs.bluffers.ladder import bid_id
from dice_envs.bluffers.observation import (
    exact_odds,
    odds,
    read_dice_count,
    read_hand,
    read_rules,
    read_standing_bid,
)
from dice_envs.bluffers.rules import aces_help, lowest_raise, matches
from dice_envs.bluffers.state import FACES, NO_CLAIMS, Rules
from dice_envs.jit import inlined_kernel, kernel
from dice_envs.population import Members, Population
from dice_envs.runtime.arrays import Bools, Floats, Ints, Records
from dice_envs.runtime.rng import STREAM, uniform

BLUFF_TEMPERATURE = 0.1
NEVER = 2.0  # as a probability that a bid must reach


class Traits(NamedTuple):
    floor: float  # it bids no less than this share of a face's expected count
    trust: float  # the extra matching dice that it credits to each rival who bid a face
    call_below: float  # it calls a bid that looks less likely; at 0, one that beats its best raise
    suspicion: float  # is added to the appeal of a call
    claim_rate: float  # scales the appeal of a spot-on claim
    bluff_rate: float  # the share of its raises that are chosen without looking at its dice
    jump_odds: float  # it raises to the highest quantity that is still this likely
    temperature: float


class Raises(NamedTuple):
    """By face, the raise that a member considers."""

    actions: Ints  # or -1 if the face has no legal raise
    own_odds: Floats
    blind_odds: Floats


class BluffersPopulation(Population):
    """None of the named bots is a member, so those remain a test of what was learnt from these."""

    name = "population"

    def __init__(self, game: Any) -> None:
        self.game = game

    def probabilities_of(
        self, members: Members, observations: Floats, action_masks: Bools
    ) -> Floats:
        observations, masks = checked_batch(self, observations, action_masks)
        if np.shape(members) != (len(masks),):
            raise ValueError(f"expected a member for each of {len(masks)} rows")
        probabilities = np.zeros(masks.shape, np.float32)
        policy, *arguments = self._policy_kernel(np.array(members, np.uint64))
        policy(observations, masks, probabilities, *arguments)
        return probabilities

    def _policy_kernel(self, members: Members) -> tuple[Any, ...]:
        """As for a `CompiledBot`. The kernel writes over `members`."""
        raises = Raises(np.zeros(FACES, np.int64), *np.zeros((2, FACES)))
        return _play, members.view(STREAM), self.game.rules, np.zeros(FACES, np.int64), raises


@inlined_kernel
def _draw_traits(stream: Any) -> Traits:
    """A member's number seeds these draws."""
    return Traits(
        floor=_sometimes(stream, 0.6, 0.3, 1.1, 0.0),
        trust=_sometimes(stream, 0.65, 0.0, 1.2, 0.0),
        call_below=_sometimes(stream, 0.4, 0.2, 0.5, 0.0),
        suspicion=0.12 * (uniform(stream) - uniform(stream)),
        claim_rate=_sometimes(stream, 0.8, 0.6, 1.3, 0.0),
        bluff_rate=_sometimes(stream, 0.7, 0.0, 0.45, 0.0),
        jump_odds=_sometimes(stream, 0.4, 0.5, 0.9, NEVER),
        temperature=0.005 * math.exp(3 * uniform(stream)),
    )


@inlined_kernel
def _sometimes(stream: Any, share: float, low: float, high: float, otherwise: float) -> float:
    """For that `share` of the members, uniform from `low` to `high`."""
    draw = uniform(stream)
    return low + (high - low) * draw / share if draw < share else otherwise


@kernel
def _play(
    observations: Floats,
    masks: Bools,
    probabilities: Floats,
    streams: Records,
    all_rules: Records,
    hand: Ints,
    raises: Raises,
) -> None:
    for row in range(len(masks)):
        vector, traits = observations[row], _draw_traits(streams[row])
        rules = read_rules(vector, all_rules[0])
        read_hand(vector, rules, hand)
        bid, unseen, rivals = read_standing_bid(vector, rules), 0, 0
        for place in range(1, rules.num_players):
            dice = read_dice_count(vector, rules, place)
            unseen, rivals = unseen + dice, rivals + (dice > 0)
        in_play = unseen + read_dice_count(vector, rules, 0)

        best = holds = -1.0
        for face in range(1, rules.num_sides + 1):
            backers = 0
            for place in range(1, rules.num_players):
                backers += vector[rules.at.claims + place * rules.num_sides + face - 1] > 0
            held = matches(hand, rules, face) + traits.trust * math.sqrt(backers)
            if face == bid[1]:
                holds = _odds_between(rules, face, unseen, bid[0] - held)
            expected = in_play * (1 + aces_help(rules, face)) / rules.num_sides
            floor = min(int(traits.floor * expected + 0.5), in_play)
            quantity = max(lowest_raise(rules, bid[0], bid[1], face), floor)
            raises.actions[face] = -1
            if quantity <= in_play and masks[row, bid_id(rules, quantity, face)]:
                # The face is chosen by its safest raise, and only then does the member jump.
                raises.own_odds[face] = _odds_between(rules, face, unseen, quantity - held)
                best = max(best, raises.own_odds[face])
                raises.blind_odds[face] = odds(rules, face, in_play, quantity)
                while (
                    quantity < in_play
                    and masks[row, bid_id(rules, quantity + 1, face)]  # as a variant may forbid
                    and _odds_between(rules, face, unseen, quantity + 1 - held) >= traits.jump_odds
                ):
                    quantity += 1
                raises.actions[face] = bid_id(rules, quantity, face)

        ending = 0.0
        if masks[row, rules.call]:
            doubt = traits.call_below - holds if traits.call_below else 1 - holds - best
            margin = (doubt + traits.suspicion) / traits.temperature
            ending = 1.0 if best < 0 else 1 / (1 + math.exp(min(-margin, 30.0)))
            action = rules.call
            if rules.spot_on != NO_CLAIMS and masks[row, rules.num_bids]:
                exact = exact_odds(rules, bid[1], unseen, bid[0] - matches(hand, rules, bid[1]))
                appeal = traits.claim_rate * claim_worth(vector, rules, rivals) * exact
                if appeal > max(best, 1 - holds):
                    action, ending = rules.num_bids, 1.0
            probabilities[row, action] = ending
        honest, bluffing = (1 - ending) * (1 - traits.bluff_rate), (1 - ending) * traits.bluff_rate
        _share_out(honest, raises.own_odds, traits.temperature, rules, raises, probabilities[row])
        _share_out(
            bluffing, raises.blind_odds, BLUFF_TEMPERATURE, rules, raises, probabilities[row]
        )


@inlined_kernel
def _odds_between(rules: Rules, face: int, unseen: int, needed: float) -> float:
    """`odds`, interpolated for a number of dice that is not whole."""
    whole = math.floor(needed)
    part = needed - whole
    return (1 - part) * odds(rules, face, unseen, whole) + part * odds(
        rules, face, unseen, whole + 1
    )


@kernel
def _share_out(
    total: float,
    scores: Floats,
    temperature: float,
    rules: Rules,
    raises: Raises,
    probabilities: Floats,
) -> None:
    """Divide `total` among the raises, by the softmax of their scores, which this overwrites."""
    if total == 0:
        return
    highest = normaliser = 0.0
    for face in range(1, rules.num_sides + 1):
        highest = max(highest, scores[face] if raises.actions[face] >= 0 else 0.0)
    for face in range(1, rules.num_sides + 1):
        if raises.actions[face] >= 0:
            scores[face] = math.exp(max((scores[face] - highest) / temperature, -30.0))
            normaliser += scores[face]
    for face in range(1, rules.num_sides + 1):
        if raises.actions[face] >= 0:
            probabilities[raises.actions[face]] += total * scores[face] / normaliser
