"""Turning options into the record of rules and look-up tables that kernels read."""

import functools

import numpy as np

from dice_envs.bluffers.observation import observation_sections
from dice_envs.bluffers.options import RAISE_RULES, Options
from dice_envs.bluffers.state import MAX_QUANTITY, RULES
from dice_envs.runtime.arrays import Floats, Records
from dice_envs.runtime.layout import lay_out, store_offsets


@functools.lru_cache(maxsize=64)
def compile_rules(options: Options) -> Records:
    dice, sides = options.starting_dice, options.num_sides
    num_bids = sum(dice) * sides
    rules = np.zeros(1, RULES)
    record = rules[0]
    record["num_players"] = options.num_players
    record["num_sides"] = sides
    record["max_quantity"] = sum(dice)
    record["largest_hand"] = max(dice)
    record["call"] = num_bids
    record["raise_rule"] = RAISE_RULES.index(options.raise_rule)
    record["lowest_face"] = 2 if options.aces == "wild_no_bid" else 1
    record["ids_climb"] = options.raise_rule == "quantity_first" and options.aces in (
        "wild",
        "plain",
    )
    record["aces_wild"] = options.aces != "plain"
    record["single_round"] = options.single_round
    record["terminate_eliminated"] = options.eliminated == "terminate"
    record["dense"] = options.reward == "dense"
    record["uneven_starts"] = options.uneven_starts
    record["starting_dice"][: len(dice)] = dice
    record["face_rank"][list(options.faces_low_to_high)] = range(sides)
    record["at_least"] = _binomial_tails(1 / sides), _binomial_tails(2 / sides)

    quantities, faces = np.arange(num_bids) // sides + 1, np.arange(num_bids) % sides + 1
    ranks = record["face_rank"][faces]
    face_first = options.raise_rule == "face_first"
    ladder = np.lexsort((quantities, ranks) if face_first else (ranks, quantities))
    record["quantity_of"][:num_bids] = quantities
    record["face_of"][:num_bids] = faces
    record["bid_on_rung"][:num_bids] = ladder
    record["rung_of"][ladder] = range(num_bids)

    layout = lay_out(observation_sections(options))
    store_offsets(record["at"], layout)
    record["at"]["end"] = max(section.stop for section in layout.values())
    return rules


def _binomial_tails(chance: float) -> Floats:
    """[dice, needed]: the chance that at least `needed` of the dice match."""
    tails = np.zeros((MAX_QUANTITY + 1, MAX_QUANTITY + 2))
    tails[:, 0] = 1
    for dice in range(1, MAX_QUANTITY + 1):
        tails[dice, 1:] = chance * tails[dice - 1, :-1] + (1 - chance) * tails[dice - 1, 1:]
    return np.minimum(tails, 1)
