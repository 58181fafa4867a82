import io
import sys
import warnings
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from dice_envs.runtime.checks import check_integer
from dice_envs.text.wording import seat_name
from dice_training.cli import common
from dice_training.play.server import PORT, serve
from dice_training.play.session import Session
from dice_training.storage.episodes import check_new_dataset, export_minari
from dice_training.storage.files import check_new_file, write_atomically
from dice_training.storage.replays import Replay, ReplayFile, read_replays, replay_arrays
from dice_training.wording import game_title, printable

MOVE_MS, EVENT_MS, END_MS = 900, 2400, 4000
MOST_FRAMES = 3000


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="games saved with --save")
    parser.add_argument("--number", type=common.whole_number, metavar="N", help="which game (1)")
    parser.add_argument("--seat", type=common.whole_number, help="show only what this seat saw")
    common.add_game_name(parser, "the file's, if it is one of your own")
    target = parser.add_mutually_exclusive_group()
    target.add_argument("--browser", action="store_true", help="step through it in the browser")
    target.add_argument("--gif", type=Path, metavar="FILE", help="write it as a GIF")
    target.add_argument(
        "--arrays", type=Path, metavar="FILE", help="write all games as a NumPy .npz"
    )
    target.add_argument(
        "--minari", metavar="DATASET_ID", help="write all games as a Minari dataset"
    )
    parser.add_argument(
        "--port", type=common.whole_number, default=PORT, help=f"for --browser ({PORT})"
    )


def run(options: Namespace) -> None:
    if out := options.gif or options.arrays:
        check_new_file(out)
    if options.minari is not None:
        check_new_dataset(options.minari)
        export_minari(_all_games(options, "--minari"), options.minari)
        print(options.minari)
        return
    if options.arrays:
        _write_arrays(options)
        return
    replays = ReplayFile(options.file)
    number = check_integer(
        "--number", 1 if options.number is None else options.number, 1, len(replays)
    )
    replay = replays[number - 1]
    common.check_game_is(replay.game, options.game, options.file)
    if options.seat is not None:
        check_integer("--seat", options.seat, 0, replay.game.num_players - 1)
    buffer = io.BytesIO()
    if options.browser:
        from dice_training.play.app import create_replay_app

        app = create_replay_app(replays, number, options.seat)
        serve(app, "127.0.0.1", options.port)
    elif options.gif:
        _write_gif(replay, options.seat, buffer)
    else:
        _step_through(replay, options.seat, f"Game {number} of {len(replays)}")
    if out:
        write_atomically(out, buffer.getvalue())
        print(out)


def _all_games(options: Namespace, flag: str) -> list[Replay]:
    if options.number is not None or options.seat is not None:
        warnings.warn(
            f"{flag} writes every game and seat, whatever --number and --seat say", stacklevel=1
        )
    replays = read_replays(options.file)
    common.check_game_is(replays[0].game, options.game, options.file)
    return replays


def _write_arrays(options: Namespace) -> None:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **replay_arrays(_all_games(options, "--arrays")))
    write_atomically(options.arrays, buffer.getvalue())
    print(options.arrays)


def _step_through(replay: Replay, seat: int | None, title: str) -> None:
    session, pause = Session.at_start_of(replay), sys.stdin.isatty() and sys.stdout.isatty()
    print(f"{title}: {game_title(replay.game)}")
    print(", ".join(f"{seat_name(n)}: {printable(name)}" for n, name in enumerate(replay.players)))
    for action in replay.actions:
        print(f"\n{replay.game.describe(*session.views(seat))}")
        try:
            answer = input("[Enter: next, a: all the rest, q: quit] ").strip() if pause else "a"
        except EOFError:
            return
        if answer == "q":
            return
        pause = answer != "a"
        print(*session.play(action), sep="\n")


def _write_gif(replay: Replay, seat: int | None, file: io.BytesIO) -> None:
    if len(replay.actions) > MOST_FRAMES:
        raise ValueError(
            f"this game has over {MOST_FRAMES} moves, too many for a GIF; use --browser"
        )
    game, session = replay.game, Session.at_start_of(replay)
    frames, durations = [game.draw(*session.views(seat)).quantize(128, 2)], [MOVE_MS]
    for action in replay.actions:
        session.play(action)
        frames.append(game.draw(*session.views(seat)).quantize(128, 2))
        durations.append(EVENT_MS if session.revealed else MOVE_MS)
    durations[-1] = END_MS
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
