"""Training into a run folder."""

import os
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dice_envs.agents import Agent
from dice_envs.runtime.imports import import_spec
from dice_training.config import Config
from dice_training.config.limits import check_processes
from dice_training.config.loading import with_defaults
from dice_training.config.schema import as_trained
from dice_training.networks.agent import LearnedAgent
from dice_training.runs.claim import claim
from dice_training.runs.own_code import check_own_code, checked_algorithm
from dice_training.runs.partner_copies import copy_partners, partner_sources
from dice_training.runs.processes import (
    count_processes,
    launched_processes,
    most_processes,
    workers,
)
from dice_training.selfplay.off_path import load_off_path_teacher
from dice_training.selfplay.partners import load_partners, load_start
from dice_training.selfplay.teacher import load_teacher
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
    leads, start, before = os.environ.get("RANK", "0") == "0", None, None
    if not resuming:
        config, start = load_start(config)
    elif leads:
        config, before = _as_begun(config, folder)
    sources = partner_sources(config, folder, resuming)
    partners = load_partners(config, sources)
    # A teacher that cannot teach must not leave a folder behind.
    load_teacher(config)
    load_off_path_teacher(config, 1, np.random.default_rng(config.seed))
    if config.device not in ("auto", "cpu"):
        from dice_training.networks.hardware import pick_device

        pick_device(config.device)
    processes = count_processes(config, before, bool(callbacks))
    check_processes(config, processes)
    if (processes, config.processes, most_processes(config)) != (1, "auto", 1):
        config = config.model_copy(update={"processes": processes})  # the weights depend on it
    with claim(folder, config, resume) if leads else nullcontext():
        if leads:
            copy_partners(folder, sources)
        return _train(config, processes, folder, start, partners, progress, callbacks)


def _as_begun(config: Config, folder: RunFolder) -> tuple[Config, int | None]:
    """A run keeps the defaults that it began with. Also returns its number of processes."""
    content = read_archive(folder.latest, "checkpoint")
    if "training" not in content:
        return config, None
    with reading(folder.latest):
        trained, model = as_trained(content["config"]), content["training"]["model"]
        processes = len(model["collectors"])
    # If they do not suit, the configs differ in more than defaults, and `claim` will say how.
    with suppress(ValueError):
        selfplay = trained.selfplay.model_dump(exclude={"partners"})
        config = with_defaults(config, ppo=trained.ppo.model_dump(), selfplay=selfplay)
    return config, processes


def _train(
    config: Config,
    processes: int,
    folder: RunFolder,
    start: LearnedAgent | None,
    partners: list[tuple[Agent, float]],
    progress: bool,
    callbacks: list[Any],
) -> Run:
    with workers(0 if launched_processes() else processes - 1) as connections:
        # Importing torch takes seconds, so it waits until all else has been checked.
        from dice_training.runs.learning import learn
        from dice_training.selfplay.distributed import joined_group, linked
        from dice_training.selfplay.links import Links

        for rank, connection in enumerate(connections, 1):
            connection.send((rank, config.model_dump(), folder, start, partners))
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
