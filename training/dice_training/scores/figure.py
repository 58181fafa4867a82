"""The figure of a score."""

from collections.abc import Sequence
from itertools import cycle, product
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation

from dice_training.evaluation.charts import as_label
from dice_training.figures import COLOURS, COLUMN_WIDTH, Panel
from dice_training.scores.results import AgentScore


def score_panels(agents: Sequence[AgentScore], suite: str, is_standard: bool) -> list[Panel]:
    """The agents' scores, the best first, and their scores by scenario under the same numbers."""
    ranked = sorted(
        enumerate(agents, 1), key=lambda each: np.inf if each[1].score is None else -each[1].score
    )
    names = [as_label(f"[{number}] {agent.agent}", 24) for number, agent in ranked]
    scenarios = [as_label(each.name, 18) for each in agents[0].scenarios]
    # Each agent's row is as tall as its name, in lines of text.
    lines = np.array([name.count("\n") + 2 for name in names])
    middles = lines.cumsum() - lines / 2

    def draw_overall(axes: Axes) -> None:
        axes.axvline(0, color="#888", linewidth=0.8)
        for row, (_, agent) in zip(middles, ranked, strict=True):
            if agent.score is not None and agent.interval:
                axes.plot(agent.interval, [row] * 2, "|-", color=COLOURS[0], markersize=5)
                axes.plot(agent.score, row, "o", color=COLOURS[0], markersize=4)
        axes.set_yticks(middles, names)
        axes.set_ylim(lines.sum(), 0)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=(1, 2, 5, 10)))
        axes.grid(axis="y", alpha=0.25)
        note = "" if is_standard else "\n(not standard)"
        axes.set_title("Score, 95% interval", fontsize=9, loc="left")
        axes.set_xlabel(as_label(suite, 22) + note, fontsize=9)

    def draw_scenarios(axes: Axes) -> None:
        scores = np.array(
            [[each.score for each in agent.scenarios] for _, agent in ranked], float
        ).T
        shades = colormaps["RdBu"].with_extremes(bad="#eeeeee")
        columns, rows = (np.arange(size + 1) - 0.5 for size in scores.shape[::-1])
        axes.pcolormesh(columns, rows, scores, cmap=shades, vmin=-1, vmax=1, edgecolors="white")
        for (row, column), value in np.ndenumerate(scores):
            mark = "*" * bool(ranked[column][1].scenarios[row].trained_against)
            text = "–" if np.isnan(value) else f"{value:.2f}{mark}".replace("-", "−")
            ink = "white" if abs(value) > 0.6 else "#222"
            axes.text(column, row, text, ha="center", va="center", size=8, color=ink)
        axes.set_xticks(range(len(ranked)), [f"[{number}]" for number, _ in ranked])
        axes.set_yticks(range(len(scenarios)), scenarios)
        axes.set_title("Score in each scenario", fontsize=9, loc="left")
        axes.set_xlabel("agent", fontsize=9)
        axes.invert_yaxis()
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)

    scenario_lines = len(scenarios) * (2 + max(name.count("\n") for name in scenarios))
    height = 0.9 + 0.13 * max(lines.sum(), scenario_lines)
    letters = max(len(line) for name in scenarios for line in name.split("\n"))
    has_marks = any(each.trained_against for agent in agents for each in agent.scenarios)
    width = max(COLUMN_WIDTH, 0.2 + 0.07 * letters + (0.42 + 0.06 * has_marks) * len(agents))
    return [Panel(draw_overall, height=height), Panel(draw_scenarios, width, height)]


def trade_off_panels(
    agents: Sequence[AgentScore], baselines: Sequence[AgentScore], even_share: float
) -> list[Panel]:
    """The score against the exploiter's win rate, if any of the agents has both."""
    if not any(map(_has_both, agents)):
        return []
    styles = cycle(product("oPX*", COLOURS))
    named: list[tuple[str, Any, str, str]]
    named = [(f"[{number}]", each, *next(styles)) for number, each in enumerate(agents, 1)]
    named += [(each.agent, each, mark, "#666") for each, mark in zip(baselines, cycle("s^D"))]
    points = [point for point in named if _has_both(point[1])]

    def draw(axes: Axes) -> None:
        axes.axhline(0, color="#888", linewidth=0.8)
        axes.axvline(100 * even_share, color="#888", linewidth=0.8)
        for name, agent, marker, colour in points:
            rate, *ends = 100 * np.r_[agent.exploiter["win_rate"], agent.exploiter["interval"]]
            axes.plot(ends, [agent.score] * 2, [rate] * 2, agent.interval, color=colour, lw=0.8)
            label = name.replace(" with ", "\nwith ")
            axes.plot(rate, agent.score, marker, color=colour, markersize=5, label=label)
        axes.margins(0.1)
        # In inches, so that the legend clears the axis's label at any height.
        below = axes.transAxes + ScaledTranslation(0, -0.4, axes.figure.dpi_scale_trans)
        axes.legend(
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=below,
            ncols=2,
            frameon=False,
            fontsize=8,
            handletextpad=0,
        )
        axes.set_title("Score against the exploiter's wins", fontsize=9, loc="left")
        axes.set_xlabel("the exploiter wins, %", fontsize=9)
        axes.set_ylabel("score", fontsize=9)

    return [Panel(draw, height=2.5 + 0.1 * len(points))]


def _has_both(agent: AgentScore) -> bool:
    return bool(agent.interval and agent.exploiter)
