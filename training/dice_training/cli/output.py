"""Printing results as tables, JSON or CSV."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from dice_training.document import Table, as_csv
from dice_training.evaluation.matches import SHARE_COLUMNS, MatchResult, share_cells


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(Table(header, rows))


def print_csv(rows: Sequence[Mapping[str, Any]]) -> None:
    print(as_csv(rows), end="")


def csv_row(match: MatchResult) -> dict[str, Any]:
    row = {key: getattr(match, key) for key in ("agent", "opponent", "games", "win_rate")}
    row |= {"low": match.interval[0], "high": match.interval[1], "unfinished": match.unfinished}
    return row | {f"seat_{n}": rate for n, rate in enumerate(match.by_seat, 1)} | match.style


def csv_places(match: MatchResult) -> dict[str, Any]:
    """The columns for the agent's model, and for each seat after the agent's."""
    row: dict[str, Any] = {"invalid_replies": match.invalid_replies}
    columns = "name", "win_rate", "low", "high", "invalid_replies"
    for place, share in enumerate(match.table[1:], 1):
        cells = share.agent, share.win_rate, *share.interval, share.invalid_replies
        row |= {f"opponent_{place}_{key}": cell for key, cell in zip(columns, cells, strict=True)}
    for place, share in enumerate(match.table):
        row[f"opponent_{place}_fallback_share" if place else "fallback_share"] = (
            share.fallback_share
        )
    return row


def print_shares(match: MatchResult) -> None:
    print_table(["round the table", *SHARE_COLUMNS], list(map(share_cells, match.table)))
