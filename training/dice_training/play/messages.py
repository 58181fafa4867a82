"""What the browser may send, and what it is sent."""

from dataclasses import asdict
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from dice_envs.bluffers import options as bluffers
from dice_envs.dwarven import options as dwarven
from dice_envs.registry import GAMES
from dice_envs.rendering.art import ART
from dice_envs.runtime.core import MAX_SEATS
from dice_training.agents.shipped import strongest_agent
from dice_training.play.session import Session
from dice_training.play.tables import Roster

LOG_LINES = 80
MENUS: dict[str, dict[str, list[Any]]] = {
    "bluffers": {
        "num_players": [*range(2, MAX_SEATS + 1)],
        "num_dice": [*range(1, bluffers.MAX_DICE + 1)],
        "num_sides": [*range(2, bluffers.MAX_SIDES + 1)],
        "raise_rule": [*bluffers.RAISE_RULES],
        "aces": [*bluffers.ACES],
        "single_round": [False, True],
    },
    "dwarven": {
        "num_players": [*range(2, dwarven.MAX_PLAYERS + 1)],
        "max_turns": [20, 50, 200, 1000],
        "finish_last_turn": [False, True],
    },
}


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class NewTable(Message):
    game: str
    options: dict[str, Any] = {}
    players: list[str]  # by seat: an agent's name, or "human"


class Turn(Message):
    moves_made: int  # as the sender last saw it, so that a stale or repeated request is refused


class Move(Turn):
    action: int


def setup_message(roster: Roster) -> dict[str, Any]:
    games = {
        name: {
            "title": game.title,
            "menus": MENUS[name],
            "defaults": game().option_values(),
            "agents": roster.names(name),
        }
        for name, game in GAMES.items()
    }
    return {"art": ART, "games": games, "agent_options": roster.own_options()}


def table_message(session: Session, seat: int | None) -> dict[str, Any]:
    """The table as `seat` sees it. With None nobody is playing, and all dice are shown."""
    game, views = session.game, session.views(seat)
    legal = np.flatnonzero(session.mask()) if seat is not None and seat == session.to_move else ()
    return {
        "game": game.name,
        "title": game.title,
        "options": game.option_values(),
        "rules": game.rules_text(),
        "players": session.players,
        "seat": seat,
        "coach": strongest_agent(game),
        "moves_made": len(session.actions),
        "revealed": session.revealed,
        "views": [asdict(view) for view in views],
        "legal": {game.action_names[action]: int(action) for action in legal},
        "log": session.log[-LOG_LINES:],
    }
