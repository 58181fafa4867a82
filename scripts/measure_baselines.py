"""Train and score the baselines, and print the tables in docs/scores.md.

Usage: python scripts/measure_baselines.py FOLDER [SUITE ...]

The runs and the games are kept in the folder, with a page for each suite, so the same command goes
on where it stopped. Use a new folder once the trainer's defaults have changed.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from sb3_contrib import MaskablePPO

from dice_envs.game import Game
from dice_envs.players import Player
from dice_envs.sb3 import DiceVecEnv
from dice_training import AgentScore, load_agent, make_config, score, sweep
from dice_training.bench.learning import PEER_STEPS, SEEDS
from dice_training.games.record import PRETRAINED
from dice_training.games.registry import record_of
from dice_training.networks.hardware import limited_threads
from dice_training.scores.suites import Suite, load_suite, shipped_suites

SLOW_GAMES = 240  # in each scenario, for the agents that search at every move
PURE_SELF_PLAY = {"population": 0, "bots": {}, "partners": {}, "pool_share": 0}


def _shipped(suite: Suite) -> Iterator[tuple[str, bool]]:
    """Each shipped agent that can play the whole suite, and whether it is slow."""
    versions = [name for name in PRETRAINED if name != "pretrained"]
    for name in (*versions, "expert", *record_of(suite.game).players):
        try:
            with warnings.catch_warnings(action="ignore"):
                agent, *_ = [load_agent(name, each.game) for each in suite.scenarios]
        except ValueError:
            continue
        yield name, isinstance(agent, Player) or hasattr(agent, "search")


def _maskable_ppo(game: Game, seed: int, steps: int, file: Path) -> Path:
    """sb3-contrib's own class and policy, in one seat against the game's default bot."""
    if not file.exists():
        envs = DiceVecEnv(game, 1024, reward="dense", seed=seed)
        settings: dict[str, Any] = {"n_steps": 8, "batch_size": 2048, "n_epochs": 1}
        settings |= {"learning_rate": 3e-3, "ent_coef": 0.02, "gae_lambda": 0.8}
        with limited_threads(1):
            model = MaskablePPO("MlpPolicy", envs, seed=seed, device="cpu", **settings).learn(steps)
        model.save(partial := file.with_suffix(".partial"))
        partial.rename(file)
    return file


def _trained(game: Game, folder: Path, options: argparse.Namespace) -> dict[str, Any]:
    """The groups of seeds, by name."""
    values: dict[str, Any] = {"game": game.name, "env": game.changed_options(), "seed": SEEDS[0]}
    values |= {"precision": "float32"} | ({"total_steps": options.steps} if options.steps else {})
    variants = {"default config": values, "pure self-play": values | {"selfplay": PURE_SELF_PLAY}}
    groups: dict[str, Any] = {}
    for name, config in variants.items():
        # Where the default config is pure self-play already, its runs serve twice.
        same = next(key for key in variants if make_config(variants[key]) == make_config(config))
        found = sweep(variants[same], folder / same.replace(" ", "_"), seeds=options.seeds)
        if failed := [run for run in found.runs if run.error]:
            raise SystemExit(f"{failed[0].path}: {failed[0].error}")
        groups[name] = found.path
    seeds, steps = range(SEEDS[0], SEEDS[0] + options.seeds), options.steps or PEER_STEPS
    groups["MaskablePPO"] = [
        _maskable_ppo(game, seed, steps, folder / f"maskable_ppo_{seed}.zip") for seed in seeds
    ]
    return groups


def measure(suite: Suite, folder: Path, options: argparse.Namespace) -> dict[str, AgentScore]:
    shipped = dict(_shipped(suite))
    quick = [*suite.game.bots, *(name for name, is_slow in shipped.items() if not is_slow)]
    agents: dict[str, Any] = {name: name for name in quick}
    if not any(each.game.differences(suite.game) for each in suite.scenarios):
        agents |= _trained(suite.game, folder, options)
    sizes = {"games": options.games, "exploiter_games": options.exploiter_games}
    result = score(agents, suite.name, save_to=folder / "score.jsonl", **sizes)
    result.save(folder / "scores.html")
    found = {each.agent: each for each in result.agents}
    if slow := [name for name, is_slow in shipped.items() if is_slow]:
        games, file = options.games or SLOW_GAMES, folder / "slow.jsonl"
        result = score(slow, suite.name, games=games, exploiter_games=0, save_to=file)
        result.save(folder / "slow.html")
        found |= {f"{each.agent} ({games} games)": each for each in result.agents}
    return found


def _score(agent: AgentScore) -> str:
    if agent.score is None or agent.interval is None:
        return ""
    return "{:.3f} ({:.3f} to {:.3f})".format(agent.score, *agent.interval)


def _exploiter(agent: AgentScore) -> str:
    if not (found := agent.exploiter):
        return ""
    return "{:.1f} ({:.1f}–{:.1f})".format(
        *(100 * x for x in (found["win_rate"], *found["interval"]))
    )


def print_table(
    title: str, results: dict[str, dict[str, AgentScore]], cell: Callable[[AgentScore], str]
) -> None:
    """A row for each agent, and a column for each suite."""
    print(f"\n| {title} | {' | '.join(f'`{suite}`' for suite in results)} |")
    print("|---" * (len(results) + 1) + "|")
    for name in dict.fromkeys(name for found in results.values() for name in found):
        cells = [cell(found[name]) if name in found else "" for found in results.values()]
        if any(cells):
            print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train and score the baselines.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("suites", nargs="*", help="shipped suites (all)")
    parser.add_argument("--seeds", type=int, default=len(SEEDS), help="of each trained baseline")
    for flag in ("--steps", "--games", "--exploiter-games"):
        parser.add_argument(flag, type=int, help="for a quick trial")
    arguments = parser.parse_args()
    by_game: dict[str, dict[str, dict[str, AgentScore]]] = {}
    for chosen in [load_suite(name) for name in arguments.suites or shipped_suites()]:
        measured = measure(chosen, arguments.folder / chosen.name, arguments)
        by_game.setdefault(chosen.game.title, {})[chosen.name] = measured
    for game_title, by_suite in by_game.items():
        print_table(f"{game_title}: score", by_suite, _score)
        print_table(f"{game_title}: the exploiter wins, in percent", by_suite, _exploiter)
