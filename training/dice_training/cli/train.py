import shlex
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dice_envs.population import POPULATION
from dice_training.agents.loading import built_in
from dice_training.cli.common import add_game_name, add_settings, check_game_is
from dice_training.cli.output import print_json
from dice_training.config import load_config, shipped_configs
from dice_training.runs.plan import check_named_agents
from dice_training.runs.processes import keep_freed_memory, launch
from dice_training.runs.train import train
from dice_training.storage.run_folder import RUN_CONFIG, RunFolder


def add_arguments(parser: ArgumentParser) -> None:
    shipped = ", ".join(shipped_configs())
    parser.add_argument("config", metavar="CONFIG", help=f"a YAML file, a run, or one of {shipped}")
    add_settings(parser, "a config key, like ppo.learning_rate=3e-4")
    add_game_name(parser, "a run's, if it is one of your own")
    parser.add_argument("--out", type=Path, metavar="RUN", help="the run folder (runs/CONFIG)")
    parser.add_argument(
        "--resume", action="store_true", help="continue the run in that folder, or start it"
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--dry-run", action="store_true", help="print the resolved config and stop")
    output.add_argument(
        "--json", action="store_true", help="print whether the run finished, and its evaluation"
    )


def run(options: Namespace) -> None:
    source, out = _source_and_folder(options)
    config = load_config(source, options.set)
    check_game_is(config.make_game(), options.game, options.config)
    if options.dry_run:
        # A run that has begun no longer needs the files that it began from.
        has_begun = (options.resume or out == Path(source)) and RunFolder(out).latest.exists()
        print((config if has_begun else check_named_agents(config)).to_yaml(), end="")
        return
    if options.resume and not out.exists() and launch().rank == 0:
        print(f"There is no run in {out} yet, so this starts one.", file=sys.stderr)
    keep_freed_memory()
    result = train(config, out, options.resume)
    if launch().rank == 0:
        is_a_name = str(result.path) in (*shipped_configs(), *built_in(), POPULATION)
        folder = shlex.quote("./" * is_a_name + str(result.path))
        state, command = ("Trained for", f"eval {folder}")
        if not result.finished:
            state, command = ("Stopped and saved after", f"train {folder} --resume")
        print(f"{state} {result.steps:,} steps. Next: dice {command}", file=sys.stderr)
        if options.json:
            ending = {key: getattr(result, key) for key in ("steps", "finished", "evaluation")}
            print_json({"path": str(result.path), **ending})
        else:
            print(result.path)


def _source_and_folder(options: Namespace) -> tuple[str, Path]:
    """Where the config comes from, and the run's folder. A resumed run stays where it is."""
    source, path = options.config, Path(options.config)
    usual, is_shipped = Path("runs", path.stem), source in shipped_configs()
    if options.out:
        return source, options.out
    if options.resume and path.name == RUN_CONFIG and RunFolder(path.parent).is_run():
        return source, path.parent
    if options.resume and is_shipped and RunFolder(path).is_run():
        if RunFolder(usual).is_run():
            raise ValueError(f"{source} could mean two runs; name ./{source} or {usual}")
        return f"./{source}", path
    return source, path if path.is_dir() and not is_shipped else usual
