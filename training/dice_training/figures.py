"""The look that all our figures share. Their sizes are in inches, as they are printed."""

import io
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dice_envs.game import Game
from dice_envs.runtime.arrays import Floats, Ints
from dice_envs.runtime.engine import Engine

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")  # safe for colour-blind readers
PAGE_WIDTH = 7.0  # of A4, within its margins
COLUMN_WIDTH = PAGE_WIDTH / 2  # which is also a phone's
FEWEST = 20  # samples behind a cell that is shown


class Panel(NamedTuple):
    """One chart. A page makes a figure of each, so that a phone can show one below another."""

    draw: Callable[[Axes], object]
    width: float = COLUMN_WIDTH
    height: float = 2.4


def figure_of(*panels: Panel, columns: int = 2) -> Figure:
    widths, rows = [each.width for each in panels[:columns]], -(-len(panels) // columns)
    height = rows * max(each.height for each in panels)
    figure = Figure(figsize=(sum(widths), height), layout="constrained")
    grid = figure.add_gridspec(rows, len(widths), width_ratios=widths)
    for index, panel in enumerate(panels):
        axes = figure.add_subplot(grid[index])
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=8)
        panel.draw(axes)
    return figure


def to_image(figure: Figure, kind: str, creator: str = "dice-envs") -> bytes:
    """As "svg", "pdf" or "png". The same figure gives the same bytes."""
    no_date = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind, {})
    # Publishers refuse the default fonts of a PDF, which are of Type 3.
    with rc_context({"svg.hashsalt": "dice-envs", "pdf.fonttype": 42}):
        metadata = {"Creator": creator, **no_date}
        figure.savefig(file := io.BytesIO(), format=kind, dpi=200, metadata=metadata)
    return file.getvalue()


def heat_map(
    chances: Floats, rows: Sequence[str], columns: Sequence[str], across: str, up: str
) -> Figure:
    """With a colour scale, and in percent in each cell that does not round to 0. NaN is grey."""
    highest = float(np.nanmax(chances, initial=0)) or 1.0
    decimals = 0 if highest >= 0.1 else 1 if highest >= 0.01 else 2
    letter = 0.07  # the width of one, in a label
    margins, heading = 1.0 + letter * max(map(len, rows)), letter * max(map(len, columns))
    width = min(max(COLUMN_WIDTH, margins + 0.3 * len(columns)), PAGE_WIDTH)
    is_turned = len(columns) * (heading + letter) > width - margins
    turn: dict[str, Any] = (
        {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_turned else {}
    )

    def draw(axes: Axes) -> None:
        shades = colormaps["Blues"].with_extremes(bad="#dddddd")
        image = axes.imshow(chances, cmap=shades, vmin=0, vmax=highest, aspect="auto")
        scale = axes.figure.colorbar(image, pad=0.015, fraction=0.03, format=PercentFormatter(1))
        scale.ax.tick_params(labelsize=8)
        axes.set_xticks(range(len(columns)), columns, **turn)
        axes.set_yticks(range(len(rows)), rows)
        axes.set_xlabel(across, fontsize=9)
        axes.set_ylabel(up, fontsize=9)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        for (row, column), chance in np.ndenumerate(chances):
            if np.round(100 * chance, decimals) > 0:
                ink = "white" if chance > 0.55 * highest else "#222"
                number = f"{100 * chance:.{decimals}f}".removeprefix("0" * (decimals == 2))
                axes.text(column, row, number, ha="center", va="center", size=8, color=ink)

    return figure_of(Panel(draw, width, max(1.6, 0.6 + heading * is_turned + 0.2 * len(rows))))


def dealt(game: Game, count: int, seed: int) -> Engine:
    engine = Engine(game, count, seed)
    engine.start(engine.all_rows)
    return engine


def group_means(values: Floats, groups: Ints, count: int) -> Floats:
    """[group, column], with NaN for a group of too few samples."""
    sums, sizes = np.zeros((count, values.shape[1])), np.bincount(groups, minlength=count)
    np.add.at(sums, groups, values)
    return sums / np.where(sizes >= FEWEST, sizes, np.nan)[:, None]
