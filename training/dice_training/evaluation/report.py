"""A run's results as one HTML page that needs no other file."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dice_envs.game import Game, game_of
from dice_envs.runtime.checks import check_integer, check_positive, check_seed
from dice_training.agents.loading import load_agent
from dice_training.document import Document, Maker
from dice_training.evaluation import charts
from dice_training.evaluation.charts import Log
from dice_training.evaluation.cross_table import Bound, CrossTable, Matchup, play_cross_table
from dice_training.evaluation.exploitability import exploitability, timed_method
from dice_training.evaluation.matches import MOST_GAMES, play_match
from dice_training.games.registry import record_of
from dice_training.games.results import Exploitability, Progress
from dice_training.storage.archive import read_archive
from dice_training.storage.progress import STEPS
from dice_training.storage.run_folder import RunFolder

MAKER = Maker("dice report", ("run", "run_steps"), ["<h2>Against the bots</h2>"])
SECONDS = 30.0
CHECKPOINTS = 5  # spread over the run, the latest included
DATA = ("bots", "learning", "exploitability", "cross-table", "ratings")  # and each policy plot's
Row = dict[str, Any]


def write_report(
    run: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    games: int = 2000,
    seconds: float = SECONDS,
    seed: int = 0,
    *,
    progress: Callable[[float], object] | None = None,
) -> Path:
    """Write a run's results as one HTML page, and each figure's data beside it as CSV.

    The files are NAME-bots.csv, and likewise `learning`, `exploitability`, `cross-table`,
    `ratings`, and `opening-bids`, `calls` or `moves`. Their rates are fractions, and every row
    starts with `run` and `run_steps`. A report replaces an earlier report, but stops before it
    plays if any other file is in its way. The interval of the best exploiter is not widened for
    being the best of several.

    Args:
        run: The run folder.
        out: The page. By default, report.html in that folder. It may replace an earlier report.
        games: For each match.
        seconds: For each checkpoint's exploitability.
        seed: Fixes the rolls.
        progress: Is called with the part of the work that is done, from 0 to 1.

    Returns:
        The page's path.

    Raises:
        ValueError: If the folder is not a run, an argument has a bad value, or a file that is no
            part of a report would be replaced.
    """
    folder, report = RunFolder(Path(run)), progress or (lambda _: None)
    record, log = folder.read_record(), folder.read_log()
    games, seconds = (
        check_integer("games", games, 1, MOST_GAMES),
        check_positive("seconds", seconds),
    )
    check_seed(seed)
    page = Path(out) if out else folder.path / "report.html"
    if page.suffix not in (".html", ".htm"):
        raise ValueError(f"the report's name must end in .html, unlike {page}")

    def data_file(name: str) -> Path:
        return page.with_name(f"{page.stem}-{name}.csv")

    MAKER.check([page, *map(data_file, DATA)])
    config, history = folder.config_file.read_text(encoding="utf-8"), _checkpoints(folder)
    steps, latest = [*history.items()][-1]
    game = game_of(latest)
    algorithm = read_archive(folder.latest, "checkpoint")["config"].get("algorithm")
    plots = {
        figure.get_label() or f"policy-{number}": (figure, caption)
        for number, (figure, caption) in enumerate(
            record_of(game).policy_plots(game, latest, seed), 1
        )
    }
    MAKER.check(map(data_file, plots))

    # `random` loses nearly every game, and would only stretch the ratings.
    rated_bots = [*game.bots][1:] or [*game.bots]
    entrants = {agent.name: agent for agent in history.values()} | {bot: bot for bot in rated_bots}
    table = play_cross_table(game, entrants, games, seed, lambda done: report(0.3 * done))
    matches = {
        bot: table.matches.get((latest.name, bot)) or play_match(game, latest, bot, games, seed)
        for bot in game.bots
    }
    bounds = _bounds(game, history, table, seconds, seed, lambda done: report(0.3 + 0.7 * done))
    measures = _exact_measures(game, history, bounds)

    cells = {bot: Matchup.of(match, latest.name, bot) for bot, match in matches.items()}
    data = {
        "bots": [matchup_row(cells[bot]) | match.style for bot, match in matches.items()],
        "learning": [*learning_rows(log)],
        "exploitability": [*exploitability_rows(bounds, measures)],
        "cross-table": [*map(matchup_row, table.cells.values())],
        "ratings": [*rating_rows(table)],
    } | {name: [*plot_rows(figure)] for name, (figure, _) in plots.items()}
    name = folder.path.resolve().name
    values = dict(  # noqa: C408
        name=name,
        game=game,
        algorithm=algorithm or "PPO self-play",
        steps=steps,
        games=games,
        seed=seed,
        seconds=seconds,
        cells=cells,
        matches=matches,
        table=table,
        bounds=bounds,
        learning=charts.learning_panels(log, game),
        gains=charts.exploitability_panels(bounds, measures),
        plots=plots,
        data_file=data_file,
        config=config,
        versions=record["versions"][-1],
    )
    first = {"run": name, "run_steps": steps}
    files = {data_file(key): [first | row for row in rows] for key, rows in data.items()}
    document = Document(MAKER, f"{name}: {game.title}", "evaluation/report.html", values)
    document.save({**files, page: None})
    return page


def _checkpoints(folder: RunFolder) -> dict[int, Any]:
    """Agents by step, the latest last."""
    latest, steps = load_agent(folder.path), read_archive(folder.latest, "checkpoint")["steps"]
    earlier = [(at, file) for at, file in folder.snapshots().items() if at < steps]
    picks = np.unique(np.linspace(0, len(earlier), CHECKPOINTS).round().astype(int))[:-1]
    history: dict[int, Any] = {earlier[pick][0]: load_agent(earlier[pick][1]) for pick in picks}
    history[steps] = latest
    for at, agent in history.items():
        agent.name = f"step {at:,}"
    return history


def _bounds(
    game: Game,
    history: Mapping[int, Any],
    table: CrossTable,
    seconds: float,
    seed: int,
    progress: Progress,
) -> dict[int, Bound]:
    bounds: dict[int, Bound] = {}
    for at, agent in history.items():
        found = _search(game, agent, seconds, seed)
        bounds[at] = Bound(found, table.best_against(agent.name), game.num_players)
        progress(len(bounds) / len(history))
    return bounds


def _search(game: Game, agent: Any, seconds: float, seed: int) -> Exploitability:
    """The best result of the methods that are not bots.

    "auto" would play the bots again, and give their matchups a second figure from fewer games.
    """
    record, methods = record_of(game), [timed_method(game)]
    if methods == ["auto"]:
        has_tree = record.best_response and record.best_response.applies(game)
        methods = ["search"] * bool(record.exploiters) + ["exploiter"] * (not has_tree) or ["bound"]
    results = (
        exploitability(game, agent, seconds / len(methods), method=method, seed=seed)
        for method in methods
    )
    return max(results, key=lambda found: (found.exploitability, found.best_response_win_rate))


def _exact_measures(
    game: Game, history: Mapping[int, Any], bounds: Mapping[int, Bound]
) -> dict[str, list[float]]:
    """What can be known exactly, where the whole game's figure is only a bound."""
    search = record_of(game).best_response
    if not search or all(bound.search.exact for bound in bounds.values()):
        return {}
    measures = search.exact_measures(game).items()
    return {title: [*map(measure, history.values())] for title, measure in measures}


def matchup_row(cell: Matchup) -> Row:
    low, high = cell.interval
    row = {"agent": cell.agent, "opponent": cell.opponent, "games": cell.games}
    return row | {
        "win_rate": cell.win_rate,
        "low": low,
        "high": high,
        "unfinished": cell.unfinished,
    }


def rating_rows(table: CrossTable) -> Iterator[Row]:
    for agent, rating in table.ratings.items():
        elo, low, high = rating or (None, None, None)
        yield {"agent": agent, "elo": elo, "low": low, "high": high}


def learning_rows(log: Log) -> Iterator[Row]:
    for logged in log:
        row: Row = {"steps": int(logged[STEPS])}
        if "train/entropy_loss" in logged:
            row["entropy"] = -logged["train/entropy_loss"]
        row["explained_variance"] = logged.get("train/explained_variance")
        prefixes = ("eval/", "eval_low/", "eval_high/")
        yield row | {key: value for key, value in logged.items() if key.startswith(prefixes)}


def exploitability_rows(
    bounds: Mapping[int, Bound], measures: Mapping[str, Sequence[float]]
) -> Iterator[Row]:
    for index, (steps, bound) in enumerate(bounds.items()):
        yield {
            "steps": steps,
            "exploitability": bound.value,
            "exact": bound.search.exact,
            "method": bound.search.method,
            "method_gain": bound.search.exploitability,
            "method_games": bound.search.details.get("games"),
            "rival": bound.rival.agent,
            "rival_gain": bound.rival_gain,
        } | {title: values[index] for title, values in measures.items()}


def plot_rows(figure: Figure) -> Iterator[Row]:
    """Read from the figure itself, so that a game's plots need offer nothing more."""
    for panel in figure.axes:
        across, up = panel.get_xlabel() or "x", panel.get_ylabel() or "y"
        for x, y, more in _points(panel):
            yield {up: y, across: x, **more}


def _points(panel: Axes) -> Iterator[tuple[Any, Any, Row]]:
    """The cells of heat maps, the points of lines, and the tops of bars."""
    columns, rows = (
        {round(label.get_position()[index]): label.get_text() for label in axis.get_ticklabels()}
        for index, axis in enumerate((panel.xaxis, panel.yaxis))
    )
    for image in panel.images:
        for (row, column, *_), value in np.ma.ndenumerate(np.ma.asarray(image.get_array())):
            yield columns.get(column, column), rows.get(row, row), {"value": float(value)}
    for line in panel.lines:
        for x, y in np.asarray(line.get_xydata()).tolist():
            yield x, y, {"series": line.get_label()}
    for bars in panel.containers:
        for bar, height in zip(bars, getattr(bars, "datavalues", ()), strict=False):
            yield float(bar.get_center()[0]), float(height), {"series": bars.get_label()}
