"""A run's results as one HTML page that needs no other file."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dice_envs.game import Game, game_of
from dice_envs.runtime.checks import check_integer, check_positive, check_seed
from dice_training.agents.loading import load_agent
from dice_training.evaluation import charts
from dice_training.evaluation.cross_table import Bound, CrossTable, Matchup, play_cross_table
from dice_training.evaluation.exploitability import exploitability, timed_method
from dice_training.evaluation.matches import MOST_GAMES, play_match
from dice_training.evaluation.pages import as_page, render
from dice_training.evaluation.report_data import (
    exploitability_rows,
    learning_rows,
    matchup_row,
    plot_rows,
    rating_rows,
)
from dice_training.evaluation.report_files import ReportFiles
from dice_training.games.registry import record_of
from dice_training.games.results import Exploitability, Progress
from dice_training.storage.archive import read_archive
from dice_training.storage.run_folder import RunFolder

SECONDS = 30.0
CHECKPOINTS = 5  # spread over the run, the latest included
DATA = ("bots", "learning", "exploitability", "cross-table", "ratings")  # and each policy plot's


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
    files = ReportFiles(Path(out) if out else folder.path / "report.html")
    files.check(DATA)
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
    files.check(plots)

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
    body = render(
        "evaluation/report.html",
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
        data_file=files.data_file,
        config=config,
        versions=record["versions"][-1],
    )
    files.write(as_page(f"{name}: {game.title}", body, "dice report"), data, name, steps)
    return files.page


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
