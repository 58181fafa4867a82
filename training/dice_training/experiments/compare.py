"""Runs that differ only in their seed, as groups with intervals."""

import os
import re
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
from dice_training.experiments.groups import OTHER_LOGS, Estimate, Group, differences, estimate
from dice_training.experiments.plan import shown
from dice_training.storage.archive import read_archive, reading
from dice_training.storage.progress import STEPS
from dice_training.storage.run_folder import RUN_CONFIG, RUN_LOG, SCHEDULES, RunFolder

JUDGED = ("eval/", "exploitability/")
NEUTRAL_KEYS = ("seed", "time_limit", "checkpoint_every", "device", "threads")
# These are not config keys. They set apart the runs whose `total_steps` changed on resuming.
LENGTHENED, RESCHEDULED = "lengthened_from", "rescheduled_from"
UNKNOWN_GAME = "an unnamed game"
_NO_MAJORITY = object()  # which equals no setting's value

Source = str | os.PathLike[str]


class _Run(NamedTuple):
    path: Path
    game: str
    seed: int
    settings: dict[str, Any]
    finished: bool
    series: dict[str, dict[int, float]]  # by metric, and then by step

    @property
    def is_foreign(self) -> bool:
        return OTHER_LOGS in self.settings


def compare(*sources: Source | Iterable[Source], metrics: Iterable[str] = ()) -> Comparison:
    """Group runs that differ only in their seed, and estimate what each group logged.

    It reads only logs and checkpoints, and imports nothing that they name. Where some of a group's
    runs have finished, the others are left out, and listed.

    Grouping ignores `time_limit`, `checkpoint_every`, `device` and `threads`, and takes
    `processes: auto` as the number that it chose. A run that was resumed with another
    `total_steps` has a group of its own. The group's name has `lengthened_from` if the run had
    reached the earlier total, and otherwise `rescheduled_from`. For a run of release 0.1.0, this is
    read from its `step_*` checkpoints.

    Any other folder with a progress.csv is a run of another trainer, such as Stable-Baselines3.
    Those in one parent folder are a group. Its curves have the steps of its first log, and the
    other logs are interpolated there.

    A group's interval is Student's t over its seeds, and a difference's is Welch's t, with
    Bonferroni's correction for all pairs. In simulations with 2 to 10 normally scattered seeds,
    these intervals cover the truth at least 93% of the time.

    Args:
        *sources: Run folders, sweeps, any folders that have runs below them, or lists of those.
        metrics: Columns of progress.csv. By default, every win rate and exploitability. With other
            trainers' logs, it is those that all runs have, or else their common `rollout/` columns.

    Returns:
        The groups, with their curves and their last values, and the differences between them.

    Raises:
        ValueError: If the runs are of different games, there are none, none logged a metric, or
            another trainer's logs have no metric in common with the rest.
    """
    runs, left_out = [], {}
    for path in dict.fromkeys(_find_runs(sources)):
        try:
            runs.append(_read_run(path) if RunFolder(path).is_run() else _read_other_log(path))
        except (OSError, ValueError) as error:
            left_out[str(path)] = str(error)
    if len(games := {run.game: run.path for run in runs if not run.is_foreign}) > 1:
        which = ", and ".join(f"{path} plays {game}" for game, path in games.items())
        raise ValueError(f"runs of different games are not compared: {which}")
    logged = list(dict.fromkeys(metric for run in runs for metric in run.series))
    asked = [metrics] if isinstance(metrics, str) else dict.fromkeys(metrics)
    chosen = [check_choice("a metric", each, logged) for each in asked if runs]
    grouped = _grouped(runs)
    if any(run.is_foreign for run in runs):
        chosen = _common_metrics(grouped, chosen)
    chosen = chosen or [metric for metric in logged if metric.startswith(JUDGED)]
    groups = [kept for each in grouped if (kept := _comparable(each, chosen, left_out))]
    if not groups:
        why = "".join(f"; {path}: {reason}" for path, reason in list(left_out.items())[:3])
        raise ValueError(f"there are no evaluated runs to compare{why}")
    settings = [group[0].settings for group in groups if not group[0].is_foreign]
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
    return Comparison(next(iter(games), UNKNOWN_GAME), chosen, summed, left_out, found, shared)


def runs_below(folder: Path, with_other_logs: bool = False) -> list[Path]:
    """At any depth, our own first. Raises if there are none."""
    below = sorted(path.parent for path in folder.rglob(RUN_CONFIG))
    own = [path for path in below if RunFolder(path).is_run()]
    logs = sorted(path.parent for path in folder.rglob(RUN_LOG)) if with_other_logs else []
    others = [path for path in logs if not any(map(path.is_relative_to, own))]
    if not (found := own + others):
        raise ValueError(f"{folder} is not a run, and has none below it")
    return found


def _find_runs(sources: Iterable[Source | Iterable[Source]]) -> Iterator[Path]:
    for source in sources:
        if not isinstance(source, str | os.PathLike):
            yield from _find_runs(source)
        elif RunFolder(folder := Path(source)).is_run():
            yield folder
        else:
            yield from runs_below(folder, with_other_logs=True)


def _read_run(path: Path) -> _Run:
    """The settings come from the checkpoint, since people can edit config.yaml."""
    folder = RunFolder(path)
    content = read_archive(folder.latest, "checkpoint")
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
        _series(folder),
    )


def _read_other_log(path: Path) -> _Run:
    """Such a log names no seed, so the number that ends its folder's name stands for that."""
    series = _series(RunFolder(path))
    number = re.search(r"\d+$", path.resolve().name)
    group = {OTHER_LOGS: os.path.normpath(path / "..")}
    return _Run(path, UNKNOWN_GAME, int(number[0]) if number else 0, group, True, series)


def _series(folder: RunFolder) -> dict[str, dict[int, float]]:
    series: dict[str, dict[int, float]] = defaultdict(dict)
    for row in folder.read_log():
        for metric, value in row.items():
            if metric != STEPS and np.isfinite(value):
                series[metric][int(row[STEPS])] = value
    return dict(series)


def _common_metrics(groups: list[list[_Run]], asked: list[str]) -> list[str]:
    """Other trainers name their columns as they like, so only shared ones can be compared."""
    columns = [dict.fromkeys(metric for run in group for metric in run.series) for group in groups]
    common = [metric for metric in columns[0] if all(metric in each for each in columns)]
    if asked and all(each.keys() & asked for each in columns):
        return asked
    for start in () if asked else (JUDGED, "rollout/"):
        if found := [metric for metric in common if metric.startswith(start)]:
            return found
    wanted, has = (*JUDGED, "rollout/", *asked), []
    for group, each in zip(groups, columns, strict=True):
        names = ", ".join(metric for metric in each if metric.startswith(wanted))
        has.append(f"{group[0].path} has {names or 'none'}")
    raise ValueError(
        f"these logs have no result in common: {'; '.join(has)}. Log it under one name in all"
        + f", or choose a metric among {', '.join(common)}" * bool(common)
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


def _grouped(runs: list[_Run]) -> list[list[_Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[repr(sorted(run.settings.items()))].append(run)
    return [_aligned(group) if group[0].is_foreign else group for group in groups.values()]


def _aligned(logs: list[_Run]) -> list[_Run]:
    """With distinct seeds, and common steps. A trainer may write a row whenever a game ends."""
    if len({log.seed for log in logs}) < len(logs):
        logs = [log._replace(seed=number) for number, log in enumerate(logs)]
    aligned = [log._replace(series={}) for log in logs]
    for metric in dict.fromkeys(metric for log in logs for metric in log.series):
        having = {at: log.series[metric] for at, log in enumerate(logs) if metric in log.series}
        first, last = max(map(min, having.values())), min(map(max, having.values()))
        steps = [step for step in next(iter(having.values())) if first <= step <= last]
        for at, series in having.items():
            values = np.interp(steps, own := sorted(series), [series[step] for step in own])
            aligned[at].series[metric] = dict(zip(steps, values.tolist(), strict=True))
    return aligned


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
    if runs[0].is_foreign:
        name, settings = runs[0].settings[OTHER_LOGS], runs[0].settings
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
