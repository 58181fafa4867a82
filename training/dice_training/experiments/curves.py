"""The figure of a comparison."""

from collections.abc import Mapping, Sequence
from itertools import cycle, product
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, PercentFormatter

from dice_training.figures import COLOURS

COLUMNS = 2
DASHES = ("-", "--", ":", "-.")


def draw_curves(
    metrics: Sequence[str],
    groups: Sequence[tuple[str, Mapping[str, Any]]],
    are_rates: Sequence[bool],
) -> Figure:
    """Each group has a name, and a list of estimates for each metric."""
    columns, rows = min(COLUMNS, len(metrics)), -(-len(metrics) // COLUMNS)
    legend_columns = 1 if max(len(name) for name, _ in groups) > 48 else 2
    height = 2.7 * rows + 0.22 * -(-len(groups) // legend_columns)
    figure = Figure(figsize=(4.2 * max(columns, 1.5), height), layout="constrained")
    styles: list[dict[str, Any]] = [
        {"color": colour, "linestyle": dashes}
        for _, (dashes, colour) in zip(groups, cycle(product(DASHES, COLOURS)), strict=False)
    ]
    for index, (metric, is_rate) in enumerate(zip(metrics, are_rates, strict=True), 1):
        panel = figure.add_subplot(rows, columns, index)
        for (_, curves), style in zip(groups, styles, strict=True):
            curve = curves.get(metric, [])
            steps = [at.steps for at in curve]
            panel.plot(steps, [at.mean for at in curve], marker="o", markersize=2.5, **style)
            if curve and curve[0].interval:
                low, high = zip(*(at.interval for at in curve), strict=True)
                panel.fill_between(steps, low, high, color=style["color"], alpha=0.15, linewidth=0)
        title = metric.replace("eval/", "win rate against ")
        panel.set_title(title, fontsize=10, loc="left", parse_math=False)
        panel.set_xlabel("decisions", fontsize=9)
        panel.set_xlim(left=0)
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        if is_rate:
            panel.yaxis.set_major_formatter(PercentFormatter(1))
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=9)
        panel.grid(axis="y", alpha=0.25)
    lines = [Line2D([], [], **style) for style in styles]
    names = [name.replace("$", r"\$") for name, _ in groups]
    figure.legend(
        lines, names, loc="outside lower center", ncols=legend_columns, frameon=False, fontsize=9
    )
    return figure
