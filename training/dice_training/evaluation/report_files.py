"""A report on disk: the page, and the data of each figure beside it as CSV."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from dice_training.evaluation.wording import as_csv
from dice_training.storage.files import check_new_file, write_atomically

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
            check_new_file(path, _is_page if path == self.page else _is_data)

    def write(self, page: str, data: Mapping[str, Rows], run: str, steps: int) -> None:
        self.check(data)  # again, since measuring takes minutes
        first = dict(zip(FIRST_COLUMNS, (run, steps), strict=True))
        for name, rows in data.items():
            write_atomically(
                self.data_file(name), as_csv([{**first, **row} for row in rows], first)
            )
        write_atomically(self.page, page)


def _is_page(content: bytes) -> bool:
    return all(mark in content for mark in PAGE_MARKS)


def _is_data(content: bytes) -> bool:
    header = content.partition(b"\n")[0].decode(errors="replace")
    return tuple(header.split(",")[: len(FIRST_COLUMNS)]) == FIRST_COLUMNS
