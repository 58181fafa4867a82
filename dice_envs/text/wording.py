"""Phrases that the texts of all games share."""

import re
from collections.abc import Iterable
from typing import Any

from dice_envs.errors import ReplyError

_NEGATION = re.compile(r"\b(not|never|cannot|dont|wont)\b|n't\b")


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


def refuse_negation(reply: str) -> None:
    if _NEGATION.search(reply):
        raise ReplyError("Say only the move that you make, not one that you do not make.")
