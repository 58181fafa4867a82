"""The figures of run folders and reports."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from dice_envs.game import Game
from dice_envs.runtime.arrays import Floats
from dice_training.storage.files import write_atomically
from dice_training.storage.run_folder import STEPS, RunFolder

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")  # safe for colour-blind readers
Log = Sequence[dict[str, float]]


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


def save_learning_curve(folder: RunFolder, game: Game) -> None:
    buffer = io.BytesIO()
    learning_curves(folder.read_log(), game).savefig(buffer, format="png", dpi=130)
    write_atomically(folder.curve_file, buffer.getvalue())


def learning_curves(log: Log, game: Game) -> Figure:
    figure, (wins, entropy, fit) = new_figure(3, width_ratios=(3, 2, 2))
    bots = [bot for bot in game.bots if any(f"eval/{bot}" in row for row in log)]
    for bot, colour in zip(bots, COLOURS, strict=False):
        steps, rates = _series(log, f"eval/{bot}")
        low, high = (_series(log, f"eval_{side}/{bot}")[1] for side in ("low", "high"))
        wins.plot(steps, rates, color=colour, marker="o", markersize=3, label=bot)
        wins.fill_between(steps, low, high, color=colour, alpha=0.15, linewidth=0)
    wins.axhline(1 / game.num_players, color="grey", linestyle=":", label="even share")
    wins.yaxis.set_major_formatter(PercentFormatter(1, 0))
    wins.legend(frameon=False, fontsize=9)
    steps, losses = _series(log, "train/entropy_loss")
    entropy.plot(steps, -losses, color=COLOURS[0])
    fit.plot(*_series(log, "train/explained_variance"), color=COLOURS[0])
    titles = ("Win rate, with 95% interval", "Policy entropy (nats)", "Critic's explained variance")
    for panel, title in zip((wins, entropy, fit), titles, strict=True):
        _over_training(panel, title)
    return figure


def exploitability_curves(steps: Sequence[int], curves: Mapping[str, Sequence[float]]) -> Figure:
    figure, panels = new_figure(len(curves), 2.6)
    for panel, (title, values) in zip(panels, curves.items(), strict=True):
        panel.plot(steps, values, color=COLOURS[1], marker="o", markersize=4, clip_on=False)
        panel.set_ylim(bottom=0)
        _over_training(panel, title)
    return figure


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


def _series(log: Log, key: str) -> tuple[Floats, Floats]:
    points = np.array([(row[STEPS], row[key]) for row in log if key in row]).reshape(-1, 2)
    return points[:, 0], points[:, 1]


def _over_training(panel: Axes, title: str) -> None:
    panel.set_title(title, fontsize=10, loc="left")
    panel.set_xlabel("decisions", fontsize=9)
    panel.set_xlim(left=0)
    panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    panel.grid(axis="y", alpha=0.25)
