"""Our games in OpenSpiel, and its bots at our tables. docs/libraries.md shows both."""

try:
    import pyspiel  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "dice_envs.open_spiel needs OpenSpiel: install dice-envs with its openspiel extra, as in "
        'pip install ".[openspiel]"',
        name=error.name,
    ) from error

from dice_envs.open_spiel.game import load_game
from dice_envs.open_spiel.player import OpenSpielPlayer
from dice_envs.open_spiel.policy import as_policy

__all__ = ["OpenSpielPlayer", "as_policy", "load_game"]
