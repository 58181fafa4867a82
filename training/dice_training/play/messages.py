"""What the browser may send, and what it is sent."""

from dataclasses import asdict
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from dice_envs.registry import registered_name
from dice_training.agents.shipped import strongest_agent
from dice_training.play.session import Session

LOG_LINES = 80


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Rules(Message):
    game: str
    options: dict[str, Any] = {}


class NewTable(Rules):
    players: list[str]  # by seat: an agent's name, or "human"


class Turn(Message):
    moves_made: int  # as the sender last saw it, so that a stale or repeated request makes no move


class Move(Turn):
    action: int


def table_message(session: Session, seat: int | None, last_move_at: int) -> dict[str, Any]:
    """The table as `seat` sees it. With None nobody is playing, and all dice are shown.

    `last_move_at` is the line of the log at which the latest move begins.
    """
    game, views = session.game, session.views(seat)
    legal = np.flatnonzero(session.mask()) if seat is not None and seat == session.to_move else ()
    return {
        "game": registered_name(game),
        "title": game.title,
        "options": game.option_values(),
        "asked_for": session.asked_for.option_values(),
        "rules": game.rules_text(),
        "players": session.players,
        "seat": seat,
        "coach": strongest_agent(game),
        "moves_made": len(session.actions),
        "revealed": session.revealed,
        "views": [asdict(view) for view in views],
        "text": game.describe(*views),
        "legal": {game.action_names[action]: int(action) for action in legal},
        "log": session.log[-LOG_LINES:],
        "log_start": max(0, len(session.log) - LOG_LINES),
        "last_move": session.log[last_move_at:],
    }
