"""What a seat may know of Dwarven Dice, as plain values."""

from dataclasses import dataclass
from typing import Any

from dice_envs.dwarven.pieces import CHALLENGING, COLOURS, PHASES, POINTS, SYMBOLS
from dice_envs.runtime.arrays import Ints
from dice_envs.runtime.core import seat_to_move, winners

Counts = dict[str, int]


@dataclass(frozen=True)
class Challenge:
    """One player's attempt on another's gems.

    Attributes:
        challenger: The seat that challenges.
        defender: The seat that holds the gems.
        colour: Which gems.
        defender_dice: How many the defender rolls.
        attack: The challenger's final roll, by symbol, once the challenge is settled.
        defence: The defender's, likewise.
        gems_won: How many gems changed hands.
    """

    challenger: int
    defender: int
    colour: str
    defender_dice: int
    attack: Counts | None = None
    defence: Counts | None = None
    gems_won: int = 0


@dataclass(frozen=True)
class View:
    """What a seat may know of Dwarven Dice, which is all but the rolls and draws to come.

    Attributes:
        seat: Whose view this is.
        to_move: The seat to move, or None once the game is over.
        winners: The seats that share the win.
        phase: "inherit", "spend" or "challenge".
        turn: How many turns are over.
        dice: Those that are neither spent nor committed, by symbol. In a challenge, the
            challenger's half.
        committed: The unfinished sets, by symbol.
        offered: The sets that the previous player passed on, by symbol.
        bag: Gems by colour.
        table: Gems by colour.
        gems: Each seat's, by colour.
        points: Each seat's.
        challenge: The one in progress, or else the latest.
    """

    seat: int
    to_move: int | None
    winners: tuple[int, ...]
    phase: str
    turn: int
    dice: Counts
    committed: Counts
    offered: Counts
    bag: Counts
    table: Counts
    gems: tuple[Counts, ...]
    points: tuple[int, ...]
    challenge: Challenge | None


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
