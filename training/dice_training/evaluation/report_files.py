"""A report on disk: the page, and the data of each figure beside it as CSV."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from dice_training.evaluation.wording import printable
from dice_training.storage.files import as_cell, check_new_file, write_atomically

# What tells an earlier report, which may be replaced, from any other file.
PAGE_MARKS = (b"<!doctype html>", b"<h2>Against the bots</h2>", b"<h2>Cross-table</h2>")
FIRST_COLUMNS = ("run", "run_steps")

Rows = Sequence[Mapping[str, Any]]


class ReportFiles:
    def __init__(self, page: Path) -> None:
        if page.suffix not in (".html", ".htm"):
            raise ValueError(f"the report's name must end in .html, unlike {page}")
        self.page = page

    def data_file(self, name: str) -> Path:
        return self.page.with_name(f"{self.page.stem}-{name}.csv")

    def check(self, names: Iterable[str]) -> None:
        """Raise if writing the page or these data files would fail, or replace another's file."""
        for path in (self.page, *map(self.data_file, names)):
            if not path.exists():
                check_new_file(path)
            elif not (path.is_file() and self._is_ours(path)):
                raise ValueError(
                    f"{path} exists already, and is no part of a report; "
                    "remove it, or give the report another name with --out"
                )

    def write(self, page: str, data: Mapping[str, Rows], run: str, steps: int) -> None:
        self.check(data)  # again, since measuring takes minutes
        first = dict(zip(FIRST_COLUMNS, (run, steps), strict=True))
        for name, rows in data.items():
            write_atomically(self.data_file(name), _as_csv([{**first, **row} for row in rows]))
        write_atomically(self.page, page)

    def _is_ours(self, path: Path) -> bool:
        content = path.read_bytes()
        if path == self.page:
            return all(mark in content for mark in PAGE_MARKS)
        header = content.partition(b"\n")[0].decode(errors="replace")
        return tuple(header.split(",")[: len(FIRST_COLUMNS)]) == FIRST_COLUMNS


def _as_csv(rows: Rows) -> str:
    text = io.StringIO()
    columns = dict.fromkeys([*FIRST_COLUMNS, *(key for row in rows for key in row)])
    writer = csv.writer(text, lineterminator="\n")
    for line in [columns, *([row.get(column) for column in columns] for row in rows)]:
        writer.writerow(as_cell(printable(v)) if isinstance(v, str) else v for v in line)
    return text.getvalue()
