"""Score the best bot and `pretrained`, and store those baselines with the shipped suites.

Usage: python scripts/ship_baselines.py FOLDER [SUITE ...]

The games are kept in the folder, so the same command goes on where it stopped.
"""

import sys
from dataclasses import replace
from pathlib import Path

from dice_training import score
from dice_training.scores.baselines import save_baselines
from dice_training.scores.suites import Suite, load_suite, shipped_suites


def ship(suite: Suite, folder: Path) -> None:
    file, best_bot = folder / f"{suite.name}.jsonl", list(suite.game.bots)[-1]
    agents = score([best_bot, "pretrained"], suite.name, save_to=file).agents
    if "memory" in suite.game.observation_options and not suite.game.perfect_recall:
        (found,) = score("pretrained", suite.name, options={"memory": True}, save_to=file).agents
        agents.append(replace(found, agent=f"{found.agent} with memory"))
    save_baselines(suite, agents)


if __name__ == "__main__":
    (kept := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or shipped_suites():
        ship(load_suite(name), kept)
