"""Who takes part in a match: loading them, and checking that they can play as asked."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from dice_envs.adapters.lineups import load_lineup
from dice_envs.agents import name_of, refuse_drawn
from dice_envs.errors import advice
from dice_envs.game import Game, game_of
from dice_envs.mixture import Mixture, Opponent
from dice_envs.players import Player
from dice_envs.population import POPULATION
from dice_envs.registry import registered_games
from dice_envs.runtime.checks import is_list
from dice_envs.runtime.imports import is_import_spec
from dice_training.agents.loading import built_in, load_agent, stored_game
from dice_training.evaluation.identity import Evidence
from dice_training.games.registry import record_of

Spec = Opponent | Mixture | str | os.PathLike[str]


class Entrant(NamedTuple):
    player: Opponent
    name: str
    factory: str | None = None  # "module:factory", which tells apart players of one name
    draws_alone: bool = False  # if not, the opponents' seats share one draw of a mixture
    evidence: Evidence | None = None  # of who it is, if that has been taken already


def check_game_is(game: Game, wanted: type[Game] | None, source: object) -> None:
    if wanted and (wanted.name, wanted.version) != (game.name, game.version):
        versions = f" ({game.id}), not version {wanted.version}"
        other = versions if wanted.name == game.name else f", not {wanted.title}"
        raise ValueError(f"{source} plays {game.title}{other}")


def find_game(specs: Sequence[Any], named: type[Game] | None) -> Game:
    """The game of the first agent that knows one, or else the one named, or the one of a bot."""
    for spec in specs:
        if game := own_game(spec):
            check_game_is(
                game, named, spec if isinstance(spec, str | os.PathLike) else name_of(spec)
            )
            return game
    games, names = registered_games(), {spec for spec in specs if isinstance(spec, str)}
    owners = [
        game
        for game in games.values()
        if names & {*game.bots, *record_of(game).held_out} - {"random"}
    ]
    if POPULATION in names:
        owners += [game for game in games.values() if game.population]
    if not (named or owners):
        for spec in specs:
            if spec not in built_in():
                load_agent(spec)  # raises, and says what is wrong with it
        flags = f"--game {' or --game '.join(games)}"
        raise ValueError(f"say which game to play, with {advice('env or suite', flags)}")
    return (named or owners[0])()


def own_game(spec: Any) -> Game | None:
    """The game that a stored agent, or an agent itself, was made for."""
    made_for = getattr(spec, "game", None)
    return made_for if isinstance(made_for, Game) else stored_game(spec)


def load_entrant(spec: Spec, env: Any, may_be_drawn: bool = False) -> Any:
    """A factory gets an environment of its own, so that it cannot disturb the one in play."""
    entrant = load_agent(spec, game_of(env))
    if not may_be_drawn:
        refuse_drawn(entrant)
    return entrant


def entrant_of(player: Opponent, spec: Spec) -> Entrant:
    return Entrant(player, name_of(player), str(spec) if is_import_spec(spec) else None)


def opponents_of(opponent: Any, env: Any) -> list[Entrant]:
    """One for each seat after the agent's. A spec that is repeated is loaded once."""

    def load(spec: Spec) -> Entrant:
        entrant = entrant_of(load_entrant(spec, env, may_be_drawn=True), spec)
        return entrant._replace(draws_alone=is_list(opponent))

    return load_lineup(opponent, game_of(env), load)


def draw_places(lineup: Sequence[Entrant]) -> list[int]:
    """For each place, the place whose draw it takes."""
    return [place if each.draws_alone else min(place, 1) for place, each in enumerate(lineup)]


def refuse_to_split(entrants: Iterable[Entrant], concurrency: int) -> None:
    for player, name, *_ in entrants:
        has_memory = isinstance(player, Player) and player.remembers and not player.splittable
        if has_memory and concurrency > 1:
            raise ValueError(
                f"player {name!r} remembers, and concurrency={concurrency} would split it into "
                "copies that each learn from only some of the games. Use concurrency=1, or set "
                "splittable = True on its class to allow that, or remembers = False if it "
                "carries nothing from one game to the next"
            )
