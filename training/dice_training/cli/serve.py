from argparse import ArgumentParser, Namespace

from dice_training.cli import common
from dice_training.play.app import create_app
from dice_training.play.server import PORT, serve


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "agents",
        nargs="*",
        metavar="AGENT",
        help="runs, files or my_module:factory to offer beside the bots and the shipped agents",
    )
    parser.add_argument(
        "--port", type=common.whole_number, default=PORT, help=f"0 picks a free one ({PORT})"
    )
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (127.0.0.1)")
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="another name that browsers may reach the server by",
    )
    parser.add_argument(
        "--seed", type=common.whole_number, metavar="S", help="of the rolls (random)"
    )
    common.add_game_name(parser, "one of your own, to offer too")
    common.add_pickle(parser)
    common.add_save(parser)


def run(options: Namespace) -> None:
    app = create_app(
        options.agents,
        hosts=[options.host, *options.allow_host],
        save_to=options.save,
        seed=options.seed,
        allow_pickle=options.allow_pickle,
    )
    serve(app, options.host, options.port)
