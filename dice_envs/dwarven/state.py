"""The records that kernels work on: a game's state, and the rules that it is played under."""

from typing import Protocol

import numpy as np

from dice_envs.dwarven.options import MAX_PLAYERS
from dice_envs.dwarven.pieces import NUM_COLOURS, NUM_SYMBOLS
from dice_envs.runtime.arrays import Floats, Ints
from dice_envs.runtime.core import CORE_FIELDS, Core
from dice_envs.runtime.layout import offsets_dtype


class State(Core, Protocol):
    phase: int
    turn: int  # how many turns are over
    just_rolled: int  # the turn's first roll has not been acted on
    dice: Ints  # by symbol: neither spent nor committed. In a challenge, the challenger's half
    committed: Ints
    offered: Ints  # passed on by the previous player, and not yet kept
    bag: Ints  # by colour
    table: Ints
    gems: Ints  # [seat, colour]
    # The challenge in progress, or else the latest one:
    challenges: int  # how many have been settled
    challenger: int
    defender: int
    prize: int  # a colour
    defender_dice: int
    attack: Ints  # the two final rolls, by symbol
    defence: Ints
    gems_won: int


STATE = np.dtype(
    [
        *CORE_FIELDS,
        ("phase", np.int32),
        ("turn", np.int32),
        ("just_rolled", np.int32),
        ("dice", np.int32, NUM_SYMBOLS),
        ("committed", np.int32, NUM_SYMBOLS),
        ("offered", np.int32, NUM_SYMBOLS),
        ("bag", np.int32, NUM_COLOURS),
        ("table", np.int32, NUM_COLOURS),
        ("gems", np.int32, (MAX_PLAYERS, NUM_COLOURS)),
        ("challenges", np.int32),
        ("challenger", np.int32),
        ("defender", np.int32),
        ("prize", np.int32),
        ("defender_dice", np.int32),
        ("attack", np.int32, NUM_SYMBOLS),
        ("defence", np.int32, NUM_SYMBOLS),
        ("gems_won", np.int32),
    ],
    align=True,
)


class Offsets(Protocol):
    """Where each section of an observation starts."""

    phase: int
    to_move: int
    turn: int
    dice: int
    dice_tallies: int
    dice_left: int
    committed: int
    offered: int
    in_reach: int
    bag: int
    bag_size: int
    table: int
    on_table: int
    gems: int
    points: int
    leads: int
    standing: int
    defender: int
    prize: int
    stakes: int


class Rules(Protocol):
    num_players: int
    max_turns: int
    finish_last_turn: bool
    dense: bool
    ranked: bool
    at: Offsets
    full_bag: Ints  # by colour
    num_gems: int
    # The scales of the observation are reciprocals, because multiplying is faster than dividing.
    per_gem_of: Floats  # by colour
    per_gem: float
    per_point: float


RULES = np.dtype(
    [
        ("num_players", np.int32),
        ("max_turns", np.int32),
        ("finish_last_turn", np.bool_),
        ("dense", np.bool_),
        ("ranked", np.bool_),
        ("at", offsets_dtype(Offsets)),
        ("full_bag", np.int32, NUM_COLOURS),
        ("num_gems", np.int32),
        ("per_gem_of", np.float64, NUM_COLOURS),
        ("per_gem", np.float64),
        ("per_point", np.float64),
    ],
    align=True,
)
