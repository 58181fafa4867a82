"""The result of `compare`, as a table, a figure, a page or CSV."""

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dice_training.document import Document, Maker, Table
from dice_training.experiments.groups import (
    Difference,
    Estimate,  # Released pickles name it, and Group, in this module.
    Group,
    metric_title,
    number_format,
    player_counts,
)
from dice_training.wording import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = (".html", ".pdf", ".svg", ".png", ".csv")
MAKER = Maker("dice compare", ["group", "metric", "steps", "seeds", "mean", "low", "high"])
METHOD = "Means over seeds, with 95% intervals by Student's t."


@dataclass(frozen=True)
class Comparison:
    """Groups of runs, side by side. A notebook shows its table and its figure.

    Attributes:
        game: The name and version of the game.
        metrics: The columns of progress.csv that are compared.
        groups: In the order that they were found.
        left_out: For each run that is in no group, the reason.
        differences: For each metric, the leading group against each of the others.
        shared_settings: By config key, the value in every group whose name gives no other. The
            keys of the game's options start with "env.".
    """

    game: str
    metrics: list[str]
    groups: list[Group]
    left_out: dict[str, str]
    differences: Sequence[Difference] = ()
    shared_settings: dict[str, Any] | None = None

    def summary(self) -> dict[str, Any]:
        """Everything, as values that JSON can hold."""
        groups = [
            asdict(group)
            | {"final": {metric: asdict(last) for metric, last in group.final.items()}}
            for group in self.groups
        ]
        return vars(self) | {"groups": groups, "differences": [*map(asdict, self.differences)]}

    def rows(self, curves: bool = False) -> list[dict[str, Any]]:
        """A row for each group's last value of each metric, or with `curves` for every step."""
        return [
            {"group": group.name, "metric": metric, "steps": at.steps, "seeds": len(at.values)}
            | {"mean": at.mean, "low": low, "high": high}
            for group in self.groups
            for metric, curve in group.curves.items()
            for at in (curve if curves else curve[-1:])
            for low, high in [at.interval or (None, None)]
        ]

    def table(self) -> Table:
        """The header and the rows of the last values. A value from an earlier step says so."""
        rows = []
        for group in self.groups:
            cells = [
                _cell(group.final.get(metric), number_format(metric, self.groups), group.steps)
                for metric in self.metrics
            ]
            label = f"{group.steps:,}" + " (unfinished)" * (not group.finished)
            rows.append([group.name, str(len(group.seeds)), label, *cells])
        titles = [metric_title(metric, self.groups) for metric in self.metrics]
        return Table(["group", "seeds", "steps", *titles], rows)

    def figure(self) -> "Figure":
        """A panel for each metric, with each group's mean and its interval as a band."""
        from dice_training.experiments.page import draw_curves

        return draw_curves(
            self.metrics, self.groups, player_counts(self.groups, self.shared_settings)
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a page (.html), the figure (.pdf, .svg or .png) or the curves' data (.csv)."""
        check_target(path := Path(path))
        self._document(in_full=True).save({path: self.rows(curves=True)})

    def __str__(self) -> str:
        verdicts = (printable(each.verdict) for each in self.differences)
        return "\n".join([str(self.table()), "", METHOD, *verdicts])

    def _repr_html_(self) -> str:
        return self._document(in_full=False).body()

    def _document(self, in_full: bool) -> Document:
        from dice_training.experiments.page import page_values

        values = page_values(self, in_full)
        return Document(MAKER, values["title"], "experiments/comparison.html", values, self.figure)


def check_target(path: Path) -> None:
    """Raise unless the file is new, or is an earlier comparison, which may be replaced."""
    if path.suffix not in FORMATS:
        raise ValueError(f"the name must end in one of {', '.join(FORMATS)}, unlike {path}")
    MAKER.check([path])


def _cell(last: Estimate | None, number: Callable[[float], str], row_steps: int) -> str:
    if last is None:
        return "-"
    text = number(last.mean)
    if last.interval:
        text += f" ({' to '.join(map(number, last.interval))})"
    return text if last.steps == row_steps else f"{text} at step {last.steps:,}"
