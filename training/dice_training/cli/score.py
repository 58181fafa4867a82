from argparse import ArgumentParser, Namespace
from pathlib import Path

from dice_training.cli import common, output
from dice_training.scores.scores import check_page
from dice_training.scores.scoring import score
from dice_training.scores.suites import shipped_suites


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("agents", nargs="*", metavar="AGENT", help=f"a sweep, {common.AGENT_HELP}")
    parser.add_argument(
        "--suite",
        metavar="NAME",
        help="a shipped suite or a YAML file (the one for the agent's table)",
    )
    parser.add_argument("--list", action="store_true", help="list the shipped suites")
    common.add_game_name(parser, "needed unless an agent or --suite says which game it is")
    common.add_settings(parser, "an option that only adds to the observation, or chooses the suite")
    common.add_pickle(parser)
    for flag, meaning in (
        ("--games", "for each scenario; the score is then not standard (the suite's)"),
        ("--seed", "of the deals; the score is then not standard (the suite's)"),
        (
            "--exploiter-games",
            "0 leaves the exploiter out; others are not standard (the suite's)",
        ),
        ("--processes", "the results do not depend on it (one for each core)"),
    ):
        parser.add_argument(flag, type=common.whole_number, metavar="N", help=meaning)
    common.add_concurrency(parser)
    parser.add_argument(
        "--save", type=Path, metavar="FILE", help="keep the work in a file, and go on from it"
    )
    parser.add_argument(
        "--out", type=Path, metavar="PAGE", help="write a page (.html), a PDF figure and their data"
    )
    common.add_formats(parser, csv=True)


def run(options: Namespace) -> None:
    if options.list:
        _list_suites(options)
        return
    if options.out:
        check_page(options.out)
    with common.fraction_bar("scoring") as progress:
        result = score(
            options.agents,
            options.suite,
            env=options.game,
            options=common.game_options(options.set),
            games=options.games,
            seed=options.seed,
            exploiter_games=options.exploiter_games,
            processes=options.processes,
            concurrency=options.concurrency,
            save_to=options.save,
            allow_pickle=options.allow_pickle,
            progress=progress,
        )
    if options.json:
        output.print_json(result.summary())
    elif options.csv:
        output.print_csv(result.rows())
    else:
        print(result)
    if options.out:
        result.save(options.out)


def _list_suites(options: Namespace) -> None:
    if options.agents or options.suite or options.out or options.save:
        raise ValueError("--list only lists the suites; leave it out to score an agent")
    suites = [
        each
        for each in shipped_suites().values()
        if not options.game or each.game.name == options.game.name
    ]
    if options.json:
        output.print_json([each.summary() for each in suites])
        return
    header = ["suite", "scenarios", "games", "description"]
    rows = [
        [each.name, len(each.scenarios), sum(s.games for s in each.scenarios), each.description]
        for each in suites
    ]
    if options.csv:
        output.print_csv([dict(zip(header, row, strict=True)) for row in rows])
    else:
        output.print_table(header, rows)
