"""The look that all our figures share."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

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


def heat_map(panel: Axes, chances: Floats, rows: Sequence[str], columns: Sequence[str]) -> None:
    """NaN cells stay blank."""
    highest = float(np.nanmax(chances))
    panel.imshow(chances, cmap="Blues", vmin=0, vmax=highest, aspect="auto")
    panel.set_xticks(range(len(columns)), columns, fontsize=8, rotation=90 * (len(columns) > 24))
    panel.set_yticks(range(len(rows)), rows, fontsize=8)
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)
    for (row, column), chance in np.ndenumerate(chances):
        if chance >= 0.045 and len(columns) <= 36:
            ink = "white" if chance > 0.55 * highest else "#222"
            panel.text(
                column, row, f"{100 * chance:.0f}", ha="center", va="center", size=7, color=ink
            )
