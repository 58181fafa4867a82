"""The interfaces that step one game or a few, and those that save and read games."""

import logging
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import gymnasium

from dice_envs.adapters.vector import DiceVectorEnv
from dice_training.bench import jobs
from dice_training.bench.environments import GAMES
from dice_training.bench.measure import Row, compare, rates
from dice_training.evaluation.matches import play_match
from dice_training.storage.replays import read_replays, save_replays

FEW, SAVED_GAMES = 8, 2000


def steps(seconds: float) -> Iterator[Row]:
    from dice_envs.open_spiel import load_game
    from dice_envs.sb3 import DiceVecEnv

    for name, game in GAMES.items():
        make = partial(gymnasium.make, f"dice_envs/{name.title()}Dice-v0")
        work = {
            "CartPole": jobs.scripted_job(gymnasium.make("CartPole-v1")),
            "gymnasium.make": jobs.scripted_job(make()),
            "gymnasium.make v pretrained": jobs.scripted_job(make(opponents="pretrained")),
            "gymnasium.make, 8 players": jobs.scripted_job(make(num_players=8)),
            f"VectorEnv of {FEW}": jobs.gymnasium_job(DiceVectorEnv(name, FEW)),
            f"VecEnv of {FEW}": jobs.sb3_job(DiceVecEnv(name, FEW)),
        }
        costs = {title: 1e6 / rate for title, rate in rates(work, seconds).items()}
        peer = costs.pop("CartPole")
        for title, cost in costs.items():
            yield compare(f"{name} {title}, over CartPole", cost, peer, "µs/step")

        work = {
            "parallel": jobs.parallel_job(game.parallel_env(num_players=2)),
            "aec": jobs.aec_job(game.env(num_players=2)),
            "bridge": jobs.spiel_state_job(load_game(name)),
            "liars_dice": jobs.open_spiel_job(),
        }
        speed = rates(work, seconds)
        for ours, other, title in (
            ("parallel", "aec", "parallel_env() v env()"),
            ("bridge", "liars_dice", "in OpenSpiel v its liars_dice"),
        ):
            yield compare(f"{name} {title}", 1e6 / speed[ours], 1e6 / speed[other], "µs/step")


def files(seconds: float) -> Iterator[Row]:
    logging.disable(logging.WARNING)  # each match would say how many saved games it found
    try:
        for name in GAMES:
            with tempfile.TemporaryDirectory() as folder:
                speed = _file_rates(name, Path(folder, "new"), Path(folder, "old"), seconds)
            for ours, peer in (("reading", "saving"), ("going on from", "playing and saving")):
                title = f"{name}: {ours} games v {peer} them"
                yield compare(title, 1e6 / speed[ours], 1e6 / speed[peer], "µs/game")
    finally:
        logging.disable(logging.NOTSET)


def _file_rates(name: str, new: Path, old: Path, seconds: float) -> dict[str, float]:
    game = GAMES[name]()
    match = partial(play_match, game, game.default_bot, game.default_bot, SAVED_GAMES)
    replays = match(record=True, save_to=old).replays

    def save() -> int:
        new.unlink(missing_ok=True)
        save_replays(new, replays)
        return SAVED_GAMES

    def play() -> int:
        new.unlink(missing_ok=True)
        return match(save_to=new).games

    work = {"saving": save, "reading": lambda: len(read_replays(old)), "playing and saving": play}
    return rates(work | {"going on from": lambda: match(save_to=old).games}, seconds)
