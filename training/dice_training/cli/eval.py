from argparse import ArgumentParser, Namespace

from dice_envs.game import Game
from dice_envs.players import Player
from dice_training.cli import common, output
from dice_training.evaluation.matches import MatchResult, fallback_share, result_name
from dice_training.evaluation.provenance import origin_of, provenance
from dice_training.wording import (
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
    common.add_save(parser, resumes=True)
    common.add_formats(parser, csv=True)


def run(options: Namespace) -> None:
    game = _choose_game(options)
    against = options.against or (() if options.table else game.bots)
    tables = [*([spec] * (game.num_players - 1) for spec in against), *options.table]
    specs = list(dict.fromkeys(spec for table in tables for spec in table))
    agent, *loaded = common.load_entrants(options, [options.agent, *specs], game)
    origins = provenance(game, [origin_of(spec, game) for spec in (options.agent, *specs)])
    are_mixed = [False] * len(against) + [True] * len(options.table)
    lineups = [
        [agent, *(loaded[specs.index(spec)]._replace(draws_alone=is_mixed) for spec in table)]
        for table, is_mixed in zip(tables, are_mixed, strict=True)
    ]

    def show(matches: list[MatchResult]) -> None:
        name = result_name(agent.name, fallback_share(match.table[0] for match in matches))
        if options.json:
            about = {"agent": name, "game": game.name, "options": game.option_values()}
            run = {"seed": options.seed, "complete": len(matches) == len(lineups)}
            results = [match.summary() for match in matches]
            output.print_json({**about, **run, "provenance": origins, "results": results})
        elif options.csv:
            output.print_csv([output.csv_row(each) | output.csv_places(each) for each in matches])
        else:
            _print_tables(game, name, matches)
            for match, table, lineup in zip(matches, tables, lineups, strict=False):
                if table in options.table or any(isinstance(e.player, Player) for e in lineup):
                    print()
                    output.print_shares(match)

    show(common.run_matches(options, game, lineups, show))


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


def _print_tables(game: Game, name: str, matches: list[MatchResult]) -> None:
    even = percent(1 / game.num_players)
    print(f"{printable(name)} in {game_title(game)} (an even share is {even})\n")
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
