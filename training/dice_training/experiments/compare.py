"""Runs that differ only in their seed, as groups with intervals."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dice_envs.runtime.checks import check_choice
from dice_training.config.changes import flat_keys
from dice_training.config.schema import Config
from dice_training.experiments.comparison import Comparison
from dice_training.experiments.groups import Estimate, Group, differences, estimate
from dice_training.experiments.plan import shown
from dice_training.storage.archive import read_archive, reading
from dice_training.storage.progress import STEPS
from dice_training.storage.run_folder import RUN_CONFIG, SCHEDULES, RunFolder

JUDGED = ("eval/", "exploitability/")
NEUTRAL_KEYS = ("seed", "time_limit", "checkpoint_every", "device", "threads")
# These are not config keys. They set apart the runs whose `total_steps` changed on resuming.
LENGTHENED, RESCHEDULED = "lengthened_from", "rescheduled_from"
_NO_MAJORITY = object()  # which equals no setting's value

Source = str | os.PathLike[str]


class _Run(NamedTuple):
    path: Path
    game: str
    seed: int
    settings: dict[str, Any]
    finished: bool
    series: dict[str, dict[int, float]]  # by metric, and then by step


def compare(*sources: Source | Iterable[Source], metrics: Iterable[str] = ()) -> Comparison:
    """Group runs that differ only in their seed, and estimate what each group logged.

    It reads only logs and checkpoints, and imports nothing that they name. Where some of a group's
    runs have finished, the others are left out, and listed.

    Grouping ignores `time_limit`, `checkpoint_every`, `device` and `threads`, and takes
    `processes: auto` as the number that it chose. A run that was resumed with another
    `total_steps` has a group of its own. The group's name has `lengthened_from` if the run had
    reached the earlier total, and otherwise `rescheduled_from`. For a run of release 0.1.0, this is
    read from its `step_*` checkpoints.

    Args:
        *sources: Run folders, sweeps, any folders that have runs below them, or lists of those.
        metrics: Columns of progress.csv. By default, every win rate and exploitability.

    Returns:
        The groups, with their curves and their last values, and the differences between them.

    Raises:
        ValueError: If the runs are of different games, there are none, or none logged a metric.
    """
    runs, left_out = [], {}
    for path in dict.fromkeys(_find_runs(sources)):
        try:
            runs.append(_read_run(path))
        except (OSError, ValueError) as error:
            left_out[str(path)] = str(error)
    if len(games := {run.game: run.path for run in runs}) > 1:
        which = ", and ".join(f"{path} plays {game}" for game, path in games.items())
        raise ValueError(f"runs of different games are not compared: {which}")
    logged = list(dict.fromkeys(metric for run in runs for metric in run.series))
    asked = [metrics] if isinstance(metrics, str) else dict.fromkeys(metrics)
    chosen = [check_choice("a metric", each, logged) for each in asked if runs]
    chosen = chosen or [metric for metric in logged if metric.startswith(JUDGED)]
    groups = [kept for each in _grouped(runs) if (kept := _comparable(each, chosen, left_out))]
    if not groups:
        why = "".join(f"; {path}: {reason}" for path, reason in list(left_out.items())[:3])
        raise ValueError(f"there are no evaluated runs to compare{why}")
    settings = [group[0].settings for group in groups]
    keys = dict.fromkeys(key for each in settings for key in each)
    varied = [
        key for key in keys if any(each.get(key) != settings[0].get(key) for each in settings)
    ]
    usual = {key: _commonest([each.get(key) for each in settings]) for key in varied}
    usual |= dict.fromkeys(usual.keys() & {LENGTHENED, RESCHEDULED})  # a fresh run needs no label
    summed = [_summed_up(group, usual, chosen) for group in groups]
    found = [each for metric in chosen for each in differences(metric, summed)]
    shared = {key: settings[0].get(key) for key in keys if key not in varied}
    shared |= {
        key: value
        for key, value in usual.items()
        if value is not _NO_MAJORITY and key not in (LENGTHENED, RESCHEDULED)
    }
    return Comparison(runs[0].game, chosen, summed, left_out, found, shared)


def _find_runs(sources: Iterable[Source | Iterable[Source]]) -> Iterator[Path]:
    for source in sources:
        if not isinstance(source, str | os.PathLike):
            yield from _find_runs(source)
        elif RunFolder(folder := Path(source)).is_run():
            yield folder
        else:
            below = sorted(path.parent for path in folder.rglob(RUN_CONFIG))
            if not (found := [path for path in below if RunFolder(path).is_run()]):
                raise ValueError(f"{folder} is not a run, and has none below it")
            yield from found


def _read_run(path: Path) -> _Run:
    """The settings come from the checkpoint, since people can edit config.yaml."""
    folder = RunFolder(path)
    content = read_archive(folder.latest, "checkpoint")
    series: dict[str, dict[int, float]] = defaultdict(dict)
    for row in folder.read_log():
        for metric, value in row.items():
            if metric != STEPS and np.isfinite(value):
                series[metric][int(row[STEPS])] = value
    with reading(folder.latest):
        config, game = Config.model_validate(content["config"]), content["game"]
        values = config.model_dump(exclude={"game", *NEUTRAL_KEYS}) | {"env": game["options"]}
        if config.processes == "auto":  # a run that took several stores their number
            values["processes"] = 1
        steps = int(content["steps"])
    return _Run(
        path,
        f"{game['name']}-v{game['version']}",
        config.seed,
        flat_keys(values) | _schedule_changes(folder, config.total_steps, steps),
        steps >= config.total_steps,
        dict(series),
    )


def _schedule_changes(folder: RunFolder, total_steps: int, steps: int) -> dict[str, list[int]]:
    """The earlier values of `total_steps`, which annealed the run otherwise than a fresh one.

    A run is "lengthened" from a total that it reached, and "rescheduled" from any other.
    """
    reached: dict[int, int] = {}
    # Runs of release 0.1.0 have no note in run.json, but each checkpoint holds its config.
    for at, path in folder.snapshots().items():
        with suppress(OSError, ValueError), reading(path):
            if at <= steps:
                reached[read_archive(path, "checkpoint")["config"]["total_steps"]] = at
    with suppress(ValueError):
        reached |= {int(total): at for total, at in folder.read_record().get(SCHEDULES, {}).items()}
    changes = defaultdict(list)
    for total in sorted(reached.keys() - {total_steps}):
        changes[LENGTHENED if reached[total] >= total else RESCHEDULED].append(total)
    return changes


def _grouped(runs: list[_Run]) -> Iterable[list[_Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[repr(sorted(run.settings.items()))].append(run)
    return groups.values()


def _comparable(runs: list[_Run], metrics: list[str], left_out: dict[str, str]) -> list[_Run]:
    kept: dict[int, _Run] = {}
    for run in runs:
        if not any(metric in run.series for metric in metrics):
            left_out[str(run.path)] = "it has no evaluation yet"
        elif not run.finished and any(other.finished for other in runs):
            left_out[str(run.path)] = "it has not finished, as others of its group have"
        elif run.seed in kept:
            left_out[str(run.path)] = f"it repeats the seed of {kept[run.seed].path}"
        else:
            kept[run.seed] = run
    return [kept[seed] for seed in sorted(kept)]


def _commonest(values: list[Any]) -> Any:
    """The value that most groups have."""
    best = max(values, key=values.count)
    return best if 2 * values.count(best) > len(values) else _NO_MAJORITY


def _summed_up(runs: list[_Run], usual: dict[str, Any], metrics: list[str]) -> Group:
    settings = {key: runs[0].settings.get(key) for key in usual}
    name = " ".join(
        f"{key}={shown(value)}" for key, value in settings.items() if value != usual[key]
    )
    curves = {metric: curve for metric in metrics if (curve := _curve(runs, metric))}
    seeds, paths = [run.seed for run in runs], [str(run.path) for run in runs]
    return Group(name or "base", settings, seeds, paths, all(run.finished for run in runs), curves)


def _curve(runs: list[_Run], metric: str) -> list[Estimate]:
    """An estimate at each step that all the runs logged."""
    ends = [metric.replace("eval/", f"eval_{end}/", 1) for end in ("low", "high")]
    curve = []
    for step in sorted(set.intersection(*(set(run.series.get(metric, ())) for run in runs))):
        values = np.array([run.series[metric][step] for run in runs])
        own = [[run.series.get(end, {}).get(step, values[0]) for end in ends] for run in runs]
        curve.append(estimate(metric, step, values, np.array(own)))
    return curve
