"""The games, by name."""

from typing import Any

from dice_envs.bluffers.game import BluffersDice
from dice_envs.dwarven.game import DwarvenDice
from dice_envs.game import Game
from dice_envs.runtime.checks import check_choice

GAMES: dict[str, type[Game]] = {game.name: game for game in (BluffersDice, DwarvenDice)}


def make_game(name: str, /, **options: Any) -> Game:
    return GAMES[check_choice("game", name, GAMES)](**options)
