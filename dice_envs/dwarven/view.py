"""What a seat may know of Dwarven Dice, as plain values."""

from dataclasses import dataclass
from typing import Any

from dice_envs.dwarven.pieces import CHALLENGING, COLOURS, PHASES, POINTS, SYMBOLS
from dice_envs.runtime.arrays import Ints
from dice_envs.runtime.core import seat_to_move, winners

Counts = dict[str, int]


@dataclass(frozen=True)
class Challenge:
    challenger: int
    defender: int
    colour: str
    defender_dice: int
    attack: Counts | None = None  # the two final rolls, once the challenge is settled
    defence: Counts | None = None
    gems_won: int = 0


@dataclass(frozen=True)
class View:
    seat: int
    to_move: int | None  # None once the game is over
    winners: tuple[int, ...]
    phase: str
    turn: int  # how many turns are over
    dice: Counts  # in a challenge, the challenger's half
    committed: Counts
    offered: Counts
    bag: Counts
    table: Counts
    gems: tuple[Counts, ...]  # by seat
    points: tuple[int, ...]
    challenge: Challenge | None  # the one in progress, or else the latest


def make_view(state: Any, num_players: int, seat: int) -> View:
    gems = state["gems"][:num_players]
    return View(
        seat=seat,
        to_move=seat_to_move(state),
        winners=winners(state),
        phase=PHASES[state["phase"]],
        turn=int(state["turn"]),
        dice=_named(SYMBOLS, state["dice"]),
        committed=_named(SYMBOLS, state["committed"]),
        offered=_named(SYMBOLS, state["offered"]),
        bag=_named(COLOURS, state["bag"]),
        table=_named(COLOURS, state["table"]),
        gems=tuple(_named(COLOURS, held) for held in gems),
        points=tuple((gems @ POINTS).tolist()),
        challenge=_challenge(state),
    )


def _named(names: tuple[str, ...], counts: Ints) -> Counts:
    return dict(zip(names, counts.tolist(), strict=True))


def _challenge(state: Any) -> Challenge | None:
    terms = (
        int(state["challenger"]),
        int(state["defender"]),
        COLOURS[state["prize"]],
        int(state["defender_dice"]),
    )
    if state["phase"] == CHALLENGING:
        return Challenge(*terms)
    if state["challenges"] == 0:
        return None
    attack, defence = _named(SYMBOLS, state["attack"]), _named(SYMBOLS, state["defence"])
    return Challenge(*terms, attack, defence, int(state["gems_won"]))
