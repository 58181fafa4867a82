"""Train with and without `memory` and `history`, and print the table in docs/results.md.

Usage: python scripts/measure_memory.py FOLDER [memory] [history]
"""

import sys
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from measuring import Measurement, Task, file_name, percent, trained_and_judged

from dice_training.bench.learning import SEEDS
from dice_training.config.loading import read_values
from dice_training.intervals import mean_interval

EXAMPLES = Path(__file__).parent.parent / "examples"
sys.path.insert(0, str(EXAMPLES))

BY_FACE = {
    "game": "bluffers",
    "total_steps": 10_000_000,
    "ppo": {
        "network": "by_face",
        "net_arch": [32, 32],
        "ent_coef": 0.04,
        "final_ent_fraction": 0.1,
    },
}


class Memory(Measurement):
    parts = ("memory", "history")

    def memory(self) -> None:
        self._compare("`by_face`", BY_FACE, {"memory": True})

    def history(self) -> None:
        self._compare("the GRU example", read_values(EXAMPLES / "gru.yaml"), {"history": 16})

    def _compare(self, label: str, values: dict[str, Any], options: dict[str, Any]) -> None:
        values = values | {"selfplay": values.get("selfplay", {}) | {"population": 0.5}}
        groups: list[list[Task]] = [
            [
                (
                    file_name((label, env, seed)),
                    partial(trained_and_judged, values | {"env": env, "seed": seed}),
                )
                for seed in SEEDS
            ]
            for env in ({}, options)
        ]
        for env, runs in zip(({}, options), self.run_groups(groups), strict=True):
            rates = np.array([[each[0] for each in run["wins"].values()] for run in runs])
            by_bot = " | ".join(f"{100 * rate:.1f}" for rate in rates.mean(axis=0))
            mean = percent(rates.mean(), *mean_interval(rates.mean(axis=1)) or ())
            seconds = median(run["seconds"] for run in runs)
            print(f"| {label} | {env} | {by_bot} | {mean} | {seconds:.0f} |")


if __name__ == "__main__":
    Memory.main()
