import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dice_training.cli import common, output
from dice_training.evaluation.equilibria import SECONDS, TARGET, solve
from dice_training.games.registry import games_with
from dice_training.storage.files import check_new_file
from dice_training.wording import game_title


def add_arguments(parser: ArgumentParser) -> None:
    common.add_game_name(parser, f"one that has a solver ({games_with('solve')[0].name})")
    common.add_settings(parser, "a game option, like env.num_dice=[2,1]")
    parser.add_argument(
        "--target", type=float, default=TARGET, help=f"stop at this exploitability ({TARGET})"
    )
    parser.add_argument(
        "--seconds", type=float, default=SECONDS, help=f"or after this long a round ({SECONDS:g})"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="save the strategy, as an agent")
    common.add_formats(parser)


def run(options: Namespace) -> None:
    options.game = options.game or games_with("solve")[0]
    game = common.choose_game(options, [])
    if options.out:
        check_new_file(options.out)
    with common.fraction_bar("solving") as progress:
        solution = solve(game, options.target, options.seconds, progress=progress)
    if options.out:
        solution.agent.save(options.out)
        print(f"Saved. Next: dice eval {options.out}", file=sys.stderr)
    if options.json:
        output.print_json({"game": game.name, "options": game.option_values()} | solution.summary())
        return
    print(f"{game_title(game)}: one round's value to its opener, on a scale of ±1\n")
    print(solution.table())
