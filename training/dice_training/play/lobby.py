"""What the lobby is told: the games, their options, and who can play them."""

import inspect
from collections.abc import Mapping
from typing import Any

from dice_envs.game import Game
from dice_envs.registry import registered_games
from dice_envs.rendering.art import ART
from dice_training.agents.shipped import shipped_names
from dice_training.games.registry import record_of
from dice_training.play.session import game_at_table
from dice_training.play.tables import Roster

AGENT_NOTES = {
    "random": "Plays any legal move. The easiest.",
    "pretrained": "A network that learned by self-play. Strong.",
    "expert": "The hardest to exploit. It uses solved tables or search where it has them.",
    "adaptive": "Learns how you play, from game to game, and searches for the best answer.",
}


def setup_message(roster: Roster) -> dict[str, Any]:
    games = {
        name: _entry(game_at_table(game()), roster) for name, game in registered_games().items()
    }
    return {"art": ART, "games": games, "agent_options": roster.own_options()}


def rules_message(game: Game, asked_for: Game, roster: Roster) -> dict[str, Any]:
    """The rules under the chosen options, who cannot play them or may be weak, and the default."""
    refusals, warnings = {}, {}
    for name in roster.names(game):
        try:
            if notes := roster.notes(name, game, asked_for):
                warnings[name] = " ".join(notes)
        except ValueError as error:
            refusals[name] = str(error)
    fitting = set(roster.names(game)) - {*refusals, *warnings}
    wanted = *roster.own_names(game), "pretrained", *reversed([*game.bots])
    rival = next(name for name in wanted if name in fitting)
    return {"rules": game.rules_text(), "refusals": refusals, "warnings": warnings, "rival": rival}


def _entry(game: Game, roster: Roster) -> dict[str, Any]:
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
        "hints": {
            key: [_hint(table.hints.get(key, ""), value) for value in menu]
            for key, menu in menus.items()
        },
        # The page sends these back as the user's choices, so they leave out what the table adds.
        "defaults": {
            key: value
            for key, value in game.option_values().items()
            if key in menus or key not in table.options
        },
        "neutral_options": [*game.neutral_options],
        "agents": roster.names(game),
        "agent_notes": {name: _agent_note(game, name) for name in roster.names(game)},
    }


def _hint(hints: str | Mapping[Any, str], value: Any) -> str:
    return hints if isinstance(hints, str) else hints.get(value, "")


def _agent_note(game: Game, name: str) -> str:
    if note := record_of(game).table.agent_notes.get(name) or AGENT_NOTES.get(name):
        return note
    if name in game.bots:
        return inspect.cleandoc(game.bots[name].__doc__ or "A bot.").split("\n\n")[0]
    return "Comes with the package." if name in shipped_names(game) else "One of your own."
