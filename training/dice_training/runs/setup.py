"""One process's part in a run: setting up its algorithm and its recorder, and closing them."""

import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from dice_training.config import Config
from dice_training.networks.hardware import limited_threads
from dice_training.runs.algorithm import CheckedAlgorithm, algorithm_of, is_our_ppo
from dice_training.runs.claim import claim, write_description
from dice_training.runs.plan import Plan, copy_partners
from dice_training.runs.recorder import Recorder
from dice_training.selfplay.distributed import ProcessGroup
from dice_training.selfplay.learner import Learner
from dice_training.selfplay.partners import load_judge, load_partners
from dice_training.storage.archive import read_archive, reading
from dice_training.storage.run_folder import RunFolder


@contextmanager
def open_run(
    own_plan: Plan | None, group: ProcessGroup, progress: bool, callbacks: Sequence[Any]
) -> Iterator[tuple[Any, Recorder, threading.Event]]:
    """Gives the algorithm where the run left off, the recorder, and an event that a signal sets.

    The first process gives the plan, and it alone reads and writes the run's folder.
    """
    plan: Plan = group.all_gather(own_plan)[0]
    config, folder, leads = plan.config, plan.folder, group.rank == 0
    with limited_threads(config.threads), ExitStack() as stack:
        names = config.evaluation.against
        judges = {n: load_judge(each, config) for n, each in zip(names, plan.judges, strict=True)}
        # The processes must make the same calls to each other, though only one has a callback.
        (needs_model,) = group.any(bool(callbacks) or plan.had_callbacks)
        # The algorithm comes first, so that a run that cannot start leaves no folder behind.
        algorithm = _new_algorithm(plan, needs_model)
        if leads:
            stack.enter_context(claim(folder, config, plan.resume))
        resumed = group.all_gather(_saved_training(folder, config) if leads else None)[0]
        if resumed:
            with reading(folder.latest):
                algorithm.load_state_dict(resumed["model"])
        elif plan.start:
            algorithm.start_from(plan.start)
        if leads:
            copy_partners(folder, plan.partner_sources)
            write_description(folder, config)
            _set_aside_later_checkpoints(folder, resumed["steps"] if resumed else 0)
        run = Recorder(algorithm.config, folder, group, judges, resumed, progress)
        stack.enter_context(closing(run))
        interrupted = stack.enter_context(_catching_signals())
        try:
            with ExitStack() as training:
                if hasattr(algorithm, "_in_run"):
                    hooks = algorithm._in_run(run.logger, [*callbacks], lambda: {**run.evaluation})
                    training.enter_context(hooks)
                if not resumed:
                    run.save(algorithm)
                yield algorithm, run, interrupted
            run.draw_curve()
        except (FloatingPointError, OSError) as error:
            kept = f"The last good checkpoint is {folder.latest}" if folder.latest.exists() else ""
            raise type(error)(f"{getattr(error, 'strerror', None) or error}. {kept}") from error


def _new_algorithm(plan: Plan, needs_model: bool) -> Any:
    """Our PPO is the bare `Learner`, unless callbacks need it as a `SelfPlayPPO`."""
    config, named = plan.config, algorithm_of(plan.config)
    if named and not is_our_ppo(named):
        return CheckedAlgorithm(named, config)
    partners, keywords = load_partners(config, plan.partners), {**config.algorithm_kwargs}
    if not (named or needs_model):
        return Learner(config, partners)
    from dice_training.selfplay.ppo import SelfPlayPPO

    loaded = {"partners": partners} if partners else {}  # a subclass may take no keywords
    model: Any = named or SelfPlayPPO
    return model._without_start(config, **keywords, **loaded)


def _saved_training(folder: RunFolder, config: Config) -> Mapping[str, Any] | None:
    if not folder.latest.exists():
        return None
    content = read_archive(folder.latest, "checkpoint")
    training: dict[str, Any] = content["training"] | {"steps": content["steps"]}
    old, new = Config.model_validate(content["config"]).evaluation, config.evaluation
    same_test = (old.against, old.best_by) == (new.against, new.best_by)
    # The best score counts only while its checkpoint is there, and by the same measure.
    return training if same_test and folder.best.exists() else training | {"best_score": -1.0}


def _set_aside_later_checkpoints(folder: RunFolder, steps: int) -> None:
    for later in (path for at, path in folder.snapshots().items() if at > steps):
        (aside := later.parent / "abandoned").mkdir(exist_ok=True)
        later.replace(aside / later.name)


@contextmanager
def _catching_signals() -> Iterator[threading.Event]:
    caught = threading.Event()
    in_main_thread = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    previous = {number: signal.signal(number, lambda *_: caught.set()) for number in signals}
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
