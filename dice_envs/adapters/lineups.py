"""Who faces the learner, or a match's agent: loading them, and their places."""

import os
from collections.abc import Callable, Iterable
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from dice_envs.agents import is_drawn, is_sb3_model
from dice_envs.mixture import Mixture, as_opponent
from dice_envs.players import Player, as_entrant
from dice_envs.runtime.base import BaseGame
from dice_envs.runtime.checks import hint, is_list
from dice_envs.seating import Seating


class Lineup:
    """The opponents of some of an environment's games, which are those in `rows`.

    Attributes:
        spec: What the user gave, with an agent in place of each Stable-Baselines3 model.
        opponents: The distinct agents, populations and players.
        places: For each place after the learner, an index into `opponents`.
        seatings: For each row, if any opponent is a player.
        has_draws: Whether any opponent is drawn anew for each game.
        shares_draw: Whether one draw fills all the places.
    """

    def __init__(self, spec: Any, game: BaseGame, rows: Iterable[int]) -> None:
        spec = game.default_bot if spec is None else spec
        seated = load_lineup(spec, game, lambda each: load_opponent(each, game))
        distinct = {id(each): each for each in seated}
        self.opponents, self.shares_draw = list(distinct.values()), not is_list(spec)
        self.places = [list(distinct).index(id(each)) for each in seated]
        self.has_draws = any(map(is_drawn, self.opponents))
        self.spec = spec
        if holds_model(spec):
            self.spec = seated[0] if self.shares_draw else seated
        self.seatings: dict[int, Seating] = {}
        if any(isinstance(each, Player) for each in seated):
            first = Seating(game, [None, *seated])
            for row in rows:
                self.seatings[row] = first.for_another_table() if self.seatings else first


def load_opponent(spec: Any, game: BaseGame) -> Any:
    return as_opponent(spec, game, _load)


def load_lineup(spec: Any, game: BaseGame, load: Callable[[Any], Any]) -> list[Any]:
    """The opponents after the first seat, from one spec for all or a list with one for each."""
    others = game.num_players - 1
    specs = list(spec) if is_list(spec) else [spec] * others
    if len(specs) != others:
        raise ValueError(
            f"a table of {others + 1} takes one opponent, or one for each of the {others} other "
            f"seats, not {len(specs)}; set num_players={len(specs) + 1} for these"
        )
    loaded = {key: load(each) for key, each in {identity(e): e for e in specs}.items()}
    return [loaded[identity(each)] for each in specs]


def identity(spec: Any) -> Any:
    """Specs with the same identity are loaded once, and move in one batch."""
    if is_list(spec):
        return tuple(map(identity, spec))
    return spec if isinstance(spec, str | os.PathLike) else id(spec)


def holds_model(spec: Any) -> bool:
    parts = spec.opponents if isinstance(spec, Mixture) else spec
    return any(map(holds_model, parts)) if is_list(parts) else is_sb3_model(spec)


def _load(spec: Any, game: BaseGame) -> Any:
    is_named = isinstance(spec, str | os.PathLike) and spec not in game.bots
    if not (is_named or is_sb3_model(spec)):
        return as_entrant(spec, game)
    try:
        return _installed_loader()(spec, game)
    except ImportError as error:
        raise ValueError(
            f"{spec!r} is not a {game.title} bot{hint(spec, game.bots)}; those are "
            f"{', '.join(game.bots)}. Shipped agents, runs and checkpoints need the agents "
            'extra, as in: pip install ".[agents]". Zips and torch modules need the train extra'
        ) from error
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise ValueError(f"{error} to load_agent, and give its result as the opponent") from error


@cache
def _installed_loader() -> Any:
    """What loads shipped agents and runs. The environments must work without its libraries."""
    for entry in entry_points(group="dice_envs.loaders", name="load_agent"):
        return entry.load()
    raise ImportError("no agent loader is installed")
