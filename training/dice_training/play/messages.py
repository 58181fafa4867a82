"""What the browser may send, and what it is sent."""

from dataclasses import asdict
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from dice_envs.game import Game
from dice_envs.registry import registered_games, registered_name
from dice_envs.rendering.art import ART
from dice_training.agents.shipped import strongest_agent
from dice_training.games.registry import record_of
from dice_training.play.session import Session
from dice_training.play.tables import Roster

LOG_LINES = 80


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
    games = {name: _lobby_entry(game(), roster) for name, game in registered_games().items()}
    return {"art": ART, "games": games, "agent_options": roster.own_options()}


def _lobby_entry(game: Game, roster: Roster) -> dict[str, Any]:
    table = record_of(game).table
    menus = {"num_players": [game.num_players]} | {
        key: [*menu] for key, menu in table.menus.items()
    }
    return {
        "title": game.title,
        "blurb": table.blurb,
        "emblem": [*table.emblem],
        "menus": menus,
        "labels": {key: key.replace("_", " ") for key in menus}
        | {"num_players": "Players", **table.labels},
        "defaults": game.option_values(),
        "agents": roster.names(game),
    }


def table_message(session: Session, seat: int | None) -> dict[str, Any]:
    """The table as `seat` sees it. With None nobody is playing, and all dice are shown."""
    game, views = session.game, session.views(seat)
    legal = np.flatnonzero(session.mask()) if seat is not None and seat == session.to_move else ()
    return {
        "game": registered_name(game),
        "title": game.title,
        "options": game.option_values(),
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
    }
