"""One process's part in a run: its model, from a checkpoint or a start, and the learning."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from stable_baselines3.common.logger import Logger

from dice_envs.agents import Agent
from dice_training.config import Config
from dice_training.config.schema import as_trained
from dice_training.evaluation.charts import save_learning_curve
from dice_training.networks.agent import LearnedAgent
from dice_training.networks.hardware import tuned_process
from dice_training.runs.callback import TrainingCallback
from dice_training.runs.claim import write_description
from dice_training.runs.logs import not_fatal, open_logger
from dice_training.runs.own_code import algorithm_of
from dice_training.selfplay.distributed import ProcessGroup
from dice_training.selfplay.ppo import SelfPlayPPO
from dice_training.storage.archive import read_archive, reading
from dice_training.storage.run_folder import RunFolder


def learn(
    config: Config,
    folder: RunFolder,
    group: ProcessGroup,
    start: LearnedAgent | None,
    partners: list[tuple[Agent, float]],
    progress: bool,
    callbacks: list[Any],
) -> SelfPlayPPO:
    ppo, selfplay = group.gather((config.ppo, config.selfplay))[0]  # as the run's folder has them
    config = config.model_copy(update={"ppo": ppo, "selfplay": selfplay})
    with tuned_process(config.threads):
        algorithm, leads = algorithm_of(config) or SelfPlayPPO, group.rank == 0
        keywords = {"partners": partners} if partners else {}  # a subclass may take no others
        model: SelfPlayPPO = algorithm._awaiting_weights(config, **keywords)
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
    return model


def _saved_training(folder: RunFolder, config: Config) -> dict[str, Any] | None:
    if not folder.latest.exists():
        return None
    content = read_archive(folder.latest, "checkpoint")
    training: dict[str, Any] = content["training"]
    old, new = as_trained(content["config"]).evaluation, config.evaluation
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
