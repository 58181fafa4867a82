"""From the games of a suite to scores and differences, with their intervals."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dice_envs.runtime.arrays import Floats, Ints
from dice_envs.runtime.core import win_reward
from dice_training.evaluation.matches import result_name
from dice_training.intervals import difference_interval, mean_interval, paired_margin, win_interval
from dice_training.scores.contestants import ReadyAgent, canonical_name
from dice_training.scores.suites import Scenario, Suite

Interval = tuple[float, float]


@dataclass(frozen=True)
class ScenarioResult:
    """How an agent fared in one scenario. For a group, the figures are means over its seeds.

    Attributes:
        name: The scenario's.
        games: How many the agent played, or each run of a group.
        win_rate: Its mean share of the win. None if it cannot play the scenario.
        interval: The 95% interval of that.
        score: The win rate on the scale of the score: 0 at an even share, and 1 for all the games.
        unfinished: How many games were truncated, in all. They count as no win.
        trained_against: The scenario's opponents that the agent's config trained it on.
        trained_elsewhere: Whether it is a network that was trained for another table.
        skipped: Why it cannot play the scenario, if it cannot.
    """

    name: str
    games: int = 0
    win_rate: float | None = None
    interval: Interval | None = None
    score: float | None = None
    unfinished: int = 0
    trained_against: tuple[str, ...] = ()
    trained_elsewhere: bool = False
    skipped: str | None = None


@dataclass(frozen=True)
class AgentScore:
    """The results of an agent, or of a group of runs that differ only in their seed.

    Attributes:
        agent: Its name, followed by "(mostly fallback moves)" if over half of its moves were.
        score: The mean of its scenarios' scores. None unless it can play them all.
        interval: The 95% interval of that. A group's covers the spread of its seeds too.
        scenarios: In the suite's order.
        exploiter: The `win_rate` of the exploiter against it, with that rate's `interval` and
            `games`, the `method`, and the lower bound on `exploitability`. None if there was none.
        invalid_replies: How many of its model's replies were refused, if it is a language model.
        fallback_share: The share of its moves that were made for a model that gave none.
        runs: For a group, each run's own results.
    """

    agent: str
    score: float | None
    interval: Interval | None
    scenarios: list[ScenarioResult]
    exploiter: dict[str, Any] | None
    invalid_replies: int = 0
    fallback_share: float = 0.0
    runs: Sequence["AgentScore"] = ()


@dataclass(frozen=True)
class ScoreDifference:
    """How far apart two agents' scores are, on the same deals.

    Attributes:
        agent: The name of the one that was given first.
        other: The name of the other.
        difference: The first one's score, less the other's.
        interval: The 95% interval of that.
        verdict: A sentence that says which is better, or that the games cannot tell.
    """

    agent: str
    other: str
    difference: float
    interval: Interval
    verdict: str


class Outcome(NamedTuple):
    """All that one agent's jobs gave."""

    name: str
    by_scenario: Sequence[ReadyAgent | str]
    parts: Sequence[Sequence[Mapping[str, Any]]]  # by scenario, the results of its jobs
    exploiter: dict[str, Any] | None


def agent_score(suite: Suite, name: str, runs: Sequence[Outcome], is_group: bool) -> AgentScore:
    scenarios = [_scenario_result(each, at, runs) for at, each in enumerate(suite.scenarios)]
    parts = [part for run in runs for each in run.parts for part in each]
    moves, fallbacks, invalid = (
        sum(part[key] for part in parts) for key in ("moves", "fallback_moves", "invalid_replies")
    )
    score = interval = None
    if not any(each.skipped for each in scenarios):
        by_seed = _scores_by_seed(suite, runs)
        score = float(by_seed.mean())
        # Each side's margins add in quadrature, so the interval is lopsided where its parts are.
        margins = np.zeros(2)
        for at, (scenario, weight) in enumerate(zip(suite.scenarios, _weights(suite), strict=True)):
            shares = _shares(runs, at).mean(axis=0)
            ends = np.array(win_interval(shares, _groups(scenario)))
            margins = np.hypot(margins, weight * (ends - shares.mean()))
        below, above = np.hypot(margins, _seed_margin(by_seed)).tolist()
        interval = max(score - below, 1 - sum(_weights(suite))), min(score + above, 1.0)
    share = fallbacks / max(1, moves)
    own = [agent_score(suite, run.name, [run], False) for run in runs if is_group]
    return AgentScore(
        result_name(name, share), score, interval, scenarios, _exploiter(runs), invalid, share, own
    )


def score_difference(
    suite: Suite, pair: Sequence[AgentScore], first: Sequence[Outcome], second: Sequence[Outcome]
) -> ScoreDifference:
    """Both must have played every scenario."""
    gaps = [
        (_shares(first, at).mean(axis=0) - _shares(second, at).mean(axis=0), _groups(scenario))
        for at, scenario in enumerate(suite.scenarios)
    ]
    by_seed = _scores_by_seed(suite, first), _scores_by_seed(suite, second)
    seeds = max(map(_seed_margin, by_seed))
    if min(map(len, by_seed)) > 1:
        seeds = float(np.ptp(difference_interval(*by_seed))) / 2
    gap = float(by_seed[0].mean() - by_seed[1].mean())
    margin = math.hypot(paired_margin(gaps, _weights(suite)), seeds)
    leader, other = pair if gap >= 0 else pair[::-1]
    verdict = _verdict(leader, other, abs(gap), margin)
    return ScoreDifference(pair[0].agent, pair[1].agent, gap, (gap - margin, gap + margin), verdict)


def _verdict(leader: AgentScore, other: AgentScore, lead: float, margin: float) -> str:
    amount = f"by {lead:.3f} (95% interval {lead - margin:.3f} to {lead + margin:.3f})"
    seeds = len(leader.runs), len(other.runs)
    if lead > margin:
        verdict = f"{leader.agent} is better than {other.agent} {amount}."
    else:
        evidence = "seeds" if max(seeds) > 1 else "games"
        verdict = (
            f"The {evidence} cannot tell {leader.agent} from {other.agent}: "
            f"the first leads {amount}."
        )
    return verdict + " One seed judges only its own run, and not its settings." * (1 in seeds)


def _scenario_result(scenario: Scenario, at: int, runs: Sequence[Outcome]) -> ScenarioResult:
    placements = [seat for run in runs if isinstance(seat := run.by_scenario[at], ReadyAgent)]
    if reasons := [reason for run in runs if isinstance(reason := run.by_scenario[at], str)]:
        return ScenarioResult(scenario.name, skipped=reasons[0])
    shares, names = _shares(runs, at), scenario.opponents
    rate, seeds = float(shares.mean()), _seed_margin(shares.mean(axis=1))
    low, high = win_interval(shares.mean(axis=0), _groups(scenario))
    met = frozenset[str]().union(*(ready.trained_against for ready in placements))
    return ScenarioResult(
        scenario.name,
        scenario.games,
        rate,
        (
            max(0.0, rate - math.hypot(rate - low, seeds)),
            min(1.0, rate + math.hypot(high - rate, seeds)),
        ),
        float(win_reward(rate, scenario.game.num_players)),
        sum(part["unfinished"] for run in runs for part in run.parts[at]),
        tuple(
            name
            for name in dict.fromkeys([names] if isinstance(names, str) else names)
            if canonical_name(name) in met
        ),
        any(ready.trained_elsewhere for ready in placements),
    )


def _exploiter(runs: Sequence[Outcome]) -> dict[str, Any] | None:
    """For a group, the mean over its seeds."""
    found = [run.exploiter for run in runs if run.exploiter]
    if len(found) < len(runs):
        return None
    rates = np.array([each["win_rate"] for each in found])
    own_ends = np.mean([each["interval"] for each in found], axis=0)
    # Seeds that happen to agree must not hide the luck of their games.
    margins = np.maximum(abs(own_ends - rates.mean()) / len(found) ** 0.5, _seed_margin(rates))
    return {
        "win_rate": float(rates.mean()),
        "interval": np.clip(rates.mean() + margins * (-1, 1), 0, 1).tolist(),
        "games": sum(each["games"] for each in found),
        "method": ", ".join(dict.fromkeys(each["method"] for each in found)),
        "exploitability": float(np.mean([each["exploitability"] for each in found])),
    }


def _shares(runs: Sequence[Outcome], at: int) -> Floats:
    """[run, game], in one scenario."""
    return np.array([np.concatenate([part["shares"] for part in run.parts[at]]) for run in runs])


def _groups(scenario: Scenario) -> Ints:
    return np.arange(scenario.games) // scenario.game.num_players


def _weights(suite: Suite) -> list[float]:
    """How much the score rises with each scenario's win rate."""
    sizes = [each.game.num_players for each in suite.scenarios]
    return [size / (size - 1) / len(sizes) for size in sizes]


def _scores_by_seed(suite: Suite, runs: Sequence[Outcome]) -> Floats:
    scores: Floats = np.mean(
        [
            win_reward(_shares(runs, at).mean(axis=1), each.game.num_players)
            for at, each in enumerate(suite.scenarios)
        ],
        axis=0,
    )
    return scores


def _seed_margin(values: Floats) -> float:
    """What the spread between seeds adds to the margin of their mean. One seed adds nothing."""
    interval = mean_interval(values)
    return (interval[1] - interval[0]) / 2 if interval else 0.0
