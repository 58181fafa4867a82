"""The environments' speed, growth and start-up."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

from gymnasium.vector import AutoresetMode, SyncVectorEnv

from dice_envs.adapters.single_agent import DiceEnv
from dice_envs.adapters.vector import DiceVectorEnv
from dice_envs.bluffers import BluffersDice
from dice_envs.dwarven import DwarvenDice
from dice_training.bench import jobs
from dice_training.bench.measure import Row, compare, rates

GAMES = {game.name: game for game in (BluffersDice, DwarvenDice)}
BATCH = 1024
THREADED_BATCH = 40_960
SPEED = "decisions/s"
FIRST_STEP = """
import dice_envs
env = dice_envs.{name}.env()
env.reset(seed=0)
env.step(int(env.last()[0]["action_mask"].argmax()))
"""


def engines(seconds: float) -> Iterator[Row]:
    from pettingzoo.classic.tictactoe import tictactoe

    work = {"tictactoe": jobs.aec_job(tictactoe.env()), "open_spiel": jobs.open_spiel_job()}
    for name, game in GAMES.items():
        work[f"{name} env"] = jobs.aec_job(game.env())
        work[f"{name} batch"] = jobs.batch_job(game.batch(2 * BATCH, seed=0))
    work["memory"] = jobs.batch_job(BluffersDice.batch(2 * BATCH, seed=0, memory=True))
    if find_spec("pgx"):
        work["pgx"] = jobs.pgx_job(2 * BATCH)
    speed = rates(work, seconds)
    for name in GAMES:
        ours, peer = speed[f"{name} env"], speed["tictactoe"]
        yield compare(f"{name} env() v tictactoe_v3", ours, peer, SPEED, "≥ 4")
    for name, target in (("bluffers", "≥ 30"), ("dwarven", "≥ 20")):
        ours, peer = speed[f"{name} batch"], speed["open_spiel"]
        yield compare(f"{name} batch v OpenSpiel liars_dice", ours, peer, SPEED, target)
    ours, title = speed["bluffers batch"], "bluffers batch v pgx leduc_holdem"
    yield compare("bluffers batch, with memory v without", speed["memory"], ours, SPEED, "≥ 0.7")
    if "pgx" in speed:
        yield compare(title, ours, speed["pgx"], SPEED, note="JAX may use every core")
    else:
        yield Row(title, ours, None, SPEED, None, note="pip install pgx to measure this peer")
    for size in (2 * BATCH, 64 * BATCH):
        games = BluffersDice.batch(size, seed=0)
        speed = rates(
            {str(reuse): jobs.batch_job(games, reuse) for reuse in (True, False)}, seconds
        )
        title = f"bluffers batch of {size:,}, reused arrays v new"
        yield compare(title, speed["True"], speed["False"], SPEED)


def vectors(seconds: float) -> Iterator[Row]:
    from stable_baselines3.common.vec_env import DummyVecEnv

    from dice_envs.sb3 import DiceVecEnv

    for name in GAMES:
        makers: list[Any] = [partial(DiceEnv, name)] * BATCH
        work = {
            "VectorEnv": jobs.gymnasium_job(DiceVectorEnv(name, BATCH)),
            "SyncVectorEnv": jobs.gymnasium_job(
                SyncVectorEnv(makers, autoreset_mode=AutoresetMode.SAME_STEP)
            ),
            "VecEnv": jobs.sb3_job(DiceVecEnv(name, BATCH)),
            "DummyVecEnv": jobs.sb3_job(DummyVecEnv(makers)),
        }
        speed = rates(work, seconds)
        for ours, peer in (("VectorEnv", "SyncVectorEnv"), ("VecEnv", "DummyVecEnv")):
            yield compare(f"{name} {ours} v {peer}", speed[ours], speed[peer], "steps/s", "≥ 20")


def scaling(seconds: float) -> Iterator[Row]:
    for name, game in GAMES.items():
        work = {
            "two": jobs.batch_job(game.batch(THREADED_BATCH, seed=0, num_threads=2)),
            "one": jobs.batch_job(game.batch(THREADED_BATCH, seed=0)),
        }
        speed = rates(work, seconds)
        yield compare(f"{name} batch, 2 threads v 1", speed["two"], speed["one"], SPEED, "≥ 1.6")
        sizes = (10 * BATCH, BATCH)
        speed = rates(
            {str(size): jobs.batch_job(game.batch(size, seed=0)) for size in sizes}, seconds
        )
        large, small = (1e3 * size / speed[str(size)] for size in sizes)
        title = f"{name} batch, {sizes[0]:,} games v {sizes[1]:,}"
        yield compare(title, large, small, "ms/step", "≤ 12")
        large, small = (_peak_megabytes(name, size) for size in sizes)
        yield compare(title, large, small, "MB", "≤ 12")


def startup(seconds: float) -> Iterator[Row]:
    for name in GAMES:
        with tempfile.TemporaryDirectory() as cache:
            for state, target in (("cold", "< 20 s"), ("warm", "< 2 s")):
                started = time.perf_counter()
                command = [sys.executable, "-c", FIRST_STEP.format(name=name)]
                subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)
                taken = time.perf_counter() - started
                yield Row(f"{name} first step, {state} cache", taken, None, "s", None, target)


def _peak_megabytes(name: str, size: int) -> float:
    tracemalloc.start()
    step = jobs.batch_job(GAMES[name].batch(size, seed=0))
    for _ in range(10):
        step()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6
