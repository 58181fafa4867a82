"""Who takes part in a match: loading them, and checking that they can play as asked."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from dice_envs.agents import Agent, name_of
from dice_envs.game import game_of
from dice_envs.players import Player
from dice_envs.runtime.imports import is_import_spec
from dice_training.agents.loading import load_agent

Spec = Agent | Player | str | os.PathLike[str]


class Entrant(NamedTuple):
    player: Agent | Player
    name: str
    factory: str | None = None  # "module:factory", which tells apart players of one name


def load_entrant(spec: Spec, env: Any) -> Agent | Player:
    """A factory gets an environment of its own, so that it cannot disturb the one in play."""
    return load_agent(spec, game_of(env))


def entrant_of(player: Agent | Player, spec: Spec) -> Entrant:
    return Entrant(player, name_of(player), str(spec) if is_import_spec(spec) else None)


def opponents_of(opponent: Any, env: Any) -> list[Entrant]:
    """One for each seat after the agent's. A spec that is repeated is loaded once."""
    others = game_of(env).num_players - 1
    is_several = isinstance(opponent, Sequence) or getattr(opponent, "ndim", 0) > 0
    specs = list(opponent) if is_several and not isinstance(opponent, str) else [opponent] * others
    if len(specs) != others:
        raise ValueError(
            f"a table of {others + 1} takes one opponent, or one for each of the {others} other "
            f"seats, not {len(specs)}; set num_players={len(specs) + 1} for these"
        )
    keys = [spec if isinstance(spec, str | os.PathLike) else id(spec) for spec in specs]
    distinct = dict(zip(keys, specs, strict=True))
    loaded = {key: entrant_of(load_entrant(spec, env), spec) for key, spec in distinct.items()}
    return [loaded[key] for key in keys]


def refuse_to_split(entrants: Iterable[Entrant], concurrency: int) -> None:
    for player, name, _ in entrants:
        has_memory = isinstance(player, Player) and player.remembers and not player.splittable
        if has_memory and concurrency > 1:
            raise ValueError(
                f"player {name!r} remembers, and concurrency={concurrency} would split it into "
                "copies that each learn from only some of the games. Use concurrency=1, or set "
                "splittable = True on its class to allow that, or remembers = False if it "
                "carries nothing from one game to the next"
            )
