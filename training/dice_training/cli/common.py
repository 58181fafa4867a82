"""Arguments that several commands share, and the game and agents that they stand for."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tqdm import tqdm

from dice_envs.drawn_players import as_player
from dice_envs.game import Game
from dice_envs.population import Population
from dice_envs.registry import named_game, registered_games
from dice_training.agents.loading import load_agent
from dice_training.config.leniency import game_name, tidy_options
from dice_training.config.loading import parse_overrides
from dice_training.evaluation.entrants import Entrant, entrant_of, find_game
from dice_training.evaluation.entrants import check_game_is as check_game_is
from dice_training.evaluation.matches import MatchResult, play_matches

AGENT_HELP = "a bot's name, pretrained, expert, a run folder, a file or my_module:factory"


def add_settings(
    parser: ArgumentParser, what: str = "a game option, like env.num_players=4"
) -> None:
    parser.add_argument(
        "--set", action="extend", nargs="+", default=[], metavar="KEY=VALUE", help=f"set {what}"
    )


def add_game_name(parser: ArgumentParser, meaning: str, flag: str = "--game") -> None:
    choices = f"{', '.join(registered_games())} or my_module:MyGame"
    parser.add_argument(flag, type=game_type, metavar="GAME", help=f"{choices}: {meaning}")


def game_type(name: str) -> type[Game]:
    try:
        return named_game(game_name(name))
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from error


def add_game(parser: ArgumentParser) -> None:
    add_game_name(parser, "needed unless an agent knows its own game")
    add_settings(parser)
    add_pickle(parser)


def add_pickle(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--allow-pickle",
        action="store_true",
        help="let a Stable-Baselines3 zip with a custom policy, or its VecNormalize file, run code",
    )


def add_match(parser: ArgumentParser, games: int) -> None:
    parser.add_argument(
        "--games", type=whole_number, default=games, metavar="N", help=f"for each match ({games})"
    )
    parser.add_argument(
        "--seed", type=whole_number, default=0, metavar="S", help="of the rolls (0)"
    )


def add_concurrency(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--concurrency",
        type=whole_number,
        default=1,
        metavar="N",
        help="games in flight at once where a Player sits, such as a language model (1)",
    )


def add_against(parser: ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "--against", action="extend", nargs="+", default=[], metavar="AGENT", help=meaning
    )


def add_formats(parser: ArgumentParser, csv: bool = False) -> None:
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print JSON")
    if csv:
        formats.add_argument("--csv", action="store_true", help="print CSV")


def add_save(parser: ArgumentParser, resumes: bool = False) -> None:
    meaning = "add the games to a replay file" + ", and go on from those that it has" * resumes
    parser.add_argument("--save", type=Path, metavar="FILE", help=meaning)


def whole_number(text: str) -> int:
    """Reads 10000, 10_000 and 1e4."""
    try:
        return int(text)
    except ValueError:
        if not float(text).is_integer():
            raise
        return int(float(text))


whole_number.__name__ = "whole number"  # argparse names the type in its error


def game_options(overrides: Sequence[str]) -> dict[str, Any]:
    changes = parse_overrides(overrides)
    for key in changes:
        if not key.startswith("env."):
            raise ValueError(f"--set takes game options here, like env.num_players=4, not {key!r}")
    return {key.removeprefix("env."): value for key, value in changes.items()}


def choose_game(options: Namespace, specs: Sequence[str]) -> Game:
    """The game of the first agent that knows one, or else the one named, with --set applied."""
    changes = game_options(options.set)
    game = find_game(specs, options.game)
    return game.with_options(**tidy_options(type(game), changes))


def load_agents(options: Namespace, specs: Sequence[str], game: Game) -> list[Any]:
    """The agent or the player that each spec stands for. A population comes as a player."""
    loaded = (each.player for each in load_entrants(options, specs, game))
    return [as_player(each) if isinstance(each, Population) else each for each in loaded]


def load_entrants(options: Namespace, specs: Sequence[str], game: Game) -> list[Entrant]:
    loaded = (load_agent(spec, game, allow_pickle=options.allow_pickle) for spec in specs)
    return [_named(entrant_of(each, spec)) for each, spec in zip(loaded, specs, strict=True)]


def _named(entrant: Entrant) -> Entrant:
    """A user's agent goes by its own name if it has one, and otherwise by what they typed."""
    if hasattr(entrant.player, "name") or entrant.factory is None:
        return entrant
    with suppress(AttributeError, ValueError):  # for error messages; a frozen object takes none
        entrant.player.name = entrant.factory  # type: ignore[union-attr]
    return entrant._replace(name=entrant.factory)


def run_matches(
    options: Namespace,
    game: Game,
    lineups: Sequence[Sequence[Entrant]],
    show_finished: Callable[[list[MatchResult]], None],
) -> list[MatchResult]:
    """Play the matches. If an error or Ctrl-C stops them, show those that had finished."""
    matches: list[MatchResult] = []
    try:
        with games_bar(options.games * len(lineups)) as bar:
            for match in play_matches(
                game,
                lineups,
                options.games,
                options.seed,
                progress=bar.update,
                concurrency=options.concurrency,
                save_to=options.save,
            ):
                matches.append(match)
    except BaseException:
        if matches:
            show_finished(matches)
            print(f"dice: only {len(matches)} of {len(lineups)} matches finished", file=sys.stderr)
        raise
    return matches


def games_bar(total: int) -> "tqdm[Any]":
    return tqdm(total=total, unit=" games", leave=False, delay=1, disable=None)


@contextmanager
def fraction_bar(title: str) -> Iterator[Callable[[float], object]]:
    style = "{l_bar}{bar}| {elapsed}"
    with tqdm(total=1.0, desc=title, leave=False, delay=1, disable=None, bar_format=style) as bar:
        yield lambda done: bar.update(max(0.0, min(done, 1.0) - bar.n))
