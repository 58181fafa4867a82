"""Positions of Bluffer's Dice that come from outside: chosen ones, and stored ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dice_envs.bluffers.options import Options
from dice_envs.bluffers.rules import reset_places_and_palifico
from dice_envs.bluffers.state import FACES, NOBODY
from dice_envs.runtime.arrays import Bools, Ints, Records
from dice_envs.runtime.checks import check_integer, is_list
from dice_envs.runtime.core import MAX_SEATS


def set_up(state: Any, options: Options, rules: Any, position: Mapping[str, Any]) -> None:
    if "dice" in position:
        for seat, hand in enumerate(_checked_hands(position["dice"], options)):
            state["hands"][seat] = np.bincount(np.array(hand, np.int64), minlength=FACES)
            state["dice_counts"][seat] = len(hand)
        state["dice_in_play"] = state["dice_counts"].sum()
        if rules["palifico"] or rules["ranked"]:
            reset_places_and_palifico(state, rules)
    if "first_player" in position:
        seat = check_integer("first_player", position["first_player"], 0, options.num_players - 1)
        if state["dice_counts"][seat] == 0:
            with_dice = np.flatnonzero(state["dice_counts"]).tolist()
            raise ValueError(f"first_player must be a seat with dice, {with_dice}, not {seat}")
        state["to_move"] = seat
    while state["dice_counts"][state["to_move"]] == 0:
        state["to_move"] = (state["to_move"] + 1) % options.num_players


def _checked_hands(dice: Any, options: Options) -> list[list[int]]:
    if not is_list(dice) or len(dice) != options.num_players or not all(map(is_list, dice)):
        raise ValueError(
            f"dice must be one list of faces for each of the {options.num_players} seats, "
            f"not {dice!r}"
        )
    for seat, (hand, most) in enumerate(zip(dice, options.starting_dice, strict=True)):
        if len(hand) > most:
            raise ValueError(f"dice: seat {seat} holds at most {most} (num_dice), not {len(hand)}")
    if sum(len(hand) > 0 for hand in dice) < 2:
        raise ValueError(f"dice: at least two seats must have a die, unlike in {dice!r}")
    return [
        [check_integer("a face in dice", face, 1, options.num_sides) for face in hand]
        for hand in dice
    ]


def are_possible(states: Records, rules: Any) -> Bools:
    """Whether each state's dice and bids fit these rules, and each other."""
    players, sides, rows = rules["num_players"], rules["num_sides"], np.arange(len(states))
    counts, hands, quantity = states["dice_counts"], states["hands"], states["bid_quantity"]
    rungs = np.unpackbits(states["bids_made"].astype("<u8").view(np.uint8), 1, bitorder="little")

    def has_dice(seats: Ints) -> Bools:
        return (seats >= 0) & (seats < players) & (counts[rows, seats % MAX_SEATS] > 0)

    standing = (
        has_dice(states["bidder"]) & (states["bid_face"] >= 1) & (states["bid_face"] <= sides)
    )
    possible: Bools = (
        ((counts >= 0) & (counts <= rules["starting_dice"])).all(axis=1)
        & (hands >= 0).all(axis=(1, 2))
        & (hands.sum(axis=2) == counts).all(axis=1)
        & (hands[:, :, 1 : sides + 1].sum(axis=2) == counts).all(axis=1)
        & (states["dice_in_play"] == counts.sum(axis=1))
        & ((counts > 0).sum(axis=1) > 1)
        & has_dice(states["to_move"])
        & (quantity >= 0)
        & (quantity <= states["dice_in_play"])
        & np.where(quantity > 0, standing, (states["bid_face"] == 0) & ~rungs.any(axis=1))
        & ~rungs[:, rules["num_bids"] :].any(axis=1)
        & np.isin(states["players_ahead"], range(players)).all(axis=1)
        & np.isin(states["had_palifico"], (0, 1)).all(axis=1)
        & np.isin(states["in_palifico"], (0, rules["palifico"]))
    )
    if rules["memory"]:
        possible &= np.isfinite(states["memory"]).all(axis=(1, 2))
    if kept := rules["history"]:
        movers, actions = states["past_movers"][:, :kept], states["past_actions"][:, :kept]
        fits = (movers >= NOBODY) & (movers < players) & (actions >= 0) & (actions <= rules["call"])
        possible &= fits.all(axis=1)
    return possible
