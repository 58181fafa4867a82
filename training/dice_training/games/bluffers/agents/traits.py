"""A family of opponents, told apart by general traits, and fitting one to a seat's moves.

A player first decides whether to end the round: how quick it is to call. If it raises, it is
honest with some probability and goes by its own dice, and otherwise goes by the table alone. Its
boldness is in how it weighs a bid's odds against the size of the jump. Each of the three choices
is a logit model.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from dice_envs.agents import Bot
from dice_envs.bluffers.game import BluffersDice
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
from dice_envs.bluffers.state import FACES, Rules
from dice_envs.jit import inlined_kernel, kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints, Records

STEPS = 4  # the quantities of each face that are told apart, from the lowest of any sense
SPREAD = 10.0  # of the normal prior about each usual trait
MISTAKES = 0.01  # the share of moves that are made at random

# What a raise is judged by. A bluffer does not look at those from OWN_ODDS on.
(BLIND_ODDS, BLIND_DOUBT, IS_CHEAPEST, JUMP, FACE_RANK, IS_WILD, FOLLOWS, REPEATS) = range(8)
(OWN_ODDS, OWN_DOUBT, TRUSTING_ODDS, ROOM, HELD, IS_SAFEST, RAISE_CUES) = range(8, 15)
# What a call or a claim is judged by.
(BIAS, BID_ODDS, BID_DOUBT, BID_TRUSTED, BID_BLIND, BID_EXACT) = range(6)
(SAFEST, SAFEST_TRUSTED, CALL_IS_SAFER, CLAIM_IS_SAFER, CROWD, END_CUES) = range(6, 12)


class Cues(NamedTuple):
    """Of many decisions."""

    raises: Floats  # [row, raise, cue]
    actions: Ints  # [row, raise]: its action id, or -1 if it is illegal
    endings: Floats  # [row, cue]


class Moves(NamedTuple):
    """Decisions that were made."""

    cues: Cues
    may_end: Bools  # [row, ending]
    taken: Bools  # [row, ending], and last whether it raised
    raised: Bools  # [row, raise]


class Traits(NamedTuple):
    calling: Floats  # [ending, cue]: for a claim if there is one, and for the call
    honest: Floats
    bluffing: Floats
    honesty: Floats  # [1]: its log-odds

    @classmethod
    def usual(cls, endings: int) -> "Traits":
        """Of someone who mostly plays by the odds."""
        traits = cls.of(np.zeros(endings * END_CUES + RAISE_CUES + OWN_ODDS + 1))
        traits.calling[:, BIAS] = -4
        traits.calling[-1, [BIAS, BID_ODDS, SAFEST]] = 3, -8, -2
        traits.honest[[OWN_ODDS, JUMP]], traits.bluffing[[BLIND_ODDS, JUMP]] = (6, -1), (4, -1)
        traits.honesty[0] = 1
        return traits

    @classmethod
    def of(cls, flat: Floats) -> "Traits":
        calling, *rest = np.split(flat, np.cumsum([-1, -OWN_ODDS, -RAISE_CUES])[::-1])
        return cls(calling.reshape(-1, END_CUES), *rest)

    def flat(self) -> Floats:
        return np.concatenate([part.ravel() for part in self])


class TraitAgent(Bot):
    name = "a model of the rival"

    def __init__(self, game: BluffersDice, traits: Traits | None = None) -> None:
        super().__init__(game)
        self._bids = game.options.num_bids
        self.traits = traits or Traits.usual(game.num_actions - self._bids)

    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        cues = self._cues(observations, masks)
        choices = _Choices(self.traits, cues, masks[:, self._bids :])
        rows, columns = np.nonzero(cues.actions >= 0)
        raises = choices.endings[:, -1:] * np.tensordot(choices.moods, choices.raises, 1)
        weights[rows, cues.actions[rows, columns]] = raises[rows, columns]
        weights[:, self._bids :] = choices.endings[:, :-1]
        weights += MISTAKES * masks / masks.sum(axis=1, keepdims=True, dtype=np.float32)
        weights /= weights.sum(axis=1, keepdims=True)

    def fitted(self, observations: Floats, masks: Bools, actions: Ints) -> "TraitAgent":
        """The likeliest traits of whoever made these moves, sought from this agent's own."""
        moves = self._moves(observations, masks, actions)
        usual = Traits.usual(self.game.num_actions - self._bids).flat()

        def loss(flat: Floats) -> tuple[float, Floats]:
            value, gradient = surprise(Traits.of(flat), moves)
            oddness = (flat - usual) / SPREAD
            return value + float(oddness @ oddness) / 2, gradient.flat() + oddness / SPREAD

        found = minimize(
            loss, self.traits.flat(), jac=True, method="L-BFGS-B", options={"maxfun": 30}
        )
        return TraitAgent(self.game, Traits.of(found.x))

    def _moves(self, observations: Floats, masks: Bools, actions: Ints) -> Moves:
        cues = self._cues(observations, masks)
        ended = actions[:, None] == np.arange(self._bids, self.game.num_actions)
        taken = np.column_stack([ended, ~ended.any(axis=1)])
        return Moves(cues, masks[:, self._bids :], taken, cues.actions == actions[:, None])

    def _cues(self, observations: Floats, masks: Bools) -> Cues:
        shape = len(masks), STEPS * self.game.options.num_sides
        cues = Cues(
            np.zeros((*shape, RAISE_CUES), np.float32),
            np.full(shape, -1),
            np.zeros((len(masks), END_CUES), np.float32),
        )
        _write_cues(observations, masks, self.game.rules, np.zeros(FACES, np.int64), cues)
        return cues


class _Choices:
    """The probabilities that some traits give."""

    def __init__(self, traits: Traits, cues: Cues, may_end: Bools) -> None:
        may_raise = cues.actions >= 0
        logits = np.pad(cues.endings @ traits.calling.T, [(0, 0), (0, 1)])
        # [row, ending], and last the chance that it raises.
        self.endings = _softmax(logits, np.column_stack([may_end, may_raise.any(axis=1)]))
        both = np.zeros((2, RAISE_CUES), np.float32)
        both[0], both[1, :OWN_ODDS] = traits.honest, traits.bluffing
        liking = (both @ cues.raises.reshape(-1, RAISE_CUES).T).reshape(2, *may_raise.shape)
        self.raises = _softmax(liking, may_raise)  # [honest or bluffing, row, raise]
        self.moods = expit(traits.honesty * [1, -1]).astype(np.float32)


def surprise(traits: Traits, moves: Moves) -> tuple[float, Traits]:
    """Minus the log-likelihood of the moves, and its gradient."""
    choices, floor = _Choices(traits, moves.cues, moves.may_end), 1e-4  # no move is impossible
    ending = (choices.endings * moves.taken).sum(axis=1)
    end_pulls = (ending / (ending + floor))[:, None] * (choices.endings - moves.taken)[:, :-1]
    by_mood = choices.moods[:, None] * (choices.raises * moves.raised).sum(axis=2)
    raising = by_mood.sum(axis=0) + floor
    blame = by_mood / raising
    pulls = (blame[:, :, None] * (choices.raises - moves.raised)).reshape(2, -1)
    honest, bluffing = pulls @ moves.cues.raises.reshape(-1, RAISE_CUES)
    honesty = (choices.moods[0] * blame.sum(axis=0) - blame[0]).sum(keepdims=True)
    gradient = Traits(end_pulls.T @ moves.cues.endings, honest, bluffing[:OWN_ODDS], honesty)
    logs = np.log(np.append(ending + floor, raising[moves.raised.any(axis=1)]))
    return -float(logs.sum()), gradient


def _softmax(logits: Floats, legal: Bools) -> Floats:
    """A row with nothing legal is all zeros."""
    logits = np.where(legal, logits, np.float32(-1e9))
    weights = np.exp(np.maximum(logits - logits.max(axis=-1, keepdims=True), -50)) * legal
    return weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1)


@kernel
def _write_cues(
    observations: Floats, masks: Bools, all_rules: Records, hand: Ints, cues: Cues
) -> None:
    for row in range(len(masks)):
        vector, ending = observations[row], cues.endings[row]
        rules = read_rules(vector, all_rules[0])
        read_hand(vector, rules, hand)
        in_play = rivals = 0
        for place in range(rules.num_players):
            in_play += read_dice_count(vector, rules, place)
            rivals += place > 0 and read_dice_count(vector, rules, place) > 0
        dice = in_play, in_play - read_dice_count(vector, rules, 0)
        bid, raises = read_standing_bid(vector, rules), cues.raises[row]
        for face in range(1, rules.num_sides + 1):
            _write_raises(
                vector, masks[row], rules, hand, dice, bid, face, raises, cues.actions[row]
            )
        for index in range(len(raises)):
            ending[SAFEST] = max(ending[SAFEST], raises[index, OWN_ODDS])
            ending[SAFEST_TRUSTED] = max(ending[SAFEST_TRUSTED], raises[index, TRUSTING_ODDS])
        for index in range(len(raises)):
            raises[index, IS_SAFEST] = raises[index, OWN_ODDS] == ending[SAFEST]
        ending[BIAS], ending[CROWD] = 1, 1 - 1 / max(rivals, 1)
        if bid[0]:
            _write_ending(vector, rules, hand, dice, bid, ending)


@inlined_kernel
def _write_raises(
    vector: Floats,
    mask: Bools,
    rules: Rules,
    hand: Ints,
    dice: tuple[int, int],
    bid: tuple[int, int],
    face: int,
    raises: Floats,
    actions: Ints,
) -> None:
    """The cheapest raise on a face, and the next ones that are not far below the dice's mean."""
    (in_play, unseen), held = dice, matches(hand, rules, face)
    cheapest, credit = lowest_raise(rules, bid[0], bid[1], face), _credit(vector, rules, face)
    expected = in_play * (1 + aces_help(rules, face)) // rules.num_sides
    for step in range(STEPS):
        quantity = max(cheapest, expected - STEPS + 1) + step if step else cheapest
        if quantity > in_play or not mask[bid_id(rules, quantity, face)]:
            break
        actions[(face - 1) * STEPS + step] = bid_id(rules, quantity, face)
        cue, needed = raises[(face - 1) * STEPS + step], quantity - held
        blind, own = odds(rules, face, in_play, quantity), odds(rules, face, unseen, needed)
        cue[BLIND_ODDS], cue[BLIND_DOUBT] = blind, (1 - blind) ** 2
        cue[IS_CHEAPEST], cue[JUMP] = step == 0, quantity - max(bid[0], 1)
        cue[FACE_RANK] = rules.face_rank[face] / rules.num_sides
        cue[IS_WILD] = rules.aces_wild and not aces_help(rules, face)
        cue[FOLLOWS], cue[REPEATS] = credit, vector[rules.at.claims + face - 1] > 0
        cue[OWN_ODDS], cue[OWN_DOUBT] = own, (1 - own) ** 2
        cue[TRUSTING_ODDS] = own + credit * (odds(rules, face, unseen, needed - 1) - own)
        cue[ROOM], cue[HELD] = odds(rules, face, unseen, needed + 1), held / 2


@inlined_kernel
def _write_ending(
    vector: Floats,
    rules: Rules,
    hand: Ints,
    dice: tuple[int, int],
    bid: tuple[int, int],
    cue: Floats,
) -> None:
    (in_play, unseen), (quantity, face) = dice, bid
    needed = quantity - matches(hand, rules, face)
    own, exact = odds(rules, face, unseen, needed), exact_odds(rules, face, unseen, needed)
    cue[BID_ODDS], cue[BID_DOUBT], cue[BID_EXACT] = own, (1 - own) ** 2, exact
    cue[BID_TRUSTED] = own + _credit(vector, rules, face) * exact_odds(
        rules, face, unseen, needed - 1
    )
    cue[BID_BLIND] = odds(rules, face, in_play, quantity)
    cue[CALL_IS_SAFER], cue[CLAIM_IS_SAFER] = (
        1 - own > cue[SAFEST],
        exact > max(1 - own, cue[SAFEST]),
    )


@inlined_kernel
def _credit(vector: Floats, rules: Rules, face: int) -> float:
    """From 0 toward 1, as more of the others have bid on the face in this round."""
    backers = 0
    for place in range(1, rules.num_players):
        backers += vector[rules.at.claims + place * rules.num_sides + face - 1] > 0
    return backers / (backers + 1)
