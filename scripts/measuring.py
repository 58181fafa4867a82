"""What the scripts that measure the docs' tables share.

Each result is kept in a folder, so the same command goes on where it stopped.
"""

import json
import multiprocessing
import shutil
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from dice_training import make_config, play_match, train
from dice_training.bench.learning import JUDGING_SEED
from dice_training.machine import usable_cores
from dice_training.networks.hardware import limited_threads
from dice_training.runs.processes import keep_freed_memory

GAMES = 4000
PERUDO = {"aces": "perudo", "palifico": True, "spot_on": "regain"}

Task = tuple[str, Callable[[Path], Any]]  # the name of its result, and what makes that


class Measurement:
    """A subclass has a method for each of its `parts`, which prints a table's rows."""

    parts: tuple[str, ...]

    def __init__(self, folder: Path, pool: ProcessPoolExecutor) -> None:
        self.folder, self._pool = folder, pool

    @classmethod
    def main(cls) -> None:
        (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
        spawn = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(usable_cores(), spawn, keep_freed_memory) as workers:
            for part in sys.argv[2:] or cls.parts:
                getattr(cls(folder, workers), part)()
                sys.stdout.flush()

    def run(self, tasks: Iterable[Task]) -> list[Any]:
        return list(self._pool.map(partial(_result, self.folder), tasks))

    def run_groups(self, groups: list[list[Task]]) -> list[list[Any]]:
        results = iter(self.run(task for group in groups for task in group))
        return [list(islice(results, len(group))) for group in groups]


def trained_and_judged(values: dict[str, Any], folder: Path, games: int = GAMES) -> dict[str, Any]:
    """A config's wins against each bot but `random`, and its run's CPU-seconds with evaluations."""
    values = {"precision": "float32", "processes": 1, **values}
    for steps in ({"total_steps": 1}, {}):  # the first run compiles all that the second needs
        shutil.rmtree(folder, ignore_errors=True)
        started = time.process_time()
        agent = train(make_config(values | steps), folder, progress=False).agent
    seconds = time.process_time() - started
    bots = [bot for bot in agent.game.bots if bot != "random"]
    matches = (play_match(agent.game, agent, bot, games, JUDGING_SEED) for bot in bots)
    wins = {match.opponent: [match.win_rate, *match.interval] for match in matches}
    return {"seconds": seconds, "wins": wins, "run": str(folder)}


def file_name(label: object) -> str:
    return "".join(filter(str.isalnum, str(label)))


def percent(rate: float, low: float, high: float, *_: float) -> str:
    return f"{100 * rate:.1f} ({100 * low:.1f}–{100 * high:.1f})"


def _result(folder: Path, task: Task) -> Any:
    if not (file := folder / f"{task[0]}.json").exists():
        with limited_threads(1):
            file.write_text(json.dumps(task[1](folder / task[0])))
    return json.loads(file.read_text())
