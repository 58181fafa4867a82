"""One process's part in a run: its model, from a checkpoint or a start, and the learning."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from stable_baselines3.common.logger import Logger

from dice_training.config import Config
from dice_training.evaluation.charts import save_learning_curve
from dice_training.networks.hardware import limited_threads
from dice_training.runs.callback import OnEvaluation, TrainingCallback
from dice_training.runs.claim import claim, write_description
from dice_training.runs.job import Job
from dice_training.runs.logs import not_fatal, open_logger
from dice_training.runs.own_code import algorithm_of
from dice_training.runs.partner_copies import copy_partners
from dice_training.selfplay.distributed import ProcessGroup
from dice_training.selfplay.partners import load_judge, load_partners
from dice_training.selfplay.ppo import SelfPlayPPO
from dice_training.storage.archive import read_archive, reading
from dice_training.storage.run_folder import RunFolder


def learn(
    job: Job | None,
    group: ProcessGroup,
    progress: bool = False,
    callbacks: Sequence[Any] = (),
    on_evaluation: OnEvaluation | None = None,
) -> tuple[SelfPlayPPO, dict[str, float]]:
    """Returns the model and its last evaluation.

    The first process gives the job, and it alone reads and writes the run's folder.
    """
    shared: Job = group.all_gather(job)[0]
    config, leads = shared.config, group.rank == 0
    with limited_threads(config.threads), ExitStack() as stack:
        # The model comes first, so that a run that cannot start leaves no folder behind.
        partners = load_partners(config, shared.partners)
        judges = {
            name: load_judge(source, config)
            for name, source in zip(config.evaluation.against, shared.judges, strict=True)
        }
        keywords = {"partners": partners} if partners else {}  # a subclass may take no keywords
        model = (algorithm_of(config) or SelfPlayPPO)._without_start(config, **keywords)
        if leads:
            stack.enter_context(claim(shared.folder, config, shared.resume))
        resumed = group.all_gather(_saved_training(shared.folder, config) if leads else None)[0]
        if resumed:
            with reading(shared.folder.latest):
                model.load_training_state(resumed["model"])
        elif shared.start:
            model.start_from(shared.start)
        if leads:
            copy_partners(shared.folder, shared.partner_sources)
            write_description(shared.folder, config)
            _set_aside_later_checkpoints(shared.folder, model.num_timesteps)
        callback = TrainingCallback(
            shared.folder, judges, resumed, progress, on_evaluation if leads else None
        )
        _train(model, shared.folder, callback, callbacks)
    return model, callback.evaluation


def _train(
    model: SelfPlayPPO, folder: RunFolder, callback: TrainingCallback, others: Sequence[Any]
) -> None:
    leads, steps = model.group.rank == 0, model.num_timesteps
    model.set_logger(logger := open_logger(folder, steps) if leads else Logger(None, []))
    try:
        with _on_signals(lambda: setattr(callback, "interrupted", True)):
            left = model.config.total_steps - steps
            model.learn(left, [callback, *others], log_interval=None, reset_num_timesteps=False)
            if leads:
                with not_fatal("the learning curve is not drawn"):
                    save_learning_curve(folder, model.game)
    except (FloatingPointError, OSError) as error:
        kept = f"The last good checkpoint is {folder.latest}" if folder.latest.exists() else ""
        raise type(error)(f"{getattr(error, 'strerror', None) or error}. {kept}") from error
    finally:
        callback.close()
        logger.close()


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
    """Move aside the checkpoints that are newer than the resume point."""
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
