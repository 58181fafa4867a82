"""Setting up a chosen position of Dwarven Dice."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dice_envs.dwarven.options import Options
from dice_envs.dwarven.pieces import COLOURS, FULL_BAG, NUM_DICE, SYMBOLS
from dice_envs.runtime.arrays import Ints
from dice_envs.runtime.checks import check_choice, check_integer, is_list


def set_up(state: Any, options: Options, position: Mapping[str, Any]) -> None:
    players = options.num_players
    if "first_player" in position:
        state["to_move"] = check_integer("first_player", position["first_player"], 0, players - 1)
    if "dice" in position:
        state["dice"] = _symbol_counts(position["dice"])
    state["table"] = _colour_counts("table", position.get("table", {}))
    gems = position.get("gems", [{}] * players)
    if not is_list(gems) or len(gems) != players:
        raise ValueError(
            f"gems must be a list with one dict for each of the {players} seats, not {gems!r}"
        )
    state["gems"][:players] = [_colour_counts("gems", held) for held in gems]

    state["bag"] = FULL_BAG - state["table"] - state["gems"].sum(axis=0)
    for colour, left, full in zip(COLOURS, state["bag"], FULL_BAG, strict=True):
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


def _colour_counts(name: str, gems: Any) -> Ints:
    if not isinstance(gems, Mapping):
        raise ValueError(
            f"{name} takes a dict from colour to count, like {{'red': 2}}, not {gems!r}"
        )
    counts = np.zeros(len(COLOURS), np.int64)
    for colour, count in gems.items():
        index = COLOURS.index(check_choice(f"a colour in {name}", colour, COLOURS))
        counts[index] = check_integer(f"{name}[{colour!r}]", count, 0, int(FULL_BAG[index]))
    return counts
