"""A run's CSV log, as we write it and as spreadsheets save it again."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from dice_training.storage.files import write_atomically

STEPS = "time/total_timesteps"
REMEDY = "mend it, or move it aside to start a new log"

Row = dict[str, str]  # the cells that are not empty, by column


def read_rows(path: Path) -> list[Row]:
    """Every row as text, the user's notes included. A file that is not understood raises."""
    try:
        text = path.read_text(encoding="utf-8-sig") if path.is_file() else ""
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8; save it as CSV UTF-8, or move it aside") from error
    if not text.strip():
        return []
    # Where the comma marks decimals, spreadsheets separate the cells with something else.
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    lines = csv.reader(io.StringIO(text), delimiter=delimiter)
    try:
        header = cells = [name.strip() for name in next(lines)]
        if STEPS not in header:
            raise ValueError(f"there is no column {STEPS!r}")
        rows = []
        for cells in lines:
            rows.append(_row(header, cells, decimal_comma=delimiter != ","))
        if len(cells) < len(header) and not text.endswith("\n"):
            raise ValueError("the line is cut short")
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}, line {lines.line_num}: {error}; {REMEDY}") from error
    return [row for row in rows if row]


def write_rows(path: Path, rows: Sequence[Row]) -> None:
    text = io.StringIO()
    columns = list(dict.fromkeys([STEPS, *(key for row in rows for key in row)]))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_atomically(path, text.getvalue())


def steps_of(row: Mapping[str, str]) -> float:
    """A row of the user's notes has no step count, and sorts first."""
    return float(row.get(STEPS, -1))


def numbers_of(row: Mapping[str, str]) -> dict[str, float]:
    return {key: float(cell) for key, cell in row.items() if _is_number(cell)}


def _row(header: list[str], cells: list[str], decimal_comma: bool) -> Row:
    row: Row = {}
    for index, cell in enumerate(map(str.strip, cells)):
        if not cell:
            continue
        name = (header[index] if index < len(header) else "") or f"column {index + 1}"
        if name in row:
            raise ValueError(f"two columns are named {name!r}")
        pointed = cell.replace(",", ".")
        row[name] = pointed if decimal_comma and _is_number(pointed) else cell
        if _is_number(row[name].replace(",", "")) and not _is_number(row[name]):
            raise ValueError(f"the comma in {cell!r} could mark decimals or thousands")
    if not re.fullmatch(r"\d+(\.00?)?", row.get(STEPS, "0")):  # "16.000" could be 16 or 16000
        raise ValueError(f"the steps must be plain digits, unlike {row[STEPS]!r}")
    return row


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True
