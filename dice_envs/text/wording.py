"""Phrases that the texts of all games share."""

from collections.abc import Iterable
from typing import Any

# Patterns for the words around a move that commit to it. "I could" and "I think" do not.
I_WILL = (
    r"(?:(?:ok|okay|alright|all right|fine|well|sure|yes|right|then)[,.!]? )?"
    r"(?:(?:i(?:'ll| will| shall|'m| am)?|(?:i'm|i am) (?:going to|gonna)|i(?:'d| would) like to"
    r"|i (?:want|choose|decide) to|i choose|let's(?! say)|(?:my|the) (?:move|answer) is(?: to)?) "
    r"(?:just |now )?)?"
)
PLEASE = r"(?:,? (?:please|then|now|this time|instead))?"


def seat_name(seat: int) -> str:
    return f"player_{seat}"


def counted(count: int, one: str, several: str) -> str:
    return f"{count} {one if count == 1 else several}"


def listed(items: Iterable[str], joint: str = "and") -> str:
    *most, last = items
    return f"{', '.join(most)} {joint} {last}" if most else last


def status_line(view: Any) -> str:
    if view.to_move is not None:
        return f"{seat_name(view.to_move)} is to move."
    if not view.winners:
        return "The game ran out of turns, and nobody wins."
    winners = listed(map(seat_name, view.winners))
    return f"{winners} {'wins' if len(view.winners) == 1 else 'share the win'}."
