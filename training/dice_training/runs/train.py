"""Training into a run folder."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dice_envs.agents import Agent
from dice_envs.runtime.imports import find_stored, import_spec, is_import_spec
from dice_training.config import Config
from dice_training.config.limits import check_processes
from dice_training.networks.agent import LearnedAgent
from dice_training.runs.claim import claim, write_description
from dice_training.runs.partner_copies import copy_partners, partner_sources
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
        callback: One of Stable-Baselines3's, or a list of them.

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
        config = config.model_copy(update={"algorithm": import_spec(_checked(algorithm))})
    check_own_code(config)
    callbacks = [] if callback is None else _as_list(callback)
    resuming = resume and folder.latest.exists()
    start = None if resuming else load_start(config)
    sources = partner_sources(config, folder, resuming)
    partners = load_partners(config, sources)
    if config.device not in ("auto", "cpu"):
        from dice_training.networks.hardware import pick_device

        pick_device(config.device)
    check_processes(config, int(os.environ.get("WORLD_SIZE", "1")))
    leads = os.environ.get("RANK", "0") == "0"
    with claim(folder, config, resume) if leads else nullcontext():
        if leads:
            copy_partners(folder, sources)
        return _train(config, folder, start, partners, progress, callbacks)


def _checked(algorithm: Any) -> Any:
    from dice_training.selfplay.ppo import SelfPlayPPO

    if not (isinstance(algorithm, type) and issubclass(algorithm, SelfPlayPPO)):
        raise ValueError(f"algorithm must be a subclass of SelfPlayPPO, not {algorithm!r}")
    return algorithm


def _algorithm_of(config: Config) -> Any:
    spec = config.algorithm
    return _checked(find_stored(spec, f"--import {spec}")) if spec else None


def check_own_code(config: Config) -> None:
    """Refuse an algorithm or a network of the user's that cannot be used."""
    _algorithm_of(config)
    if is_import_spec(config.ppo.network):
        from dice_training.selfplay.model import policy_for

        policy_for(config)


def _train(
    config: Config,
    folder: RunFolder,
    start: LearnedAgent | None,
    partners: list[tuple[Agent, float]],
    progress: bool,
    callbacks: list[Any],
) -> Run:
    # Importing torch takes seconds, so it waits until all else has been checked.
    from stable_baselines3.common.logger import Logger

    from dice_training.evaluation.charts import save_learning_curve
    from dice_training.networks.hardware import tuned_process
    from dice_training.runs.callback import TrainingCallback
    from dice_training.runs.logs import not_fatal, open_logger
    from dice_training.selfplay.distributed import joined_group
    from dice_training.selfplay.ppo import SelfPlayPPO

    with tuned_process(config.threads), joined_group(config.device) as group:
        algorithm, leads = _algorithm_of(config) or SelfPlayPPO, group.rank == 0
        model = algorithm(config, partners=partners) if partners else algorithm(config)
        # Only the first process needs to see the folder.
        resumed = group.gather(_saved_training(folder, config) if leads else None)[0]
        if resumed:
            with reading(folder.latest):
                model.load_training_state(resumed["model"])
        elif start:
            model.start_from(start)
        steps = model.num_timesteps
        if leads:
            write_description(folder, config)
            _set_aside_later_checkpoints(folder, steps)
        model.set_logger(open_logger(folder, steps) if leads else Logger(None, []))
        callback = TrainingCallback(folder, resumed, progress)
        try:
            with _on_signals(lambda: setattr(callback, "interrupted", True)):
                left = config.total_steps - steps
                model.learn(
                    left, [callback, *callbacks], log_interval=None, reset_num_timesteps=False
                )
                if leads:
                    with not_fatal("the learning curve is not drawn"):
                        save_learning_curve(folder, model.game)
        except (FloatingPointError, OSError) as error:
            kept = f"The last good checkpoint is {folder.latest}" if folder.latest.exists() else ""
            raise type(error)(f"{getattr(error, 'strerror', None) or error}. {kept}") from error
        finally:
            callback.close()
            model.logger.close()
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


def _saved_training(folder: RunFolder, config: Config) -> dict[str, Any] | None:
    if not folder.latest.exists():
        return None
    content = read_archive(folder.latest, "checkpoint")
    training: dict[str, Any] = content["training"]
    old, new = Config.model_validate(content["config"]).evaluation, config.evaluation
    same_test = (old.against, old.best_by) == (new.against, new.best_by)
    # The best score counts only while its checkpoint is there, and by the same measure.
    return training if same_test and folder.best.exists() else training | {"best_score": -1.0}


def _set_aside_later_checkpoints(folder: RunFolder, steps: int) -> None:
    """They are of a future that the run is about to make again."""
    for later in (path for at, path in folder.snapshots().items() if at > steps):
        (aside := later.parent / "abandoned").mkdir(exist_ok=True)
        later.replace(aside / later.name)


@contextmanager
def _on_signals(action: Callable[[], None]) -> Iterator[None]:
    in_main_thread = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    previous = {number: signal.signal(number, lambda *_: action()) for number in signals}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
