"""`dice train` in several processes beside one, by the clock, at the default config."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from dice_envs.agents import Agent
from dice_training.agents.loading import load_agent
from dice_training.bench.learning import SEEDS, judged, wins_row
from dice_training.bench.measure import Row, compare
from dice_training.storage.run_folder import RunFolder

CONFIG = "{game: bluffers, device: cpu, precision: float32}"
TORCHRUN = ["-m", "torch.distributed.run", "--nproc-per-node=2"]
TORCHRUN += ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1"]
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
WAYS = {"one": ([], "1"), "dice train": ([], "auto"), "torchrun": (TORCHRUN, "2")}


class Timed(NamedTuple):
    agent: Agent
    speed: float  # from the first step to the last, evaluations and checkpoints included
    seconds: float  # of the whole command


def cores(most_seconds: float) -> Iterator[Row]:
    runs: dict[str, list[Timed]] = {way: [] for way in WAYS}
    _train([], ["total_steps=1"])  # compiles all that the timed runs need
    for seed in SEEDS:
        for way, (launcher, processes) in WAYS.items():
            settings = [f"seed={seed}", f"processes={processes}", f"time_limit={most_seconds}"]
            runs[way].append(_train(launcher, settings))
    alone = runs.pop("one")
    strength = judged([run.agent for run in alone], "bayesian")
    for way, together in runs.items():
        speeds = (median(run.speed for run in each) for each in (together, alone))
        ours, peer = (median(run.seconds for run in each) for each in (together, alone))
        note = f"in float32; with start-up, the command takes {ours:.1f} s v {peer:.1f} s"
        yield compare(f"{way} v one process", next(speeds), next(speeds), "decisions/s", "", note)
        agents = [run.agent for run in together]
        yield wins_row(f"{way} and one, each v bayesian", judged(agents, "bayesian"), strength)


def _train(launcher: list[str], settings: list[str]) -> Timed:
    with tempfile.TemporaryDirectory() as folder:
        config, run = Path(folder, "config.yaml"), RunFolder(Path(folder, "run"))
        config.write_text(CONFIG)
        command = [sys.executable, *launcher, "-m", "dice_training", "train", str(config)]
        started = time.perf_counter()
        done = subprocess.run(
            [*command, f"--out={run.path}", "--set", *settings],
            capture_output=True,
            text=True,
            env=os.environ | LOOPBACK,
        )
        seconds = time.perf_counter() - started
        if done.returncode:
            raise OSError(f"a timed run failed:\n{done.stderr[-2000:]}")
        return Timed(load_agent(run.path), float(run.read_log()[-1]["time/fps"]), seconds)
