import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dice_training.cli import common, output
from dice_training.experiments.compare import compare
from dice_training.experiments.comparison import check_target
from dice_training.wording import printable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sources", type=Path, nargs="+", metavar="RUN_OR_SWEEP")
    parser.add_argument(
        "--metric",
        action="extend",
        nargs="+",
        default=[],
        metavar="COLUMN",
        help="of progress.csv (the win rates and exploitability)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        action="extend",
        nargs="+",
        default=[],
        metavar="FILE",
        help="a page (.html), the figure (.pdf, .svg, .png) or the curves (.csv)",
    )
    common.add_formats(parser, csv=True)


def run(options: Namespace) -> None:
    for path in options.out:
        check_target(path)
    result = compare(*options.sources, metrics=options.metric)
    for path in options.out:
        result.save(path)
    for name, reason in result.left_out.items():
        print(printable(f"left out {name}: {reason}"), file=sys.stderr)
    if options.json:
        output.print_json(result.summary())
    elif options.csv:
        output.print_csv(result.rows())
    else:
        print(result)
