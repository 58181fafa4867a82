"""A run's results as one HTML page that needs no other file."""

import base64
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from dice_envs.game import game_of
from dice_envs.runtime.checks import check_integer, check_positive
from dice_training.agents.loading import load_agent
from dice_training.evaluation import charts, wording
from dice_training.evaluation.exploitability import exploitability
from dice_training.evaluation.matches import MOST_GAMES, play_match
from dice_training.evaluation.tournament import play_tournament
from dice_training.figures import to_svg
from dice_training.games.registry import record_of
from dice_training.games.results import Exploitability
from dice_training.storage.archive import read_archive
from dice_training.storage.files import write_atomically
from dice_training.storage.run_folder import RunFolder

SECONDS = 30.0
CHECKPOINTS = 5  # spread over the run, the latest included


def write_report(
    run: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    games: int = 2000,
    seconds: float = SECONDS,
    seed: int = 0,
    *,
    progress: Callable[[float], object] | None = None,
) -> Path:
    """Write a run's results as one HTML page.

    Args:
        run: The run folder.
        out: The page. By default, report.html in that folder.
        games: For each match against a bot.
        seconds: For each checkpoint's exploitability.
        seed: Fixes the rolls.
        progress: Is called with the part of the work that is done, from 0 to 1.

    Returns:
        The page's path.

    Raises:
        ValueError: If the folder is not a run, or an argument has a bad value.
    """
    folder, report = RunFolder(Path(run)), progress or (lambda _: None)
    record, log = folder.read_record(), folder.read_log()
    games, seconds = (
        check_integer("games", games, 1, MOST_GAMES),
        check_positive("seconds", seconds),
    )
    path = Path(out) if out else folder.path / "report.html"
    if path.suffix not in (".html", ".htm"):
        raise ValueError(f"the report's name must end in .html, unlike {path}")
    latest = load_agent(folder.path)
    game, steps = game_of(latest), read_archive(folder.latest, "checkpoint")["steps"]
    earlier = {at: file for at, file in folder.snapshots().items() if at < steps}
    picks = np.unique(np.linspace(0, len(earlier), CHECKPOINTS).round().astype(int))[:-1]
    history: dict[int, Any] = {
        at: load_agent(earlier[at]) for at in np.array([*earlier], int)[picks].tolist()
    }
    history[steps] = latest
    for at, agent in history.items():
        agent.name = f"step {at:,}"

    matches = [play_match(game, latest, bot, games, seed) for bot in game.bots]
    report(0.1)
    entrants = [*history.values(), *(list(game.bots)[1:] or game.bots)]
    tournament = play_tournament(game, entrants, max(1, games // 4), seed)
    gains: list[Exploitability] = []
    search = record_of(game).best_response
    method = "bound" if search and search.applies(game) else "exploiter"
    for agent in history.values():
        report(0.3 + 0.7 * len(gains) / len(history))
        gains.append(exploitability(game, agent, seconds, method=method, seed=seed))
    kind = "exact" if all(gain.exact for gain in gains) else "lower bound"
    curves = {f"Whole game ({kind})": [gain.exploitability for gain in gains]}
    if search and kind != "exact":
        for title, measure in search.exact_measures(game).items():
            curves[title] = [measure(agent) for agent in history.values()]
    page = _template().render(
        name=folder.path.resolve().name,
        game=game,
        steps=steps,
        seed=seed,
        seconds=seconds,
        matches=matches,
        tournament=tournament,
        gain=gains[-1],
        learning=charts.learning_curves(log, game),
        gains=charts.exploitability_curves(list(history), curves),
        plots=record_of(game).policy_plots(game, latest, seed),
        config=folder.config_file.read_text(encoding="utf-8"),
        versions=record["versions"][-1],
    )
    write_atomically(path, page)
    return path


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["inline"] = _inline
    environment.globals["words"] = wording
    return environment.get_template("report.html")


def _inline(figure: Figure) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(to_svg(figure)).decode()}"
