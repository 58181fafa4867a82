"""Positions of Dwarven Dice that come from outside: chosen ones, and stored ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dice_envs.dwarven.options import Options, colour_counts
from dice_envs.dwarven.pieces import COLOURS, NUM_DICE, PHASES, SET_SIZE, SYMBOLS
from dice_envs.runtime.arrays import Bools, Records
from dice_envs.runtime.checks import check_choice, check_integer, is_list


def set_up(state: Any, options: Options, position: Mapping[str, Any]) -> None:
    players, full_bag = options.num_players, options.full_bag
    if "first_player" in position:
        state["to_move"] = check_integer("first_player", position["first_player"], 0, players - 1)
    if "dice" in position:
        state["dice"] = _symbol_counts(position["dice"])
    state["table"] = colour_counts("table", position.get("table", {}), full_bag)
    gems = position.get("gems", [{}] * players)
    if not is_list(gems) or len(gems) != players:
        raise ValueError(
            f"gems must be a list with one dict for each of the {players} seats, not {gems!r}"
        )
    state["gems"][:players] = [colour_counts("gems", held, full_bag) for held in gems]

    state["bag"] = full_bag - state["table"] - state["gems"].sum(axis=0)
    for colour, left, full in zip(COLOURS, state["bag"], full_bag, strict=True):
        if left < 0:
            raise ValueError(f"table and gems hold {full - left} {colour} gems; only {full} exist")
    if not state["bag"].any():
        raise ValueError("table and gems hold every gem; leave at least one in the bag")


def _symbol_counts(dice: Any) -> list[int]:
    if not is_list(dice) or len(dice) != NUM_DICE:
        raise ValueError(
            f"dice must be a list of {NUM_DICE} symbols ({', '.join(SYMBOLS)}), not {dice!r}"
        )
    symbols = [check_choice("a symbol in dice", symbol, SYMBOLS) for symbol in dice]
    return [symbols.count(symbol) for symbol in SYMBOLS]


def are_possible(states: Records, options: Options) -> Bools:
    """Whether each state's dice, gems and challenge fit these options, and each other."""
    dice = np.stack([states[pile] for pile in ("dice", "committed", "offered")], axis=1)
    held = states["gems"][:, : options.num_players]
    gems = np.concatenate([states["bag"][:, None], states["table"][:, None], held], axis=1)
    limits = {
        "phase": len(PHASES),
        "turn": options.max_turns,
        "challenger": options.num_players,
        "defender": options.num_players,
        "prize": len(COLOURS),
        "defender_dice": NUM_DICE,
    }
    possible: Bools = (
        (dice >= 0).all(axis=(1, 2))
        & (dice.sum(axis=(1, 2)) <= NUM_DICE)
        & (dice[:, 1:] < SET_SIZE).all(axis=(1, 2))
        & (gems >= 0).all(axis=(1, 2))
        & (gems.sum(axis=1) == options.full_bag).all(axis=1)
        & np.all([(states[key] >= 0) & (states[key] < end) for key, end in limits.items()], axis=0)
    )
    return possible
