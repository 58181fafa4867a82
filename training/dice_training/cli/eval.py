from argparse import ArgumentParser, Namespace

from dice_envs.game import Game
from dice_training.cli import common, output
from dice_training.evaluation.matches import MatchResult, play_match
from dice_training.evaluation.wording import (
    game_title,
    percent,
    percent_range,
    printable,
    statistic,
)
from dice_training.storage.replays import check_replay_file, save_replays


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", help=common.AGENT_HELP)
    common.add_against(parser, "each in turn takes all the other seats (every bot)")
    common.add_game(parser)
    common.add_match(parser, games=2000)
    common.add_save(parser)
    common.add_formats(parser, csv=True)


def run(options: Namespace) -> None:
    game = common.choose_game(options, [options.agent, *options.against])
    specs = [options.agent, *(options.against or game.bots)]
    agent, *opponents = common.load_agents(options, specs, game)
    if options.save:
        check_replay_file(options.save)
    matches, record = [], bool(options.save)
    with common.games_bar(options.games * len(opponents)) as bar:
        for opponent in opponents:
            rules = (game, agent, opponent, options.games, options.seed)
            matches.append(play_match(*rules, record=record, progress=bar.update))
    if options.json:
        about = {"agent": matches[0].agent, "game": game.name, "options": game.option_values()}
        results = [match.summary() for match in matches]
        output.print_json(about | {"seed": options.seed, "results": results})
    elif options.csv:
        output.print_csv([output.csv_row(match) for match in matches])
    else:
        _print_tables(game, matches)
    if options.save:
        save_replays(options.save, (replay for match in matches for replay in match.replays))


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
