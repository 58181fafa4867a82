from argparse import ArgumentParser, Namespace
from pathlib import Path

from dice_envs.game import Game
from dice_training.agents.loading import built_in
from dice_training.cli import common, output
from dice_training.evaluation.tournament import Tournament, play_tournament
from dice_training.evaluation.wording import (
    elo,
    elo_range,
    game_title,
    percent,
    printable,
    statistic,
)
from dice_training.storage.run_folder import RunFolder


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
    common.add_formats(parser, csv=True)


def run(options: Namespace) -> None:
    specs = options.agents
    if options.all_checkpoints or len(specs) == 1:
        specs = [each for spec in specs for each in _checkpoints(spec)]
    game = common.choose_game(options, specs)
    agents = common.load_agents(options, specs or list(game.bots), game)
    with common.games_bar(options.games * len(agents) * (len(agents) - 1)) as bar:
        result = play_tournament(
            game,
            agents,
            options.games,
            options.seed,
            progress=bar.update,
            concurrency=options.concurrency,
        )
    if options.json:
        about = {"game": game.name, "options": game.option_values(), "seed": options.seed}
        output.print_json(about | result.summary())
    elif options.csv:
        ratings = {
            each.agent: {"rating": each.rating, "rating_low": low, "rating_high": high}
            for each in result.ratings
            for low, high in [each.interval or (None, None)]
        }
        output.print_csv(
            [
                output.csv_row(match)
                | ratings[match.agent]
                | {"invalid_replies": match.invalid_replies}
                for match in result.matches.values()
            ]
        )
    else:
        _print_tables(game, result, options.games)


def _checkpoints(spec: str) -> list[str]:
    is_run = spec not in built_in() and Path(spec).is_dir()
    paths = RunFolder(Path(spec)).snapshots().values() if is_run else ()
    return [str(Path(spec, path.stem)) for path in paths] or [spec]


def _print_tables(game: Game, result: Tournament, games: int) -> None:
    print(f"{game_title(game)}: {games:,} games for each pairing\n")
    rows = []
    for rating in result.ratings:
        own = [match for match in result.matches.values() if match.agent == rating.agent]
        rows.append([rating.agent, elo(rating.rating), elo_range(rating.interval)])
        rows[-1].append(str(sum(match.unfinished for match in own)))
        for name in game.stats:
            values = [value for match in own if (value := match.style[name]) is not None]
            rows[-1].append(statistic(name, sum(values) / len(values) if values else None))
    stats = (name.replace("_", " ") for name in game.stats)
    output.print_table(["agent", "Elo", "95% interval", "unfinished", *stats], rows)
    shares = [share for match in result.matches.values() for share in match.table]
    for name in result.names:
        if refused := sum(share.invalid_replies for share in shares if share.agent == name):
            print(f"{printable(name)} gave {refused:,} invalid replies")
    print("\nWin rate of the row, in one seat, against the column in all others\n")
    numbered = list(enumerate(zip(result.names, result.cross_table(), strict=True), 1))
    output.print_table(
        ["", *(str(number) for number, _ in numbered)],
        [[f"{number} {name}", *map(percent, rates)] for number, (name, rates) in numbered],
    )
