"""A run's CSV log, as we write it and as spreadsheets save it again."""

import csv
import io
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
    for delimiter in ",;\t":
        try:
            header, *lines = csv.reader(io.StringIO(text), delimiter=delimiter)
        except csv.Error as error:
            raise ValueError(f"{path} is damaged ({error}); {REMEDY}") from error
        if STEPS in (header := [name.strip() for name in header]):
            break
    else:
        raise ValueError(f"{path} has no column {STEPS!r} in its first line; {REMEDY}")
    if lines and not text.endswith("\n") and len(lines[-1]) < len(header):
        raise ValueError(f"{path}, line {len(lines) + 1} is cut short; remove that line")
    rows = []
    for number, cells in enumerate(lines, 2):
        try:
            rows.append(_row(header, cells, decimal_comma=delimiter != ","))
        except ValueError as error:
            raise ValueError(f"{path}, line {number}: {error}; {REMEDY}") from error
    return [row for row in rows if row]


def write_rows(path: Path, rows: Sequence[Row]) -> None:
    text = io.StringIO()
    columns = list(dict.fromkeys([STEPS, *(key for row in rows for key in row)]))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_atomically(path, text.getvalue())


def steps_of(row: Mapping[str, str]) -> float:
    """A row of notes has none, and counts as the earliest."""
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
    if STEPS in row and not (_is_number(row[STEPS]) and float(row[STEPS]).is_integer()):
        raise ValueError(f"{row[STEPS]!r} is not a whole number of steps")
    return row


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True
