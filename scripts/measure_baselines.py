"""Train and score the baselines, and print the tables in docs/results.md.

Usage: python scripts/measure_baselines.py FOLDER [SUITE ...]

The runs and the games are kept in the folder, with a page for each suite, so the same command goes
on where it stopped. Use a new folder once the trainer's defaults have changed.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sb3_contrib import MaskablePPO

from dice_envs.game import Game
from dice_envs.sb3 import DiceVecEnv
from dice_training import AgentScore, Scores, load_agent, make_config, score, sweep
from dice_training.agents.shipped import pretrained_files
from dice_training.bench.learning import PEER_STEPS, SEEDS
from dice_training.games.record import NEWEST_VERSION
from dice_training.games.registry import record_of
from dice_training.networks.hardware import limited_threads
from dice_training.scores.suites import Suite, load_suite

SUITES = ("bluffers-2p", "bluffers-4p", "dwarven-3p")
PURE_SELF_PLAY = {"population": 0, "bots": {}, "partners": {}, "pool_share": 0}
# The agents that search at every move play fewer games of each scenario, and meet no exploiter.
SEARCH_GAMES = 240
PLAYER_SEATS = 120  # a `Player` is slower still, and plays this many games over the table's size


def _versions(game: Game) -> list[str]:
    """The numbered versions of `pretrained`. Of those that share a network, the newest."""
    by_network = {
        pretrained_files(game, version).get(game.num_players): f"pretrained-v{version}"
        for version in range(NEWEST_VERSION + 1)
    }
    return [name for network, name in by_network.items() if network]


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
    game, found = suite.game, dict[str, AgentScore]()

    def add(agents: dict[str, Any], fewer_games: int | None = None, **arguments: Any) -> Scores:
        arguments |= {"games": options.games or fewer_games, "save_to": folder / "score.jsonl"}
        arguments |= {"exploiter_games": 0 if fewer_games else options.exploiter_games}
        result = score(agents, suite.name, **arguments)
        found.update({each.agent: each for each in result.agents})
        return result

    agents: dict[str, Any] = {name: name for name in (*game.bots, *_versions(game))}
    if not any(each.game.differences(game) for each in suite.scenarios):
        agents |= _trained(game, folder, options)
    add(agents).save(folder / "scores.html")
    if "memory" in game.observation_options:
        add({f"{_versions(game)[-1]} with memory": "pretrained"}, options={"memory": True})
    searches = hasattr(load_agent("expert", game), "search")
    add({"expert": "expert"}, SEARCH_GAMES if searches else None)
    for name in record_of(game).players:
        add({name: name}, PLAYER_SEATS // game.num_players, options=record_of(game).table.options)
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
    parser.add_argument("suites", nargs="*", default=SUITES, help=f"by default, {SUITES}")
    parser.add_argument("--seeds", type=int, default=len(SEEDS), help="of each trained baseline")
    for flag in ("--steps", "--games", "--exploiter-games"):
        parser.add_argument(flag, type=int, help="for a quick trial")
    arguments = parser.parse_args()
    by_game: dict[str, dict[str, dict[str, AgentScore]]] = {}
    for chosen in [load_suite(name) for name in arguments.suites]:
        measured = measure(chosen, arguments.folder / chosen.name, arguments)
        by_game.setdefault(chosen.game.title, {})[chosen.name] = measured
    for game_title, by_suite in by_game.items():
        print_table(f"{game_title}: score", by_suite, _score)
        print_table(f"{game_title}: the exploiter wins, in percent", by_suite, _exploiter)
