"""The numbers behind each of a report's tables and figures, as rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dice_training.evaluation.charts import Log
from dice_training.evaluation.cross_table import Bound, CrossTable, Matchup
from dice_training.storage.progress import STEPS

Row = dict[str, Any]


def matchup_row(cell: Matchup) -> Row:
    low, high = cell.interval
    row = {"agent": cell.agent, "opponent": cell.opponent, "games": cell.games}
    return row | {
        "win_rate": cell.win_rate,
        "low": low,
        "high": high,
        "unfinished": cell.unfinished,
    }


def rating_rows(table: CrossTable) -> Iterator[Row]:
    for agent, rating in table.ratings.items():
        elo, low, high = rating or (None, None, None)
        yield {"agent": agent, "elo": elo, "low": low, "high": high}


def learning_rows(log: Log) -> Iterator[Row]:
    for logged in log:
        row: Row = {"steps": int(logged[STEPS])}
        if "train/entropy_loss" in logged:
            row["entropy"] = -logged["train/entropy_loss"]
        row["explained_variance"] = logged.get("train/explained_variance")
        prefixes = ("eval/", "eval_low/", "eval_high/")
        yield row | {key: value for key, value in logged.items() if key.startswith(prefixes)}


def exploitability_rows(
    bounds: Mapping[int, Bound], measures: Mapping[str, Sequence[float]]
) -> Iterator[Row]:
    for index, (steps, bound) in enumerate(bounds.items()):
        yield {
            "steps": steps,
            "exploitability": bound.value,
            "exact": bound.search.exact,
            "method": bound.search.method,
            "method_gain": bound.search.exploitability,
            "method_games": bound.search.details.get("games"),
            "rival": bound.rival.agent,
            "rival_gain": bound.rival_gain,
        } | {title: values[index] for title, values in measures.items()}


def plot_rows(figure: Figure) -> Iterator[Row]:
    """Read from the figure itself, so that a game's plots need offer nothing more."""
    for panel in figure.axes:
        across, up = panel.get_xlabel() or "x", panel.get_ylabel() or "y"
        for x, y, more in _points(panel):
            yield {up: y, across: x, **more}


def _points(panel: Axes) -> Iterator[tuple[Any, Any, Row]]:
    """The cells of heat maps, the points of lines, and the tops of bars."""
    columns, rows = (
        {round(label.get_position()[index]): label.get_text() for label in axis.get_ticklabels()}
        for index, axis in enumerate((panel.xaxis, panel.yaxis))
    )
    for image in panel.images:
        for (row, column, *_), value in np.ma.ndenumerate(np.ma.asarray(image.get_array())):
            yield columns.get(column, column), rows.get(row, row), {"value": float(value)}
    for line in panel.lines:
        for x, y in np.asarray(line.get_xydata()).tolist():
            yield x, y, {"series": line.get_label()}
    for bars in panel.containers:
        for bar, height in zip(bars, getattr(bars, "datavalues", ()), strict=False):
            yield float(bar.get_center()[0]), float(height), {"series": bars.get_label()}
