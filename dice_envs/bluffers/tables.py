"""Turning options into the record of rules and look-up tables that kernels read."""

import dataclasses
import functools
from typing import Any

import numpy as np

from dice_envs.bluffers.observation import observation_sections
from dice_envs.bluffers.options import RAISE_RULES, SPOT_ON, Options
from dice_envs.bluffers.state import (
    ACE,
    MAX_QUANTITY,
    NO_CLAIMS,
    ONE_FACE,
    PERUDO,
    RULES,
    SAME_FACE,
    USUAL,
)
from dice_envs.runtime.arrays import Floats, Ints, Records
from dice_envs.runtime.layout import lay_out, store_offsets


@functools.lru_cache(maxsize=64)
def compile_rules(options: Options) -> Records:
    """One record, or under `palifico` one for each of the variants that state.py names."""
    rules = np.zeros(3 if options.palifico else 1, RULES)
    rules["variant"] = range(len(rules))
    _fill(rules[USUAL], options)
    for record in rules[USUAL + 1 :]:
        _fill(record, dataclasses.replace(options, aces="plain"))
        record["spot_on"] = NO_CLAIMS
    if options.palifico:
        rules[ONE_FACE]["raise_rule"], rules[ONE_FACE]["ids_climb"] = SAME_FACE, False
    return rules


def _fill(record: Any, options: Options) -> None:
    dice, sides, aces = options.starting_dice, options.num_sides, options.aces
    record["num_players"] = options.num_players
    record["num_sides"] = sides
    record["max_quantity"] = sum(dice)
    record["largest_hand"] = max(dice)
    record["num_bids"] = num_bids = options.num_bids
    record["call"] = num_bids + options.has_spot_on
    record["raise_rule"] = PERUDO if aces == "perudo" else RAISE_RULES.index(options.raise_rule)
    record["lowest_face"] = 2 if aces == "wild_no_bid" else 1
    record["lowest_opening_face"] = 2 if aces in ("wild_no_bid", "perudo") else 1
    record["spot_on"] = SPOT_ON.index(options.spot_on)
    record["ids_climb"] = options.raise_rule == "quantity_first" and aces in ("wild", "plain")
    record["aces_wild"] = aces != "plain"
    record["single_round"] = options.single_round
    record["terminate_eliminated"] = options.eliminated == "terminate"
    record["dense"] = options.reward == "dense"
    record["ranked"] = options.reward == "rank"
    record["palifico"] = options.palifico and not options.single_round
    record["winner_opens"] = options.opener == "winner"
    record["memory"], record["history"] = options.memory, options.history
    record["past_rounds"] = options.past_rounds
    record["uneven_starts"] = options.uneven_starts
    record["starting_dice"][: len(dice)] = dice
    record["face_rank"][list(options.faces_low_to_high)] = range(sides)
    record["at_least"] = _binomial_tails(1 / sides), _binomial_tails(2 / sides)

    quantities, faces = np.arange(num_bids) // sides + 1, np.arange(num_bids) % sides + 1
    ladder = _ladder(options, quantities, faces, record["face_rank"][faces])
    record["quantity_of"][:num_bids] = quantities
    record["face_of"][:num_bids] = faces
    record["bid_on_rung"][:num_bids] = ladder
    record["rung_of"][ladder] = range(num_bids)
    store_offsets(record["at"], lay_out(observation_sections(options)))


def _ladder(options: Options, quantities: Ints, faces: Ints, ranks: Ints) -> Ints:
    """The bids' ids, from the lowest to the highest."""
    if options.aces == "perudo":  # q aces stand just below 2q + 1 twos
        quantities = np.where(faces == ACE, 2 * quantities + 1, quantities)
    face_first = options.raise_rule == "face_first"
    ladder: Ints = np.lexsort((quantities, ranks) if face_first else (ranks, quantities))
    return ladder


def _binomial_tails(chance: float) -> Floats:
    """[dice, needed]: the chance that at least `needed` of the dice match."""
    tails = np.zeros((MAX_QUANTITY + 1, MAX_QUANTITY + 2))
    tails[:, 0] = 1
    for dice in range(1, MAX_QUANTITY + 1):
        tails[dice, 1:] = chance * tails[dice - 1, :-1] + (1 - chance) * tails[dice - 1, 1:]
    return np.minimum(tails, 1)
