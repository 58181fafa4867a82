"""Training into a run folder."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from dice_envs.runtime.imports import import_spec, is_import_spec
from dice_training.config import Config
from dice_training.config.limits import check_fits_in_memory, check_processes
from dice_training.games.networks import kind_of
from dice_training.networks.agent import LearnedAgent
from dice_training.runs.claim import as_begun, check_existing
from dice_training.runs.job import Job
from dice_training.runs.main_guard import check_main_guard
from dice_training.runs.own_code import algorithm_of, checked_algorithm
from dice_training.runs.partner_copies import partner_sources
from dice_training.runs.processes import count_processes, launch, most_processes, workers
from dice_training.runs.standings import describe_standings
from dice_training.selfplay.partners import load_judge, load_partner, load_partners, load_start
from dice_training.storage.run_folder import RunFolder


@dataclass(frozen=True)
class Run:
    """Where a call of `train` ended.

    Attributes:
        path: The run folder.
        steps: How many decisions it has learnt from.
        finished: False if a signal, the time limit or a callback stopped it first.
        agent: The trained network.
        evaluation: The latest one, under the names in `progress.csv`: `eval/NAME` is a win rate,
            and `time/total_timesteps` says when. It is empty before the first.
    """

    path: Path
    steps: int
    finished: bool
    agent: LearnedAgent
    evaluation: dict[str, float] = field(default_factory=dict)


def train(
    config: Config,
    out: str | os.PathLike[str],
    resume: bool = False,
    progress: bool = True,
    *,
    algorithm: type | None = None,
    callback: Any = None,
    on_evaluation: Callable[[dict[str, float]], object] | None = None,
) -> Run:
    """Train by self-play into a run folder. Ctrl-C and SIGTERM save the run and return.

    Args:
        config: From `load_config` or `make_config`.
        out: The folder, which must be new or empty unless the run is resumed.
        resume: Go on with the run that is there, or start it if there is none.
        progress: Show a progress bar, and at the end how the agent stands against each bot.
        algorithm: A subclass of `SelfPlayPPO`, in place of the config's. The run records its name.
        callback: One of Stable-Baselines3's, or a list of them. With one, the run keeps to this
            process.
        on_evaluation: Is called in the first process with each evaluation, as `Run` has it, once
            the run is saved. If it returns False, the run stops.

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
    algorithm_of(config)
    callbacks = [] if callback is None else _as_list(callback)
    if on_evaluation is not None and not callable(on_evaluation):
        raise ValueError(f"on_evaluation must be a function, not {on_evaluation!r}")
    job, launched = None, launch()
    if launched.rank == 0:  # only the first process reads the folder
        job = _plan(config, folder, resume, bool(callbacks))
    with workers(job.processes - 1 if job and launched.size == 1 else 0) as connections:
        # Importing torch takes seconds, so it waits until all else has been checked.
        from dice_training.runs.learning import learn
        from dice_training.selfplay.distributed import launched_group, linked
        from dice_training.selfplay.links import Links

        links = Links(0, 1 + len(connections), connections)
        with launched_group(config.device) if launched.size > 1 else linked(links) as group:
            model, evaluation = learn(job, group, progress, callbacks, on_evaluation)
    steps, agent = model.num_timesteps, model.agent(folder.path.name)
    run = Run(folder.path, steps, steps >= model.config.total_steps, agent, evaluation)
    if progress and run.finished and launched.rank == 0:
        print(describe_standings(run.agent, config.evaluation.games), file=sys.stderr)
    return run


def check_named_agents(config: Config) -> Config:
    """Raise if a new run could not load what its config names. Returns the config it would have."""
    config, _ = load_start(config)
    load_partners(config)
    for name in config.evaluation.against:
        load_judge(name, config)
    if config.selfplay.teacher or config.selfplay.off_path_teacher:
        from dice_training.selfplay.teachers import load_teachers

        encoder = kind_of(config.ppo.network).encoder(config.make_game())
        load_teachers(config, encoder, 1, np.random.default_rng(0))
    return config


def _plan(config: Config, folder: RunFolder, resume: bool, has_callbacks: bool) -> Job:
    resuming, start, before = resume and folder.latest.exists(), None, None
    if resuming:
        config, before = as_begun(config, folder)
    else:
        config, start = load_start(config)
    check_existing(folder, config, resume)  # which is done again under the folder's lock
    check_fits_in_memory(config)
    sources = partner_sources(config, folder, resuming)
    processes = count_processes(config, before, has_callbacks)
    check_processes(config, processes)
    if processes > launch().size:
        check_main_guard(config)
    if (processes, config.processes, most_processes(config)) != (1, "auto", 1):
        config = config.model_copy(update={"processes": processes})  # the weights depend on it
    partners = [
        name if is_import_spec(name) else load_partner(name, source, config)
        for name, source in zip(config.selfplay.partners, sources, strict=True)
    ]
    judges = [
        name if is_import_spec(name) else load_judge(name, config)
        for name in config.evaluation.against
    ]
    return Job(config, folder, resume, processes, start, sources, partners, judges)


def _as_list(callback: Any) -> list[Any]:
    from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback

    given = callback if isinstance(callback, list | tuple) else [callback]
    for each in given:
        if isinstance(each, type) or not (isinstance(each, BaseCallback) or callable(each)):
            raise ValueError(
                f"a callback is an instance of BaseCallback, or a function, not {each!r}"
            )
    return [each if isinstance(each, BaseCallback) else ConvertCallback(each) for each in given]
