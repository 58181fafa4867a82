"""Training into a run folder."""

import os
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dice_envs.agents import Agent
from dice_envs.runtime.imports import import_spec
from dice_training.config import Config
from dice_training.config.limits import check_processes
from dice_training.networks.agent import LearnedAgent
from dice_training.runs.claim import claim
from dice_training.runs.own_code import check_own_code, checked_algorithm
from dice_training.runs.partner_copies import copy_partners, partner_sources
from dice_training.runs.processes import count_processes, launched_processes, workers
from dice_training.selfplay.partners import load_partners, load_start
from dice_training.storage.archive import read_archive, reading
from dice_training.storage.run_folder import RunFolder


@dataclass(frozen=True)
class Run:
    """Where a call of `train` ended.

    Attributes:
        path: The run folder.
        steps: How many decisions it has learnt from.
        finished: False if a signal or the time limit stopped it first.
        agent: The trained network.
    """

    path: Path
    steps: int
    finished: bool
    agent: LearnedAgent


def train(
    config: Config,
    out: str | os.PathLike[str],
    resume: bool = False,
    progress: bool = True,
    *,
    algorithm: type | None = None,
    callback: Any = None,
) -> Run:
    """Train by self-play into a run folder. Ctrl-C and SIGTERM save the run and return.

    Args:
        config: From `load_config` or `make_config`.
        out: The folder, which must be new or empty unless the run is resumed.
        resume: Go on with the run that is there.
        progress: Show a progress bar.
        algorithm: A subclass of `SelfPlayPPO`, in place of the config's. The run records its name.
        callback: One of Stable-Baselines3's, or a list of them. With one, the run keeps to this
            process.

    Returns:
        Where the run ended.

    Raises:
        ValueError: If the folder is in use, holds something else, or holds a run with another
            config.
        FloatingPointError: If the loss is not finite. The last checkpoint is kept.
        OSError: If a checkpoint cannot be written. The last one is kept.
    """
    folder = RunFolder(Path(out))
    if algorithm is not None:
        config = config.model_copy(update={"algorithm": import_spec(checked_algorithm(algorithm))})
    check_own_code(config)
    callbacks = [] if callback is None else _as_list(callback)
    resuming = resume and folder.latest.exists()
    start = None if resuming else load_start(config)
    sources = partner_sources(config, folder, resuming)
    partners = load_partners(config, sources)
    if config.device not in ("auto", "cpu"):
        from dice_training.networks.hardware import pick_device

        pick_device(config.device)
    leads = os.environ.get("RANK", "0") == "0"
    before = _processes_so_far(folder) if resuming and leads else None
    processes = count_processes(config, before, bool(callbacks))
    check_processes(config, processes)
    config = config.model_copy(update={"processes": processes})
    with claim(folder, config, resume) if leads else nullcontext():
        if leads:
            copy_partners(folder, sources)
        return _train(config, folder, start, partners, progress, callbacks)


def _processes_so_far(folder: RunFolder) -> int | None:
    training = read_archive(folder.latest, "checkpoint").get("training")
    with reading(folder.latest):
        return len(training["model"]["collectors"]) if training else None


def _train(
    config: Config,
    folder: RunFolder,
    start: LearnedAgent | None,
    partners: list[tuple[Agent, float]],
    progress: bool,
    callbacks: list[Any],
) -> Run:
    with workers(0 if launched_processes() else int(config.processes) - 1) as connections:
        # Importing torch takes seconds, so it waits until all else has been checked.
        from dice_training.runs.learning import learn
        from dice_training.selfplay.distributed import joined_group, linked
        from dice_training.selfplay.links import Links

        for rank, connection in enumerate(connections, 1):
            connection.send((rank, config.model_dump(), folder))
            connection.send((start, partners))
        links = Links(0, 1 + len(connections), connections)
        with linked(links) if connections else joined_group(config.device) as group:
            model = learn(config, folder, group, start, partners, progress, callbacks)
    steps = model.num_timesteps
    return Run(folder.path, steps, steps >= config.total_steps, model.agent(folder.path.name))


def _as_list(callback: Any) -> list[Any]:
    from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback

    given = callback if isinstance(callback, list | tuple) else [callback]
    for each in given:
        if isinstance(each, type) or not (isinstance(each, BaseCallback) or callable(each)):
            raise ValueError(
                f"a callback is an instance of BaseCallback, or a function, not {each!r}"
            )
    return [each if isinstance(each, BaseCallback) else ConvertCallback(each) for each in given]
