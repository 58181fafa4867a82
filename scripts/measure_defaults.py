"""Train the default config at each usual table, and print the tables in docs/results.md.

Usage: python scripts/measure_defaults.py FOLDER [bluffers] [scores] [dwarven] [stalls]
"""

import shutil
from functools import partial
from pathlib import Path
from typing import Any

from measuring import GAMES, PERUDO, Measurement, Task, file_name, percent, trained_and_judged

from dice_training import load_config, make_config, play_match, score, train
from dice_training.bench.learning import JUDGING_SEED, SEEDS, train_peer, unchecked_distributions
from dice_training.networks.hardware import limited_threads

PLAIN = {"num_dice": 3, "aces": "plain", "raise_rule": "monotone"}
DWARVEN_PLAYERS = (2, 3, 4, 6, 8)
TABLES: dict[str, tuple[str, dict[str, Any]]] = {
    **{f"Bluffer's, {n}": ("bluffers", {"num_players": n}) for n in (2, 3, 4, 6, 10)},
    **{f"with memory, {n}": ("bluffers", {"num_players": n, "memory": True}) for n in (2, 4)},
    "Perudo, 4": ("bluffers", {"num_players": 4, **PERUDO}),
    "3 dice, plain aces, monotone, 4": ("bluffers", {"num_players": 4, **PLAIN}),
    **{f"Dwarven, {n}": ("dwarven", {"num_players": n}) for n in DWARVEN_PLAYERS},
}
DWARVEN_GAMES = 2400  # which take longer than those of Bluffer's Dice
# Where the usual seeds helped to choose a default.
OTHER_SEEDS = dict.fromkeys(("Perudo, 4", "Bluffer's, 10"), (207, 208, 209))
SCORED = ("Bluffer's, 2", "with memory, 2", "Bluffer's, 4", "with memory, 4")
EXPLOITER_GAMES = 320  # for each seed
MOST_UNFINISHED = 0.01  # of an agent's games against itself, or else it has stalled


def _unfinished(players: int, seed: int, folder: Path) -> float:
    values = {"game": "dwarven", "env": {"num_players": players}, "total_steps": 2_000_000}
    values |= {"seed": seed, "evaluation": {"against": [], "every": 10**7}, "processes": 1}
    shutil.rmtree(folder, ignore_errors=True)
    agent = train(make_config(values), folder, progress=False).agent
    return play_match(agent.game, agent, agent, 300, JUDGING_SEED).unfinished / 300


def _cost(values: dict[str, Any], folder: Path) -> float:
    """The peer runs right afterwards, because a shared machine's speed drifts."""
    seconds: float = trained_and_judged(values, folder, games=1)["seconds"]
    with limited_threads(1), unchecked_distributions():
        return seconds / train_peer(load_config("bluffers_quick"), 3600).seconds


def _seeds_of(label: str, values: dict[str, Any]) -> list[Task]:
    name = file_name(label)
    seeds = OTHER_SEEDS.get(label, SEEDS)
    judge = partial(
        trained_and_judged, games=DWARVEN_GAMES if values["game"] == "dwarven" else GAMES
    )
    return [(f"{name}_{seed}", partial(judge, values | {"seed": seed})) for seed in seeds]


def _scored(runs: list[str], env: dict[str, Any], folder: Path) -> str:
    found = score([runs], options=env, exploiter_games=EXPLOITER_GAMES, processes=1).agents[0]
    assert found.interval and found.exploiter
    exploiter = percent(found.exploiter["win_rate"], *found.exploiter["interval"])
    low, high = found.interval
    return f"{found.score:.3f} ({low:.3f} to {high:.3f}) | {exploiter}"


def _worst(runs: list[dict[str, Any]]) -> str:
    """A cell for each bot, with the result of the seed that did worst against it."""
    bots = runs[0]["wins"]
    return " | ".join(percent(*min(run["wins"][bot] for run in runs)) for bot in bots)


class Defaults(Measurement):
    parts = ("bluffers", "scores", "dwarven", "stalls")

    def bluffers(self) -> None:
        self._tables("bluffers")

    def scores(self) -> None:
        for label in SCORED:
            env = TABLES[label][1]
            runs = self.run(_seeds_of(label, {"game": "bluffers", "env": env}))
            task = partial(_scored, [run["run"] for run in runs], env)
            print(f"| {label} | {self.run([(f'score_{file_name(label)}', task)])[0]} |", flush=True)

    def dwarven(self) -> None:
        self._tables("dwarven")

    def _tables(self, game: str) -> None:
        tables = {label: env for label, (name, env) in TABLES.items() if name == game}
        groups = [_seeds_of(label, {"game": game, "env": env}) for label, env in tables.items()]
        timings: list[Task] = [
            (f"cost_{file_name(label)}", partial(_cost, {"game": game, "env": env}))
            for label, env in tables.items()
        ]
        *results, costs = self.run_groups([*groups, timings])
        for (label, env), runs, cost in zip(tables.items(), results, costs, strict=True):
            print(f"| {label} | {100 / env['num_players']:.1f} | {_worst(runs)} | {cost:.1f} |")

    def stalls(self) -> None:
        runs = [(players, seed) for seed in range(301, 307) for players in DWARVEN_PLAYERS]
        shares = self.run((f"short_{n}_{s}", partial(_unfinished, n, s)) for n, s in runs)
        stalled = sum(share > MOST_UNFINISHED for share in shares)
        print(
            f"{stalled} of {len(shares)} runs stalled; the worst left {max(shares):.1%} unfinished."
        )


if __name__ == "__main__":
    Defaults.main()
