"""Figures and names, as tables and reports show them."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from dice_envs.game import Game
from dice_training.storage.files import as_cell

LONGEST_WORD = 18  # in letters, that a page never breaks


def percent(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.1%}"


def percent_range(interval: tuple[float, float]) -> str:
    return f"{percent(interval[0])} to {percent(interval[1])}"


def percent_span(interval: tuple[float, float]) -> str:
    """Short enough for a cell of a page's table."""
    return f"{100 * interval[0]:.1f}–{percent(interval[1])}"


def elo(rating: float | None) -> str:
    return "-" if rating is None else f"{rating:+.0f}"


def elo_range(interval: tuple[float, float] | None) -> str:
    return "-" if interval is None else f"{elo(interval[0])} to {elo(interval[1])}"


def statistic(name: str, value: float | None) -> str:
    return percent(value) if value is None or name.endswith("_rate") else f"{value:.2f}"


def game_title(game: Game) -> str:
    """With the options that differ from the defaults."""
    defaults = type(game)().option_values() | {"num_players": game.num_players}
    changes = [f"{k}={v}" for k, v in game.option_values().items() if v != defaults[k]]
    return ", ".join([game.title, f"{game.num_players} players", *changes])


def printable(text: str) -> str:
    """A name must not move the cursor or break a row."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def parts_of(word: str) -> list[str]:
    """Where a long key or path may break. A number stays whole, unless it is as long as a hash."""
    most = LONGEST_WORD
    return re.findall(rf".{{1,{most}}}?(?:[_/=]|[.,-](?!\d)|$)|.{{{most}}}", word)


def as_csv(rows: Sequence[Mapping[str, Any]], first_columns: Iterable[str] = ()) -> str:
    """With a column for every key. Text stays text in a spreadsheet."""
    columns = dict.fromkeys([*first_columns, *(key for row in rows for key in row)])
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    for line in [columns, *([row.get(column) for column in columns] for row in rows)]:
        writer.writerow(as_cell(printable(v)) if isinstance(v, str) else v for v in line)
    return text.getvalue()
