from argparse import ArgumentParser, Namespace
from pathlib import Path

from dice_envs.game import Game
from dice_envs.players import Player
from dice_envs.population import POPULATION
from dice_training.agents.loading import built_in
from dice_training.cli import common, output
from dice_training.evaluation.matches import MatchResult, fallback_share
from dice_training.evaluation.provenance import origin_of, provenance
from dice_training.evaluation.tournament import RoundRobin, Tournament, seats_of
from dice_training.storage.run_folder import RunFolder
from dice_training.wording import (
    elo,
    elo_range,
    game_title,
    percent,
    statistic,
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "agents", nargs="*", metavar="AGENT", help=f"{common.AGENT_HELP} (every bot)"
    )
    parser.add_argument(
        "--all-checkpoints",
        action="store_true",
        help="enter every checkpoint of each run, as happens when one run is the only agent",
    )
    common.add_game(parser)
    common.add_match(parser, games=1000)
    common.add_concurrency(parser)
    common.add_save(parser, resumes=True)
    common.add_formats(parser, csv=True)


def run(options: Namespace) -> None:
    specs = options.agents
    if options.all_checkpoints or len(specs) == 1:
        specs = [each for spec in specs for each in _checkpoints(spec)]
    game = common.choose_game(options, specs)
    specs = specs or list(game.bots)
    entrants = common.load_entrants(options, specs, game)
    pairs = RoundRobin(game, entrants)
    about = {"game": game.name, "options": game.option_values(), "seed": options.seed}
    about["provenance"] = provenance(game, [origin_of(spec, game) for spec in specs])

    def show_unrated(matches: list[MatchResult]) -> None:
        if options.json:
            results = [match.summary() for match in matches]
            output.print_json(about | {"complete": False, "results": results})
        elif options.csv:
            output.print_csv([output.csv_row(each) | output.csv_places(each) for each in matches])
        else:
            for match in matches:
                output.print_shares(match)
                print()

    matches = common.run_matches(options, game, pairs.lineups, show_unrated)
    result = pairs.rated(matches, options.seed)
    if options.json:
        output.print_json(about | {"complete": True} | result.summary())
    elif options.csv:
        ratings = {
            each.agent: {"rating": each.rating, "rating_low": low, "rating_high": high}
            for each in result.ratings
            for low, high in [each.interval or (None, None)]
        }
        output.print_csv(
            [
                output.csv_row(match) | ratings[match.agent] | output.csv_places(match)
                for match in result.matches.values()
            ]
        )
    else:
        has_players = any(isinstance(each.player, Player) for each in entrants)
        _print_tables(game, result, options.games, has_players)


def _checkpoints(spec: str) -> list[str]:
    is_run = spec not in (*built_in(), POPULATION) and Path(spec).is_dir()
    paths = RunFolder(Path(spec)).snapshots().values() if is_run else ()
    return [str(Path(spec, path.stem)) for path in paths] or [spec]


def _print_tables(game: Game, result: Tournament, games: int, has_players: bool) -> None:
    print(f"{game_title(game)}: {games:,} games for each pairing\n")
    rows = []
    for rating in result.ratings:
        own = [match for match in result.matches.values() if match.agent == rating.agent]
        rows.append([rating.agent, elo(rating.rating), elo_range(rating.interval)])
        rows[-1].append(str(sum(match.unfinished for match in own)))
        for name in game.stats:
            values = [value for match in own if (value := match.style[name]) is not None]
            rows[-1].append(statistic(name, sum(values) / len(values) if values else None))
        if has_players:
            seats = seats_of(result.matches, result.names.index(rating.agent))
            rows[-1].append(f"{sum(each.invalid_replies for each in seats):,}")
            rows[-1].append(percent(fallback_share(seats)))
    stats = [name.replace("_", " ") for name in game.stats]
    stats += ["invalid replies", "fallback moves"] * has_players
    output.print_table(["agent", "Elo", "95% interval", "unfinished", *stats], rows)
    print("\nWin rate of the row, in one seat, against the column in all others\n")
    numbered = list(enumerate(zip(result.names, result.cross_table(), strict=True), 1))
    output.print_table(
        ["", *(str(number) for number, _ in numbered)],
        [[f"{number} {name}", *map(percent, rates)] for number, (name, rates) in numbered],
    )
