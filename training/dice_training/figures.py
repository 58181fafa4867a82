"""The look that all our figures share."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dice_envs.runtime.arrays import Floats

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")  # safe for colour-blind readers


def new_figure(columns: int, height: float = 2.9, **options: Any) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(9, height), layout="constrained")
    panels = list(figure.subplots(1, columns, squeeze=False, **options)[0])
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=9)
    return figure, panels


def to_svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with rc_context({"svg.hashsalt": "dice-envs"}):
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()


def to_pdf(figure: Figure, creator: str) -> bytes:
    buffer = io.BytesIO()
    with rc_context({"pdf.fonttype": 42}):  # publishers refuse the default, Type 3
        figure.savefig(buffer, format="pdf", metadata={"Creator": creator, "CreationDate": None})
    return buffer.getvalue()


def heat_map(panel: Axes, chances: Floats, rows: Sequence[str], columns: Sequence[str]) -> None:
    """With a colour scale, and in percent in each cell that does not round to 0. NaN is grey."""
    highest = float(np.nanmax(chances, initial=0)) or 1.0
    shades = colormaps["Blues"].with_extremes(bad="#dddddd")
    image = panel.imshow(chances, cmap=shades, vmin=0, vmax=highest, aspect="auto")
    scale = panel.figure.colorbar(image, pad=0.015, fraction=0.03, format=PercentFormatter(1))
    scale.ax.tick_params(labelsize=9)
    panel.set_xticks(range(len(columns)), columns, fontsize=9, rotation=90 * (len(columns) > 20))
    panel.set_yticks(range(len(rows)), rows, fontsize=9)
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)
    decimals = 0 if highest >= 0.1 else 1 if highest >= 0.01 else 2
    for (row, column), chance in np.ndenumerate(chances):
        if np.round(100 * chance, decimals) > 0:
            ink = "white" if chance > 0.55 * highest else "#222"
            number = f"{100 * chance:.{decimals}f}"
            panel.text(column, row, number, ha="center", va="center", size=8, color=ink)
