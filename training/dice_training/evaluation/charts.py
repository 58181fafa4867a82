"""Charts of a metric over training, for run folders, reports and comparisons."""

import io
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from dice_envs.game import Game
from dice_envs.runtime.arrays import Floats
from dice_training.evaluation.cross_table import Bound
from dice_training.figures import COLOURS, Panel, figure_of
from dice_training.storage.files import write_atomically
from dice_training.storage.run_folder import STEPS, RunFolder
from dice_training.wording import parts_of, printable

Log = Sequence[dict[str, float]]

EVEN_SHARE: dict[str, Any] = {"color": "#777777", "linestyle": (0, (1, 2)), "linewidth": 1}


def save_learning_curve(folder: RunFolder, game: Game) -> None:
    log, buffer = folder.read_log(), io.BytesIO()

    def draw_wins(axes: Axes) -> None:
        _draw_win_rates(log, game, _opponents(log), "Win rate, with 95% interval", axes)
        axes.legend(edgecolor="none", fontsize=8).set_in_layout(False)

    panels = [Panel(draw_wins, 4, 2.9)] if _opponents(log) else []
    panels += [each._replace(width=2.6) for each in _training_panels(log)]
    figure_of(*panels, columns=3).savefig(buffer, format="png", dpi=130)
    write_atomically(folder.curve_file, buffer.getvalue())


def learning_panels(log: Log, game: Game) -> list[Panel]:
    """The win rate against each opponent, the entropy and the explained variance."""
    wins = [
        Panel(partial(_draw_win_rates, log, game, [name], f"Win rate against {name}"))
        for name in _opponents(log)
    ]
    return wins + _training_panels(log)


def exploitability_panels(
    bounds: Mapping[int, Bound], measures: Mapping[str, Sequence[float]]
) -> list[Panel]:
    is_exact = all(bound.search.exact for bound in bounds.values())

    def draw(title: str, values: Sequence[float], axes: Axes) -> None:
        axes.plot([*bounds], values, "o-", color=COLOURS[1], markersize=4, clip_on=False)
        axes.set_ylim(0, 1.12 * max(*values, 0.01))
        axes.set_ylabel("best response's reward", fontsize=9)
        label_axes(axes, title)

    def draw_whole_game(axes: Axes) -> None:
        title = f"Whole game ({'exact' if is_exact else 'lower bound'})"
        draw(title, [bound.value for bound in bounds.values()], axes)
        if not is_exact:
            _mark_opponents(axes, bounds)

    return [Panel(draw_whole_game), *(Panel(partial(draw, *each)) for each in measures.items())]


def draw_curve(axes: Axes, steps: Any, means: Any, ends: Any, **style: Any) -> None:
    """`ends` are the low and the high ends of the points' intervals, or are empty."""
    marker = "o" * (len(steps) <= 30)  # more would hide the line
    axes.plot(steps, means, marker=marker, markersize=2.5, linewidth=1.3, **style)
    if len(ends) and len(steps) == 1:  # a band would have no width
        axes.vlines(steps, *ends, color=style["color"], alpha=0.3, linewidth=4)
    elif len(ends):
        axes.fill_between(steps, *ends, color=style["color"], alpha=0.15, linewidth=0)


def draw_even_shares(axes: Axes, player_counts: Iterable[int]) -> None:
    """Make this a chart of win rates."""
    for players in player_counts:
        axes.axhline(1 / players, label="even share", **EVEN_SHARE)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=(1, 2, 5, 10)))
    axes.yaxis.set_major_formatter(lambda rate, _: f"{round(100 * rate, 6) + 0:g}%")


def label_axes(axes: Axes, title: str) -> None:
    axes.set_title(as_label(title, 38), fontsize=9, loc="left")
    axes.set_xlabel("decisions", fontsize=9)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=(1, 2, 5, 10), integer=True))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(axis="y", alpha=0.25)


def as_label(text: str, width: int) -> str:
    """Any text, in lines of about that many letters, which Matplotlib shows as it is."""
    lines = [""]
    for word in printable(text).split():
        for index, part in enumerate(parts_of(word) if len(word) > width else [word]):
            longer = f"{lines[-1]}{' ' * (index == 0)}{part}".lstrip()
            lines[-1:] = [lines[-1], part] if lines[-1] and len(longer) > width else [longer]
    # Matplotlib reads dollar signs as mathematics, and hides a label that starts with "_".
    return " " * text.startswith("_") + "\n".join(lines).replace("$", r"\$")


def _opponents(log: Log) -> list[str]:
    logged = dict.fromkeys(key for row in log for key in row if key.startswith("eval_low/"))
    return [key.removeprefix("eval_low/") for key in logged]


def _draw_win_rates(log: Log, game: Game, names: Sequence[str], title: str, axes: Axes) -> None:
    for name, colour in zip(names, cycle(COLOURS)):
        ends = [_series(log, f"eval_{side}/{name}")[1] for side in ("low", "high")]
        label = as_label(name, 38)
        draw_curve(axes, *_series(log, f"eval/{name}"), ends, color=colour, label=label)
    draw_even_shares(axes, [game.num_players])
    label_axes(axes, title)


def _training_panels(log: Log) -> list[Panel]:
    def draw(title: str, key: str, sign: int, axes: Axes) -> None:
        steps, values = _series(log, key)
        marker = "o" * (len(steps) == 1)
        axes.plot(steps, sign * values, color=COLOURS[0], linewidth=1.3, marker=marker)
        label_axes(axes, title)

    return [
        Panel(partial(draw, "Policy entropy (nats)", "train/entropy_loss", -1)),
        Panel(partial(draw, "Critic's explained variance", "train/explained_variance", 1)),
    ]


def _mark_opponents(axes: Axes, bounds: Mapping[int, Bound]) -> None:
    """Give each point the marker of the opponent that set its bound."""
    points = defaultdict(list)
    for steps, bound in bounds.items():
        points[bound.opponent if bound.value else "none found"].append((steps, bound.value))
    axes.lines[0].set_marker("")
    for (name, own), marker in zip(points.items(), cycle("os^Dv")):
        label = as_label(name, 24)
        axes.plot(*np.transpose(own), marker, color=COLOURS[1], clip_on=False, label=label)
    axes.legend(title="best opponent", fontsize=8, title_fontsize=8)


def _series(log: Log, key: str) -> tuple[Floats, Floats]:
    points = np.array([(row[STEPS], row[key]) for row in log if key in row]).reshape(-1, 2)
    return points[:, 0], points[:, 1]
