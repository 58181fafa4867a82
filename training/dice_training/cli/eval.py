from argparse import ArgumentParser, Namespace
from typing import Any

from dice_envs.game import Game
from dice_training.cli import common, output
from dice_training.evaluation.deals import match_seed
from dice_training.evaluation.matches import MatchResult, play_match
from dice_training.evaluation.wording import (
    game_title,
    percent,
    percent_range,
    printable,
    statistic,
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", help=common.AGENT_HELP)
    common.add_against(parser, "each in turn takes all the other seats (every bot)")
    parser.add_argument(
        "--table",
        action="append",
        nargs="+",
        default=[],
        metavar="AGENT",
        help="a mixed table: one for each seat after the agent's",
    )
    common.add_game(parser)
    common.add_match(parser, games=2000)
    common.add_concurrency(parser)
    common.add_save(parser)
    common.add_formats(parser, csv=True)


def run(options: Namespace) -> None:
    game = _choose_game(options)
    against = options.against or (() if options.table else game.bots)
    tables = [*([spec] * (game.num_players - 1) for spec in against), *options.table]
    specs = list(dict.fromkeys(spec for table in tables for spec in table))
    agent, *loaded = common.load_agents(options, [options.agent, *specs], game)
    matches = []
    with common.games_bar(options.games * len(tables)) as bar:
        for number, table in enumerate(tables):
            opponents = [loaded[specs.index(spec)] for spec in table]
            match = play_match(
                game,
                agent,
                opponents,
                options.games,
                match_seed(options.seed, number, [agent, *opponents]),
                progress=bar.update,
                concurrency=options.concurrency,
                save_to=options.save,
            )
            matches.append(match)
    if options.json:
        about = {"agent": matches[0].agent, "game": game.name, "options": game.option_values()}
        results = [match.summary() for match in matches]
        output.print_json(about | {"seed": options.seed, "results": results})
    elif options.csv:
        output.print_csv([_csv_row(match, bool(options.table)) for match in matches])
    else:
        _print_tables(game, matches)
        for match, table in zip(matches, tables, strict=True):
            if table in options.table or any(share.invalid_replies for share in match.table):
                _print_shares(match)


def _choose_game(options: Namespace) -> Game:
    """A mixed table says how many play, unless --set does."""
    seated = [spec for table in options.table for spec in table]
    game = common.choose_game(options, [options.agent, *options.against, *seated])
    if options.table and "num_players" not in common.game_options(options.set):
        game = game.with_options(num_players=len(options.table[0]) + 1)
    for table in options.table:
        if len(table) != game.num_players - 1:
            raise ValueError(
                f"with {game.num_players} players, --table takes one agent for each of the "
                f"{game.num_players - 1} other seats, not {len(table)}"
            )
    return game


def _csv_row(match: MatchResult, is_mixed: bool) -> dict[str, Any]:
    row = output.csv_row(match) | {"invalid_replies": match.invalid_replies}
    for place, share in enumerate(match.table[1:] if is_mixed else (), 1):
        cells = share.agent, share.win_rate, *share.interval, share.invalid_replies
        columns = "name", "win_rate", "low", "high", "invalid_replies"
        row |= {f"opponent_{place}_{key}": cell for key, cell in zip(columns, cells, strict=True)}
    return row


def _print_shares(match: MatchResult) -> None:
    print()
    output.print_table(
        ["round the table", "win rate", "95% interval", "invalid replies"],
        [
            [each.agent, percent(each.win_rate), percent_range(each.interval), each.invalid_replies]
            for each in match.table
        ],
    )


def _print_tables(game: Game, matches: list[MatchResult]) -> None:
    even = percent(1 / game.num_players)
    print(f"{printable(matches[0].agent)} in {game_title(game)} (an even share is {even})\n")
    output.print_table(
        [
            "opponent",
            "games",
            "win rate",
            "95% interval",
            "unfinished",
            "by seat, first mover first",
        ],
        [
            [
                *(match.opponent, f"{match.games:,}", percent(match.win_rate)),
                *(percent_range(match.interval), match.unfinished),
                " ".join(percent(rate).rjust(6) for rate in match.by_seat),
            ]
            for match in matches
        ],
    )
    if not game.stats:
        return
    print()
    output.print_table(
        ["style against", *(name.replace("_", " ") for name in game.stats)],
        [
            [match.opponent, *(statistic(*pair) for pair in match.style.items())]
            for match in matches
        ],
    )
