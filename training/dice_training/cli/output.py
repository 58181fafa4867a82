"""Printing results as tables, JSON or CSV."""

import csv
import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from dice_training.evaluation.matches import MatchResult
from dice_training.evaluation.wording import printable
from dice_training.storage.files import as_cell


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """The first column is set left, and the others right."""
    lines = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for first, *rest in lines:
        cells = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        print("  ".join([first.ljust(widths[0]), *cells]).rstrip())


def print_csv(rows: Sequence[Mapping[str, Any]]) -> None:
    writer = csv.DictWriter(sys.stdout, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _as_text(value) for key, value in row.items()} for row in rows)


def csv_row(match: MatchResult) -> dict[str, Any]:
    row = {key: getattr(match, key) for key in ("agent", "opponent", "games", "win_rate")}
    row |= {"low": match.interval[0], "high": match.interval[1], "unfinished": match.unfinished}
    return row | {f"seat_{n}": rate for n, rate in enumerate(match.by_seat, 1)} | match.style


def _as_text(value: Any) -> Any:
    return as_cell(printable(value)) if isinstance(value, str) else value
