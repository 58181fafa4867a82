"""The result of `compare`, as a table, a figure, a page or CSV."""

import base64
import io
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dice_training.display import html_table
from dice_training.evaluation.wording import as_csv
from dice_training.experiments.groups import Difference, Estimate, Group, is_rate
from dice_training.storage.files import check_new_file, write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAKER = "dice compare"
FORMATS = (".html", ".pdf", ".svg", ".png", ".csv")
COLUMNS = ["group", "metric", "steps", "seeds", "mean", "low", "high"]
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
    """

    game: str
    metrics: list[str]
    groups: list[Group]
    left_out: dict[str, str]
    differences: Sequence[Difference] = ()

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

    def table(self) -> tuple[list[str], list[list[str]]]:
        """The header and the rows of the last values, as text."""
        rows = []
        for group in self.groups:
            final = group.final
            steps = max((last.steps for last in final.values()), default=0)
            cells = [_cell(metric, final.get(metric), steps) for metric in self.metrics]
            label = f"{steps:,}" + " (unfinished)" * (not group.finished)
            rows.append([group.name, str(len(group.seeds)), label, *cells])
        return ["group", "seeds", "steps", *self.metrics], rows

    def figure(self) -> "Figure":
        """A panel for each metric, with each group's mean and its interval as a band."""
        from dice_training.experiments.curves import draw_curves

        series = [(group.name, group.curves) for group in self.groups]
        return draw_curves(self.metrics, series, [is_rate(metric) for metric in self.metrics])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a page (.html), the figure (.pdf, .svg or .png) or the curves' data (.csv)."""
        check_target(path := Path(path))
        if path.suffix == ".html":
            write_atomically(
                path, _PAGE.format(maker=MAKER, title=escape(self.game), body=self._repr_html_())
            )
        elif path.suffix == ".csv":
            write_atomically(path, as_csv(self.rows(curves=True), COLUMNS))
        else:
            write_atomically(path, self._image(path.suffix[1:]))

    def _image(self, kind: str) -> bytes:
        from matplotlib import rc_context

        with rc_context({"pdf.fonttype": 42}):  # publishers refuse the default, Type 3
            self.figure().savefig(
                file := io.BytesIO(), format=kind, dpi=200, metadata={"Creator": MAKER}
            )
        return file.getvalue()

    def _repr_html_(self) -> str:
        image = base64.b64encode(self._image("svg")).decode()
        parts = [
            html_table(*self.table(), METHOD),
            *(f"<p>{escape(each.verdict)}</p>" for each in self.differences),
            f'<img src="data:image/svg+xml;base64,{image}" alt="Each metric over training">',
        ]
        if self.left_out:
            parts.append(html_table(["left out", "because"], self.left_out.items()))
        return "\n".join(parts)


def check_target(path: Path) -> None:
    """Raise unless the file is new, or is an earlier comparison, which may be replaced."""
    if path.suffix not in FORMATS:
        raise ValueError(f"the name must end in one of {', '.join(FORMATS)}, unlike {path}")
    check_new_file(path, _is_comparison)


def _is_comparison(content: bytes) -> bool:
    is_marked = MAKER.encode() in content[:2000] + content[-20_000:]
    return is_marked or content.startswith(",".join(COLUMNS).encode())


def _cell(metric: str, estimate: Estimate | None, row_steps: int) -> str:
    if estimate is None:
        return "-"
    style = "{:.1%}" if is_rate(metric) else "{:.3g}"
    text = style.format(estimate.mean)
    if estimate.interval:
        text += f" ({' to '.join(map(style.format, estimate.interval))})"
    return text if estimate.steps == row_steps else f"{text} at step {estimate.steps:,}"


_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="generator" content="{maker}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Runs of {title}</title>
<style>
  body {{ max-width: 900px; margin: 40px auto; padding: 0 20px; font: 16px/1.5 Georgia, serif; }}
  table {{ width: 100%; margin: 24px 0; border-block: 2px solid; border-collapse: collapse; }}
  table {{ font: 13px system-ui, sans-serif; font-variant-numeric: tabular-nums; }}
  caption {{ caption-side: bottom; padding-top: 6px; color: #555; text-align: left; }}
  th {{ border-bottom: 1px solid; }}
  th, td {{ padding: 5px 8px; text-align: right; }}
  tr > :first-child {{ text-align: left; overflow-wrap: anywhere; }}
  img {{ width: 100%; }}
</style>
<h1>Runs of {title}</h1>
{body}
</html>
"""
