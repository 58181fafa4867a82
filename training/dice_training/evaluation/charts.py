"""The figures of run folders and reports."""

import io
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from dice_envs.game import Game
from dice_envs.runtime.arrays import Floats
from dice_training.evaluation.cross_table import Bound
from dice_training.figures import COLOURS, new_figure
from dice_training.storage.files import write_atomically
from dice_training.storage.run_folder import STEPS, RunFolder

Log = Sequence[dict[str, float]]


def save_learning_curve(folder: RunFolder, game: Game) -> None:
    buffer = io.BytesIO()
    learning_curves(folder.read_log(), game).savefig(buffer, format="png", dpi=130)
    write_atomically(folder.curve_file, buffer.getvalue())


def learning_curves(log: Log, game: Game) -> Figure:
    figure, (wins, entropy, fit) = new_figure(3, width_ratios=(3, 2, 2))
    logged = dict.fromkeys(key for row in log for key in row if key.startswith("eval_low/"))
    for bot, colour in zip((key.removeprefix("eval_low/") for key in logged), cycle(COLOURS)):
        steps, rates = _series(log, f"eval/{bot}")
        low, high = (_series(log, f"eval_{side}/{bot}")[1] for side in ("low", "high"))
        wins.plot(steps, rates, color=colour, marker="o", markersize=3, label=_as_label(bot))
        wins.fill_between(steps, low, high, color=colour, alpha=0.15, linewidth=0)
    wins.axhline(1 / game.num_players, color="grey", linestyle=":", label="even share")
    wins.yaxis.set_major_formatter(PercentFormatter(1, 0))
    wins.legend(edgecolor="none", fontsize=9)
    steps, losses = _series(log, "train/entropy_loss")
    entropy.plot(steps, -losses, color=COLOURS[0])
    fit.plot(*_series(log, "train/explained_variance"), color=COLOURS[0])
    titles = ("Win rate, with 95% interval", "Policy entropy (nats)", "Critic's explained variance")
    for panel, title in zip((wins, entropy, fit), titles, strict=True):
        _over_training(panel, title)
    return figure


def exploitability_curves(
    bounds: Mapping[int, Bound], measures: Mapping[str, Sequence[float]]
) -> Figure:
    figure, panels = new_figure(1 + len(measures), 2.9)
    steps, is_exact = [*bounds], all(bound.search.exact for bound in bounds.values())
    whole_game = f"Whole game ({'exact' if is_exact else 'lower bound'})"
    curves = {whole_game: [bound.value for bound in bounds.values()], **measures}
    for panel, (title, values) in zip(panels, curves.items(), strict=True):
        panel.plot(steps, values, "o-", color=COLOURS[1], markersize=4, clip_on=False)
        panel.set_ylim(0, 1.12 * max(*values, 0.01))
        panel.set_ylabel("best response's reward", fontsize=9)
        _over_training(panel, title)
    if not is_exact:
        _mark_opponents(panels[0], bounds)
    return figure


def _mark_opponents(panel: Axes, bounds: Mapping[int, Bound]) -> None:
    """Give each point the marker of the opponent that set its bound."""
    points = defaultdict(list)
    for steps, bound in bounds.items():
        points[bound.opponent if bound.value else "none found"].append((steps, bound.value))
    panel.lines[0].set_marker("")
    for (label, own), marker in zip(points.items(), cycle("os^Dv")):
        steps_and_values = np.transpose(own)
        panel.plot(*steps_and_values, marker, color=COLOURS[1], clip_on=False, label=label)
    panel.legend(title="best opponent", frameon=False, fontsize=9, title_fontsize=9)


def _as_label(name: str) -> str:
    """Matplotlib reads dollar signs as mathematics, and hides a label that starts with "_"."""
    return " " * name.startswith("_") + name.replace("$", r"\$")


def _series(log: Log, key: str) -> tuple[Floats, Floats]:
    points = np.array([(row[STEPS], row[key]) for row in log if key in row]).reshape(-1, 2)
    return points[:, 0], points[:, 1]


def _over_training(panel: Axes, title: str) -> None:
    panel.set_title(title, fontsize=10, loc="left", pad=10)
    panel.set_xlabel("decisions", fontsize=9)
    panel.set_xlim(left=0)
    panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    panel.grid(axis="y", alpha=0.25)
