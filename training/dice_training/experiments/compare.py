"""Runs that differ only in their seed, as groups with intervals."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dice_envs.runtime.checks import check_choice
from dice_training.config.schema import as_trained
from dice_training.experiments.comparison import Comparison, Estimate, Group
from dice_training.experiments.plan import shown
from dice_training.runs.claim import flat_keys
from dice_training.storage.archive import read_archive, reading
from dice_training.storage.progress import STEPS
from dice_training.storage.run_folder import RUN_CONFIG, RunFolder

RESAMPLES = 10_000
JUDGED = ("eval/", "exploitability/")
NEUTRAL_KEYS = ("seed", "time_limit", "checkpoint_every", "device", "threads")


class _Run(NamedTuple):
    path: Path
    game: str
    seed: int
    settings: dict[str, Any]
    finished: bool
    series: dict[str, dict[int, float]]  # by metric, and then by step


def compare(*sources: str | os.PathLike[str], metrics: Iterable[str] = ()) -> Comparison:
    """Group runs that differ only in their seed, and estimate what each group logged.

    It reads only logs and configs, and imports nothing that they name. Where some of a group's
    runs have finished, the others are left out, and listed.

    Args:
        *sources: Run folders, sweeps, or any folders that have runs below them.
        metrics: Columns of progress.csv. By default, every win rate and exploitability.

    Returns:
        The groups, with their curves and their last values.

    Raises:
        ValueError: If the runs are of different games, there are none, or none logged a metric.
    """
    runs, left_out = [], {}
    for path in dict.fromkeys(path for source in sources for path in _find_runs(Path(source))):
        try:
            runs.append(_read_run(path))
        except (OSError, ValueError) as error:
            left_out[str(path)] = str(error)
    if len(games := {run.game: run.path for run in runs}) > 1:
        which = ", and ".join(f"{path} plays {game}" for game, path in games.items())
        raise ValueError(f"runs of different games are not compared: {which}")
    logged = list(dict.fromkeys(metric for run in runs for metric in run.series))
    chosen = [check_choice("a metric", each, logged) for each in metrics if runs]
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
    return Comparison(
        runs[0].game, chosen, [_summed_up(group, usual, chosen) for group in groups], left_out
    )


def _find_runs(source: Path) -> Iterator[Path]:
    found = (
        [source]
        if RunFolder(source).is_run()
        else sorted(
            path.parent for path in source.rglob(RUN_CONFIG) if RunFolder(path.parent).is_run()
        )
    )
    if not found:
        raise ValueError(f"{source} is not a run, and has none below it")
    return iter(found)


def _read_run(path: Path) -> _Run:
    """The config in the checkpoint is the one that it was trained with."""
    folder = RunFolder(path)
    content = read_archive(folder.latest, "checkpoint")
    series: dict[str, dict[int, float]] = defaultdict(dict)
    for row in folder.read_log():
        for metric, value in row.items():
            if metric != STEPS and np.isfinite(value):
                series[metric][int(row[STEPS])] = value
    with reading(folder.latest):
        config, game = as_trained(content["config"]), content["game"]
        values = config.model_dump(exclude={"game", *NEUTRAL_KEYS}) | {"env": game["options"]}
        finished = content["steps"] >= config.total_steps
        return _Run(
            path,
            f"{game['name']}-v{game['version']}",
            config.seed,
            flat_keys(values),
            finished,
            dict(series),
        )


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
    """The value that most groups have, or a mark that no value equals if there is none."""
    best = max(values, key=values.count)
    return best if 2 * values.count(best) > len(values) else object()


def _summed_up(runs: list[_Run], usual: dict[str, Any], metrics: list[str]) -> Group:
    settings = {key: runs[0].settings.get(key) for key in usual}
    name = " ".join(
        f"{key}={shown(value)}" for key, value in settings.items() if value != usual[key]
    )
    curves = {metric: curve for metric in metrics if (curve := _curve(runs, metric))}
    seeds, paths = [run.seed for run in runs], [str(run.path) for run in runs]
    return Group(name or "base", settings, seeds, paths, all(run.finished for run in runs), curves)


def _curve(runs: list[_Run], metric: str) -> list[Estimate]:
    """At the steps that all the runs logged. One resampling of the seeds serves every step."""
    steps = sorted(set.intersection(*(set(run.series.get(metric, ())) for run in runs)))
    draws = np.random.default_rng(0).integers(len(runs), size=(RESAMPLES, len(runs)))
    curve = []
    for step in steps:
        values = np.array([run.series[metric][step] for run in runs])
        low, high = np.percentile(values[draws].mean(axis=1), (2.5, 97.5)).tolist()
        interval = (low, high) if len(runs) > 1 else None
        curve.append(Estimate(step, float(values.mean()), interval, values.tolist()))
    return curve
