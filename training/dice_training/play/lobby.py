"""What the lobby is told: the games, their options, and who can play them."""

import inspect
from collections.abc import Mapping
from typing import Any

from dice_envs.game import Game
from dice_envs.registry import registered_game, registered_games
from dice_envs.rendering.art import ART
from dice_training.agents.shipped import shipped_names
from dice_training.games.registry import record_of
from dice_training.play.tables import Roster

AGENT_NOTES = {
    "random": "Plays any legal move. The easiest.",
    "pretrained": "A network that learned by self-play. Strong under the standard rules.",
    "expert": "Adds solving or search to what the network learned. The strongest.",
    "adaptive": "Learns how you play, from game to game, and searches for the best answer.",
}


def game_at_table(name: str, options: Mapping[str, Any]) -> Game:
    game_type = registered_game(name)
    return game_type(**{**record_of(game_type).table.options, **options})


def setup_message(roster: Roster) -> dict[str, Any]:
    games = {name: _entry(game_at_table(name, {}), roster) for name in registered_games()}
    return {"art": ART, "games": games, "agent_options": roster.own_options()}


def rules_message(game: Game, roster: Roster) -> dict[str, Any]:
    """The rules under the chosen options, and why each agent that cannot play them cannot."""
    refusals = {}
    for name in roster.names(game):
        try:
            roster.agent(name, game)
        except ValueError as error:
            refusals[name] = str(error)
    preferred = dict.fromkeys(["pretrained", *reversed([*game.bots])])
    rivals = (name for name in preferred if name in roster.names(game) and name not in refusals)
    return {"rules": game.rules_text(), "refusals": refusals, "rival": next(rivals)}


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
        "defaults": game.option_values(),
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
