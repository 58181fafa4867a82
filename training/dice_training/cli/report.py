from argparse import ArgumentParser, Namespace
from pathlib import Path

from dice_training.agents.loading import stored_game
from dice_training.cli import common
from dice_training.evaluation.report import SECONDS, write_report


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN", help="a run folder")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="the page, with CSV beside it (RUN/report.html)"
    )
    common.add_game_name(parser, "the run's, if it is one of your own")
    common.add_match(parser, games=2000)
    parser.add_argument(
        "--seconds",
        type=float,
        default=SECONDS,
        help=f"for each checkpoint's exploitability ({SECONDS:g})",
    )


def run(options: Namespace) -> None:
    if options.game and (game := stored_game(options.folder)):
        common.check_game_is(game, options.game, options.folder)
    with common.fraction_bar("measuring") as progress:
        settings = (options.out, options.games, options.seconds, options.seed)
        print(write_report(options.folder, *settings, progress=progress))
