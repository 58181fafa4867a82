"""The figure of a score."""

from collections.abc import Sequence
from textwrap import fill

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from dice_training.evaluation.wording import printable
from dice_training.figures import COLOURS, new_figure
from dice_training.scores.results import AgentScore


def draw_scores(agents: Sequence[AgentScore], suite: str, is_standard: bool) -> Figure:
    """A row for each agent, the best first."""
    ranked = sorted(agents, key=lambda each: np.inf if each.score is None else -each.score)
    names = [_plain(fill(each.agent, 36)) for each in ranked]
    lines = max(name.count("\n") + 1 for name in names)
    height = 1.2 + (0.2 + 0.14 * lines) * len(ranked)
    figure, (overall, by_scenario) = new_figure(2, height, sharey=True, width_ratios=(1, 2))

    overall.axvline(0, color="#888", linewidth=0.8)
    for row, agent in enumerate(ranked):
        if agent.score is not None and agent.interval:
            overall.plot(agent.interval, [row] * 2, "|-", color=COLOURS[0], markersize=5)
            overall.plot(agent.score, row, "o", color=COLOURS[0], markersize=4)
    overall.set_yticks(range(len(ranked)), names)
    overall.grid(axis="y", alpha=0.25)
    note = "" if is_standard else ", not standard"
    overall.set_xlabel(_plain(f"score on {printable(suite)}{note}\n(95% interval)"), fontsize=9)

    scores = np.array([[each.score for each in agent.scenarios] for agent in ranked], float)
    shades = colormaps["RdBu"].with_extremes(bad="#eeeeee")
    columns, rows = (np.arange(size + 1) - 0.5 for size in scores.shape[::-1])
    by_scenario.pcolormesh(columns, rows, scores, cmap=shades, vmin=-1, vmax=1, edgecolors="white")
    for (row, column), value in np.ndenumerate(scores):
        mark = "*" * bool(ranked[row].scenarios[column].trained_against)
        text = "–" if np.isnan(value) else f"{value:.2f}{mark}".replace("-", "−")
        ink = "white" if abs(value) > 0.6 else "#222"
        by_scenario.text(column, row, text, ha="center", va="center", size=7.5, color=ink)
    labels = [_plain(fill(each.name, 20)) for each in ranked[0].scenarios]
    by_scenario.set_xticks(range(len(labels)), labels, rotation=30, ha="right")
    by_scenario.set_title("score in each scenario", fontsize=9)
    by_scenario.set_ylim(len(ranked) - 0.5, -0.5)
    by_scenario.tick_params(length=0)
    by_scenario.spines[:].set_visible(False)
    return figure


def _plain(text: str) -> str:
    """Matplotlib would read what lies between two dollar signs as a formula."""
    return text.replace("$", r"\$")
