"""Results as people read them: tables as text, CSV or HTML, and documents as pages and files.

Jinja and matplotlib are imported on first use, since the agents extra has neither.
"""

import base64
import csv
import io
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from dice_training import wording
from dice_training.storage.files import as_cell, check_new_file, write_atomically
from dice_training.wording import LONGEST_WORD, parts_of, printable

Rows = Sequence[Mapping[str, Any]]


class Table(NamedTuple):
    """It prints as text, and a notebook shows it as HTML."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def __str__(self) -> str:
        """The first column is set left, and the others right."""
        lines = [[printable(str(cell)) for cell in row] for row in (self.header, *self.rows)]
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        return "\n".join(
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
            for name, *cells in lines
        )

    def html(self, caption: str = "") -> str:
        def line(tag: str, cells: Sequence[object]) -> str:
            return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

        title = f"<caption>{escape(caption)}</caption>" if caption else ""
        body = "".join(line("td", row) for row in self.rows)
        head = line("th", self.header)
        return f"<table>{title}<thead>{head}</thead><tbody>{body}</tbody></table>"

    def _repr_html_(self) -> str:
        return self.html()


def as_csv(rows: Rows, first_columns: Iterable[str] = ()) -> str:
    """With a column for every key. Text stays text in a spreadsheet."""
    columns = dict.fromkeys([*first_columns, *(key for row in rows for key in row)])
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    for line in [columns, *([row.get(column) for column in columns] for row in rows)]:
        writer.writerow(as_cell(printable(v)) if isinstance(v, str) else v for v in line)
    return text.getvalue()


class Maker(NamedTuple):
    """A command that writes documents. It may replace its own earlier files, and no others."""

    command: str
    first_columns: Sequence[str]  # of its CSV files
    other_marks: Sequence[str] = ()  # texts that only its JSON, or a page of 0.1.0, would hold

    def check(self, paths: Iterable[Path]) -> None:
        """Raise now, before any work, if a file could not be written or is another's."""
        for path in paths:
            check_new_file(path, self._wrote)

    def _wrote(self, content: bytes) -> bool:
        # A page, a PDF, an SVG and a PNG each name their maker in a way of their own.
        ways = ('name="generator" content="{}"', "/Creator ({})", "<dc:title>{}<", "Creator\0{}")
        marks = [*(way.format(self.command) for way in ways), *self.other_marks]
        is_data = content.startswith(",".join(self.first_columns).encode())
        return is_data or any(mark.encode() in content for mark in marks)


@dataclass(frozen=True)
class Document:
    """A report, a comparison or a score.

    Attributes:
        template: The path, within the package, of the body of its page.
        values: For that template.
        figure: Draws its main figure.
        summary: Its JSON.
    """

    maker: Maker
    title: str
    template: str
    values: Mapping[str, Any]
    figure: Callable[[], Any] = field(default=lambda: None)
    summary: Any = None

    def body(self) -> str:
        """Its tables and figures as HTML that needs no other file, as a notebook shows them."""
        return str(_environment().get_template(self.template).render(self.values))

    def save(self, files: Mapping[Path, Rows | None]) -> None:
        """Write each file in the form that its suffix names. A CSV file comes with its rows."""
        contents = {path: self._content(path.suffix, rows or ()) for path, rows in files.items()}
        self.maker.check(files)  # again, since measuring takes minutes
        for path, content in contents.items():
            write_atomically(path, content)

    def _content(self, suffix: str, rows: Rows) -> str | bytes:
        from dice_training.figures import to_image

        if suffix in (".html", ".htm"):
            values = {"title": self.title, "body": self.body(), "maker": self.maker.command}
            return str(_environment().get_template("page.html").render(values))
        if suffix == ".csv":
            return as_csv(rows, self.maker.first_columns)
        if suffix == ".json":
            return json.dumps(self.summary, indent=2) + "\n"
        return to_image(self.figure(), suffix[1:], self.maker.command)


@cache
def _environment() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters.update(image=_image, points=wording.points, wrapped=_wrapped)
    environment.globals["words"] = wording
    return environment


def _image(chart: Any, description: str = "") -> str:
    """Its description is by default its title. The page's style reads its width."""
    from markupsafe import Markup

    from dice_training.figures import COLUMN_WIDTH, Panel, figure_of, to_image

    figure = figure_of(chart) if isinstance(chart, Panel) else chart
    source = f"data:image/svg+xml;base64,{base64.b64encode(to_image(figure, 'svg')).decode()}"
    description = description or " ".join(figure.axes[0].get_title("left").split())
    inches = figure.get_figwidth()
    tag = Markup('<img src="{}" alt="{}" class="{}" style="--inches: {:g}">')
    return tag.format(source, description, "broad" * bool(inches > COLUMN_WIDTH), inches)


def _wrapped(text: object) -> str:
    """A long name may break between its parts. In a heading, it does so only if it must."""
    from markupsafe import Markup

    return Markup(" ").join(
        Markup('<span class="long-word">{}</span>').format(Markup("<wbr>").join(parts_of(word)))
        if len(word) > LONGEST_WORD
        else word
        for word in printable(str(text)).split(" ")
    )
