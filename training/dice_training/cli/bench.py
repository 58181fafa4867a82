import platform
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from importlib.util import find_spec

from dice_envs.runtime.checks import check_choice, check_positive
from dice_training.cli import common, output

GROUPS = (
    *("engines", "steps", "vectors", "scaling", "startup"),
    *("solving", "matches", "files", "training", "cores"),
)
NEED_OPEN_SPIEL = {"engines", "steps", "solving", "matches"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)} (all)")
    parser.add_argument("--seconds", type=float, default=2.0, help="for each rate (2)")
    parser.add_argument(
        "--stock-seconds", type=float, default=600.0, help="that any one run may train (600)"
    )
    common.add_formats(parser)


def run(options: Namespace) -> None:
    groups = [check_choice("a group", group, GROUPS) for group in options.groups or GROUPS]
    seconds = check_positive("--seconds", options.seconds)
    stock_seconds = check_positive("--stock-seconds", options.stock_seconds)
    if NEED_OPEN_SPIEL & set(groups) and not find_spec("pyspiel"):
        raise ModuleNotFoundError(name="pyspiel")

    from dice_training.bench import cores, environments, interfaces, judging, learning
    from dice_training.runs.processes import keep_freed_memory

    keep_freed_memory()
    homes = {"training": learning, "cores": cores, "solving": judging, "matches": judging}
    homes |= {"steps": interfaces, "files": interfaces}
    rows = []
    for group in groups:
        print(f"measuring {group}", file=sys.stderr)
        measure = getattr(homes.get(group, environments), group)
        rows += measure(stock_seconds if group in ("training", "cores") else seconds)
    if options.json:
        output.print_json({"machine": platform.platform(), "results": list(map(asdict, rows))})
        return
    output.print_table(
        ["measure", "ours", "peer", "unit", "ratio"],
        [[r.name, _figure(r.ours), _figure(r.peer), r.unit, _figure(r.ratio)] for r in rows],
    )
    for row in rows:
        if row.note:
            print(f"{row.name}: {row.note}")


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
