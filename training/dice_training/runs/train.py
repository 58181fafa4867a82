"""Training into a run folder. `loop` is the whole of a run, and the rest sets it up."""

import math
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

from dice_envs.runtime.imports import import_spec, trust_code
from dice_training.config import Config
from dice_training.networks.agent import LearnedAgent
from dice_training.runs.algorithm import Algorithm, algorithm_of, checked_class
from dice_training.runs.plan import plan_run
from dice_training.runs.processes import keep_freed_memory, launch, workers
from dice_training.storage.run_folder import RunFolder

if TYPE_CHECKING:
    from dice_training.runs.recorder import Recorder

EVALUATIONS, LOG_ROWS = 10, 100  # in a whole run

OnEvaluation = Callable[[dict[str, float]], object]


def loop(
    algorithm: Algorithm, run: "Recorder", interrupted: Event, on_evaluation: OnEvaluation | None
) -> None:
    """Iterate, evaluate, log, save and stop. Every process of a group runs this in step."""
    config, stop = run.config, False
    while run.steps < config.total_steps and not stop:
        decisions, logs = algorithm.iterate(run.steps / config.total_steps)
        run.add(decisions, logs)

        now = time.monotonic()
        is_last, stop, is_overdue = run.group.any(
            run.steps >= config.total_steps or getattr(algorithm, "stop_requested", False),
            interrupted.is_set() or now - run.started_at >= (config.time_limit or math.inf),
            now - run.saved_at >= config.checkpoint_every,
        )
        is_due = is_last or run.passed(config.evaluation.every or config.total_steps / EVALUATIONS)
        if is_due:
            run.evaluate(algorithm)
        if is_due or stop or run.passed(config.total_steps / LOG_ROWS):
            run.log()
        if is_due or stop or is_overdue:
            run.save(algorithm)
        if is_due:  # The run is saved by now, so the user's function may raise.
            goes_on = on_evaluation({**run.evaluation}) if on_evaluation else None
            (stop,) = run.group.any(stop or is_last or not (goes_on is None or goes_on))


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
    on_evaluation: OnEvaluation | None = None,
) -> Run:
    """Train into a run folder. Ctrl-C and SIGTERM save the run and return.

    When a run resumes, `total_steps`, `time_limit`, `checkpoint_every`, `device`, `threads`,
    `processes` and `ppo.kernels` may change, and so may `evaluation` if steps remain. A new
    `total_steps` stretches the schedules, and run.json lists the earlier ones. The config in the
    checkpoint is the one that counts, and a key that is left out keeps the run's value. With
    another number of processes, the run deals new games, and warns that its weights will differ.

    A missing config.yaml or run.json is written again. Checkpoints that are newer than the latest
    move to checkpoints/abandoned, and their rows leave the log. A progress.csv that a spreadsheet
    has saved keeps its rows, if it is in UTF-8 and has the column `time/total_timesteps`. While it
    is locked, the log goes to progress.unsaved.csv. On a filesystem without `flock`, another
    machine may wait 30 seconds for the lock of a killed process.

    `processes: auto` gives each process at least 1,024 rows of a minibatch. It means one process
    for a run of under 1,000,000 steps, on a GPU, in a sweep, on Windows, with a callback, or with
    code of your own. Give a number if other processes can import that code. Under `torchrun`, a
    machine's processes take its GPUs in turn from `device`, and use NCCL if each has its own. If
    one node dies, the others stop, and the run resumes exactly.

    Args:
        config: From `load_config` or `make_config`.
        out: The folder, which must be new or empty unless the run is resumed.
        resume: Go on with the run that is there, or start it if there is none.
        progress: Show a progress bar, and at the end how the agent stands against each bot.
        algorithm: An `Algorithm` class, such as a subclass of `SelfPlayPPO`, in place of the
            config's. The run records its name.
        callback: One of Stable-Baselines3's, or a list of them. With one, the run keeps to this
            process. Only `SelfPlayPPO` takes callbacks.
        on_evaluation: Is called in the first process with each evaluation, as `Run` has it, once
            the run is saved. If it returns False, the run stops.

    Raises:
        ValueError: If the folder is in use, holds something else, or holds a run with another
            config. Before a folder is made, if the algorithm does not keep to `Algorithm`.
        FloatingPointError: If the loss is not finite. The last checkpoint is kept.
        OSError: If a checkpoint cannot be written. The last one is kept.
    """
    folder = RunFolder(Path(out))
    if algorithm is not None:
        config = config.model_copy(update={"algorithm": import_spec(checked_class(algorithm))})
    algorithm_of(config)
    callbacks = [] if callback is None else _as_list(callback)
    if on_evaluation is not None and not callable(on_evaluation):
        raise ValueError(f"on_evaluation must be a function, not {on_evaluation!r}")
    plan, launched = None, launch()
    if leads := launched.rank == 0:  # only the first process reads the folder
        plan = plan_run(config, folder, resume, bool(callbacks))
    with workers(plan.processes - 1 if plan and launched.size == 1 else 0) as connections:
        # Importing torch takes seconds, so it waits until all else has been checked.
        from dice_training.runs.recorder import describe_standings
        from dice_training.runs.setup import open_run
        from dice_training.selfplay.distributed import Links, launched_group, linked

        links = Links(0, 1 + len(connections), connections)
        with (
            launched_group(config.device) if launched.size > 1 else linked(links) as group,
            open_run(plan, group, progress, callbacks) as (trainer, run, interrupted),
        ):
            loop(trainer, run, interrupted, on_evaluation if leads else None)
    agent, finished = trainer.agent(), run.steps >= run.config.total_steps
    agent.name = folder.path.name
    if progress and finished and leads:
        print(describe_standings(agent, config.evaluation.games), file=sys.stderr)
    return Run(folder.path, run.steps, finished, agent, run.evaluation)


def work(pipe: str, rank: str, size: str) -> None:
    """What a process does that `train` has started to share its work."""
    from dice_training.runs.setup import open_run
    from dice_training.selfplay.distributed import Links, linked

    keep_freed_memory()
    # The first process has these failures too, or has ended; either way, it does the reporting.
    with (
        suppress(ConnectionError, FloatingPointError),
        trust_code(),
        linked(Links(int(rank), int(size), [Connection(int(pipe))])) as group,
        open_run(None, group, False, ()) as (trainer, run, interrupted),
    ):
        loop(trainer, run, interrupted, None)


def _as_list(callback: Any) -> list[Any]:
    from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback

    given = callback if isinstance(callback, list | tuple) else [callback]
    for each in given:
        if isinstance(each, type) or not (isinstance(each, BaseCallback) or callable(each)):
            raise ValueError(
                f"a callback is an instance of BaseCallback, or a function, not {each!r}"
            )
    return [each if isinstance(each, BaseCallback) else ConvertCallback(each) for each in given]
