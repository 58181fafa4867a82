"""What the seeds of a group say about a metric, and about the difference between two groups."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dice_envs.runtime.arrays import Floats
from dice_training.intervals import difference_interval, mean_interval
from dice_training.wording import percent, points

RATES = ("eval/", "eval_low/", "eval_high/", "exploiter_wins/")
SB3_EVALUATIONS = ("eval/mean_reward", "eval/mean_ep_length", "eval/success_rate")  # no win rates
OTHER_LOGS = "logs"  # the one setting of another trainer's group: its folder
LOWER_IS_BETTER = ("exploitability/", "exploiter_wins/")
TITLES = {
    "eval/(.+)": r"win rate against \1",
    "eval_(low|high)/(.+)": r"\1 end of the win rate against \2",
    "rollout/win_rate/(.+)": r"training win rate against \1",
    "rollout/unfinished": "share of unfinished training games",
    "exploitability/average": "exploitability of the saved agent",
    "exploitability/last": "exploitability of the last iterate",
    "exploitability/average_1_v_1_round": "exploitability of the saved agent in the 1 v 1 round",
    "exploitability/last_1_v_1_round": "exploitability of the last iterate in the 1 v 1 round",
    "exploiter_wins/average": "exploiter's win rate against the saved agent",
    "exploiter_wins/last": "exploiter's win rate against the last iterate",
    "train/(entropy|value|magnet)_loss": r"\1 loss",
    "train/policy_gradient_loss": "policy gradient loss",
    "train/loss": "total loss",
    "train/explained_variance": "critic's explained variance",
    "train/approx_kl": "approximate KL divergence",
    "train/clip_fraction": "clip fraction",
    "train/learning_rate": "learning rate",
    "train/ent_coef": "entropy coefficient",
    "time/fps": "number of decisions per second",
    "time/games": "number of training games",
    "time/time_elapsed": "training time in seconds",
}


@dataclass(frozen=True)
class Estimate:
    """One metric of a group, at one moment of training.

    Attributes:
        steps: The number of training steps at that moment.
        mean: The mean over the seeds.
        interval: The 95% interval of the mean, by Student's t. A win rate's is cut off at 0 and 1.
            If all the seeds tie, it is the interval of their games. None with only one seed.
        values: Each seed's value.
    """

    steps: int
    mean: float
    interval: tuple[float, float] | None
    values: list[float]


@dataclass(frozen=True)
class Group:
    """Runs that differ only in their seed.

    Attributes:
        name: The settings that set it apart.
        settings: Its value for each key that differs among the groups. Another trainer's group
            has only `logs`, its folder.
        seeds: The seeds of its runs.
        runs: Their folders.
        finished: Whether they ran to their end.
        curves: For each metric, an estimate at each step that all its runs logged.
    """

    name: str
    settings: dict[str, Any]
    seeds: list[int]
    runs: list[str]
    finished: bool
    curves: dict[str, list[Estimate]]

    @property
    def final(self) -> dict[str, Estimate]:
        """The last estimate of each metric."""
        return {metric: curve[-1] for metric, curve in self.curves.items()}

    @property
    def steps(self) -> int:
        """The last step at which all its runs logged one of the metrics."""
        return max((last.steps for last in self.final.values()), default=0)


@dataclass(frozen=True)
class Difference:
    """How far the leading group's last value of a metric is from another group's.

    Attributes:
        metric: The column of progress.csv.
        group: The name of the group that leads. It has the lowest mean of an exploitability, and
            the highest of any other metric.
        other: The name of the other group.
        difference: The leader's mean, less the other's.
        interval: The 95% interval of that, by Welch's t. With more than two groups it is widened,
            so that it holds whichever group leads. None if either group has only one seed.
        verdict: A sentence that says which group is better, or that the seeds cannot tell. A higher
            win rate and a lower exploitability are better. Of any other metric, it says only which
            group is higher.
    """

    metric: str
    group: str
    other: str
    difference: float
    interval: tuple[float, float] | None
    verdict: str


def is_rate(metric: str, groups: Iterable[Group]) -> bool:
    """Whether the metric is a win rate, in all the groups that logged it."""
    values = (v for group in groups if metric in group.curves for v in group.final[metric].values)
    return _names_a_rate(metric) and _are_shares(values)


def metric_title(metric: str, groups: Iterable[Group]) -> str:
    """A column of progress.csv in words. A column of the user's own keeps its name."""
    if is_rate(metric, groups) or not metric.startswith(RATES):
        for pattern, title in TITLES.items():
            if match := re.fullmatch(pattern, metric):
                return match.expand(title)
    return metric


def number_format(metric: str, groups: Iterable[Group]) -> Callable[[float], str]:
    if is_rate(metric, groups):
        return percent
    return "{:.3f}".format if metric.startswith(LOWER_IS_BETTER) else _significant


def player_counts(groups: Iterable[Group], shared: Mapping[str, Any] | None) -> list[int]:
    """The numbers of players in the groups' games, each once."""
    counts = ({**(shared or {}), **group.settings}.get("env.num_players") for group in groups)
    return sorted(set(filter(None, counts)))


def estimate(metric: str, steps: int, values: Floats, own_intervals: Floats) -> Estimate:
    """`own_intervals` [seed, 2] are those that the runs logged for their own games."""
    if interval := mean_interval(values):
        # Seeds that tie show no spread, but each one's win rate is still uncertain.
        low, high = interval if np.ptp(values) else own_intervals.mean(axis=0).tolist()
        is_share = _names_a_rate(metric) or metric.startswith(LOWER_IS_BETTER)
        is_bounded = is_share and _are_shares(values)
        interval = (max(low, 0.0), min(high, 1.0)) if is_bounded else (low, high)
    return Estimate(steps, float(values.mean()), interval, values.tolist())


def differences(metric: str, groups: Sequence[Group]) -> list[Difference]:
    """The leading group against each of the others, the closest first."""
    ranked = sorted(
        (group for group in groups if metric in group.curves),
        key=lambda group: group.final[metric].mean,
        reverse=not metric.startswith(LOWER_IS_BETTER),
    )
    # The leader is picked by the same figures that judge it, so every pair counts as a trial.
    pairs = math.comb(len(ranked), 2)
    return [_difference(metric, ranked[0], other, pairs) for other in ranked[1:]]


def _significant(value: float) -> str:
    return f"{value:,.0f}" if 99.95 <= abs(value) < 1e12 else f"{value:#.3g}"


def _names_a_rate(metric: str) -> bool:
    return metric.startswith(RATES) and metric not in SB3_EVALUATIONS


def _are_shares(values: Iterable[float]) -> bool:
    """A user's callback may log any number under `eval/`."""
    return all(0 <= value <= 1 for value in values)


def _difference(metric: str, leader: Group, other: Group, pairs: int) -> Difference:
    first, second = leader.final[metric], other.final[metric]
    gap, interval = first.mean - second.mean, None
    if first.interval and second.interval:
        if np.ptp(first.values) or np.ptp(second.values):
            interval = difference_interval(np.array(first.values), np.array(second.values), pairs)
        else:
            (low, high), (other_low, other_high) = first.interval, second.interval
            interval = low - other_high, high - other_low
        if is_rate(metric, (leader, other)):
            interval = max(interval[0], -1.0), min(interval[1], 1.0)
    verdict = _verdict(metric, leader, other, gap, interval)
    return Difference(metric, leader.name, other.name, gap, interval, verdict)


def _verdict(
    metric: str, leader: Group, other: Group, gap: float, interval: tuple[float, float] | None
) -> str:
    first, second = leader.name, other.name
    if (steps := leader.final[metric].steps) != (other_steps := other.final[metric].steps):
        first, second = f"{first} at step {steps:,}", f"{second} at step {other_steps:,}"
    sign = -1 if metric.startswith(LOWER_IS_BETTER) else 1
    title, in_points = metric_title(metric, (leader, other)), is_rate(metric, (leader, other))
    topic = f"On the {title}" if title != metric else f"On {metric}"

    def number(value: float) -> str:
        value = sign * value + 0.0  # which also turns -0.0 into 0.0
        return points(value) if in_points else number_format(metric, (leader, other))(value)

    lead = number(gap) + " points" * in_points
    unsure = f"{topic}, the seeds cannot tell {first} from {second}: the first leads by {lead}"
    if interval is None:
        return f"{unsure}, and an interval needs two seeds in each group."
    span = f"(95% interval {' to '.join(map(number, interval[::sign]))})"
    if interval[0] <= 0 <= interval[1]:
        return f"{unsure} {span}."
    word = "better" if in_points or metric.startswith(LOWER_IS_BETTER) else "higher"
    return f"{topic}, {first} is {word} than {second} by {lead} {span}."
