import shlex
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from dice_training.cli import common
from dice_training.config.yaml_text import parse_yaml
from dice_training.experiments.sweep import SweepRun, sweep
from dice_training.experiments.task import FAILED, STOPPED
from dice_training.wording import printable


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="as for dice train")
    parser.add_argument(
        "--vary",
        action="extend",
        nargs="+",
        default=[],
        metavar="KEY=A,B",
        help="values to try, in every combination",
    )
    parser.add_argument(
        "--seeds",
        type=common.whole_number,
        metavar="N",
        help="for each setting, counting up from the config's seed (1)",
    )
    common.add_settings(parser, "a config key for all runs, like total_steps=1e6")
    parser.add_argument(
        "--jobs", type=common.whole_number, metavar="N", help="runs at once (one for each core)"
    )
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="FOLDER",
        help="the same command goes on with it, or shares its runs",
    )


def run(options: Namespace) -> int:
    ended: list[SweepRun] = []

    def report(run: SweepRun, total: int) -> None:
        ended.append(run)
        line = f"{len(ended)}/{total} {run.status}: {run.path}" + (
            f": {run.error}" if run.error else ""
        )
        print(printable(line), file=sys.stderr)

    vary = _parse_vary(options.vary)
    sweep(
        options.config, options.out, vary, options.seeds, options.set, options.jobs, progress=report
    )
    failed, stopped = (sum(run.status == status for run in ended) for status in (FAILED, STOPPED))
    notes = [f"{failed} of {len(ended)} runs failed; see their .log files."] * bool(failed)
    notes += [f"{stopped} met their time limit; the same command goes on with them."] * bool(
        stopped
    )
    print(*notes, f"Next: dice compare {shlex.quote(str(options.out))}", file=sys.stderr)
    print(options.out)
    return 1 if failed else 0


def _parse_vary(arguments: list[str]) -> dict[str, list[Any]]:
    vary: dict[str, list[Any]] = {}
    for argument in arguments:
        key, equals, values = (part.strip() for part in argument.partition("="))
        if not (key and equals and values):
            raise ValueError(f"--vary takes KEY=A,B, like ppo.ent_coef=0.01,0.1, not {argument!r}")
        if key in vary:
            raise ValueError(f"--vary repeats the key {key!r}; give all its values at once")
        vary[key] = parse_yaml(f"[{values}]", f"--vary {key}")
    return vary
