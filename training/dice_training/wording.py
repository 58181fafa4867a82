"""Figures and names, as tables and reports show them."""

import math
import re

from dice_envs.game import Game

LONGEST_WORD = 18  # in letters, that a page never breaks


def points(rate: float) -> str:
    """In percent. Halves round to even, so that two rates that sum to 1 still sum to 100."""
    return f"{round(round(1000 * rate, 6)) / 10:.1f}"


def percent(rate: float | None) -> str:
    return "-" if rate is None else f"{points(rate)}%" if math.isfinite(rate) else str(rate)


def percent_range(interval: tuple[float, float]) -> str:
    return f"{percent(interval[0])} to {percent(interval[1])}"


def percent_span(interval: tuple[float, float]) -> str:
    """Short enough for a cell of a page's table."""
    return f"{points(interval[0])}–{percent(interval[1])}"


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
