"""The `dice` command. Data goes to stdout and progress to stderr."""

import argparse
import contextvars
import importlib
import os
import re
import shlex
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import NoReturn

from dice_training.cli.terminal import reliable_interrupts, tolerant_streams
from dice_training.extras import missing_library

COMMANDS = {
    "train": "train an agent by PPO self-play, or by an algorithm of your own",
    "sweep": "train every combination of some settings, over several seeds",
    "compare": "compare runs and sweeps, with intervals over their seeds",
    "eval": "play an agent against others",
    "score": "score agents on a fixed suite of held-out opponents",
    "tournament": "play several agents against each other, and rate them",
    "solve": "find an equilibrium of a small two-player game",
    "exploitability": "measure what a best response gains against an agent",
    "report": "write a run's results as one HTML page",
    "export": "write a network as ONNX or as a Stable-Baselines3 zip",
    "play": "play in the terminal",
    "serve": "play in the browser",
    "replay": "step through saved games, or turn them into a GIF or arrays",
    "bench": "measure speed beside other libraries",
}
WITHOUT_SETTINGS = ("compare", "report", "serve", "replay", "bench")
MISTAKE, FAILURE, INTERRUPTED = 2, 1, 130


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    try:
        with reliable_interrupts(), tolerant_streams():
            return contextvars.copy_context().run(_run, arguments)
    except ModuleNotFoundError as error:
        return _complain(missing_library(error), MISTAKE)
    except BrokenPipeError:
        return FAILURE
    except (ValueError, OSError) as error:
        return _complain(error, MISTAKE, _settings_hint(str(error), arguments))
    except FloatingPointError as error:
        return _complain(error, FAILURE)
    except MemoryError:
        return _complain("this machine ran out of memory; ask for less", FAILURE)
    except KeyboardInterrupt:
        return _complain("interrupted", INTERRUPTED)


def run_command(*arguments: str) -> int:
    """What a process runs that a sweep has started."""
    return main(arguments)


def _run(arguments: list[str]) -> int:
    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> NoReturn:
            hint = _settings_hint(message, arguments) or _flag_hint(message, arguments)
            super().error(message + hint)

    parser = Parser(prog="dice", description="Train, judge and play agents for dice games.")
    parser.add_argument("--version", action="version", version=f"dice-envs {version('dice-envs')}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            allow_abbrev=name != "sweep",  # where --seed would pass for --seeds
        )
        # Only the chosen command is imported, which keeps the others' libraries out of its way.
        if arguments[:1] == [name]:
            module = importlib.import_module(f"dice_training.cli.{name}")
            module.add_arguments(command)
            command.add_argument(
                "--trust-code",
                action="store_true",
                help="let stored files import the classes that they name",
            )
            command.add_argument(
                "--import",
                action="append",
                default=[],
                dest="imports",
                metavar="MODULE:CLASS",
                help="import a network or algorithm of your own that a stored file names",
            )
            command.set_defaults(run=module.run)
    options = parser.parse_args(arguments)

    from threadpoolctl import threadpool_limits

    from dice_envs.errors import IN_A_COMMAND
    from dice_envs.runtime.imports import import_named, trust_code

    # Our matrices are small: more threads would mostly spin.
    with threadpool_limits(1, "blas"), trust_code(options.trust_code):
        IN_A_COMMAND.set(True)
        for spec in options.imports:
            import_named(spec if ":" in spec else f"{spec}:__name__")
        return options.run(options) or 0


def _settings_hint(complaint: str, arguments: list[str]) -> str:
    """Advice, if the complaint is about an argument like KEY=VALUE that lacks its --set."""
    flag, strays = "", []
    for argument in arguments[1:]:
        if argument.startswith("--"):
            flag = argument
        elif (
            re.match(r"\+{0,2}[A-Za-z_][\w.]*=", argument)
            and flag not in ("--set", "--vary")
            and not os.path.exists(argument)  # The runs of a sweep have such names.
        ):
            strays.append(argument)
    if not any(stray.partition("=")[0] + "=" in complaint for stray in strays):
        return ""
    example = shlex.join(stray.lstrip("+") for stray in strays)
    if arguments[0] in WITHOUT_SETTINGS:
        return f"\ndice {arguments[0]} takes no KEY=VALUE settings, and has no --set"
    return f"\nSettings go after --set, as in: --set {example}"


def _flag_hint(complaint: str, arguments: list[str]) -> str:
    """Advice, if the complaint is about a flag that is really a config key or a game's option."""
    found = re.search(r"unrecognized arguments:.*? --([\w.-]+)[ =]([^-\s]\S*)", complaint)
    if not found or arguments[0] in WITHOUT_SETTINGS:
        return ""
    from dice_training.config.messages import full_key

    key = full_key(found[1].replace("-", "_"))
    if key and (key.startswith("env.") or arguments[0] in ("train", "sweep")):
        return f"\nSettings go after --set, as in: --set {shlex.quote(f'{key}={found[2]}')}"
    return ""


def _complain(problem: object, status: int, hint: str = "") -> int:
    if os.environ.get("DICE_TRACEBACK"):
        raise
    if isinstance(problem, OSError) and problem.strerror:
        problem = (
            f"{problem.filename}: {problem.strerror}" if problem.filename else problem.strerror
        )
    with tolerant_streams():
        print(f"dice: {problem}{hint}", file=sys.stderr)
    return status
