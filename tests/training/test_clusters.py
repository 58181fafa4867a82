"""Sweeps through executors, and several sweeps on one folder."""

import shutil
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil
import pytest

from dice_training import load_agent, load_config, sweep, train
from dice_training.storage.locks import locked
from dice_training.storage.run_folder import RunFolder
from helpers import SAMPLES, same_weights, saved_steps, tiny_config

FINISHED_RUN = SAMPLES / "v1" / "dwarven_run"


def times_trained(run):
    """Each process that trains a run opens a TensorBoard file of its own."""
    return len(list(RunFolder(run).tensorboard.glob("events.*")))


@pytest.mark.slow
def test_a_dask_cluster_resumes_the_run_of_a_worker_that_is_killed(tmp_path):
    from distributed import Client, LocalCluster

    config = tiny_config(total_steps=25_000, checkpoint_every=0.001, evaluation={"games": 2})
    run = tmp_path / "s" / "base" / "seed_0"
    # The scheduler serves HTTP even without its dashboard.
    private = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **private) as cluster,
        Client(cluster) as client,
        ThreadPoolExecutor(1) as background,
    ):
        workers = [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]
        sockets = [each for at in (psutil.Process(), *workers) for each in at.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}

        result = background.submit(sweep, config, tmp_path / "s", executor=client.get_executor())
        while saved_steps(run) <= 0:
            assert not result.done(), result.result()
            time.sleep(0.01)
        (busy,) = (worker for worker in workers if worker.children())
        busy.kill()
        assert [each.status for each in result.result().runs] == ["finished"]
    assert times_trained(run) == 2
    alone = train(load_config(run), tmp_path / "alone", progress=False)
    assert same_weights(load_agent(run), alone.agent)


@pytest.mark.slow
def test_a_local_sweep_and_one_through_submitit_share_a_folder(tmp_path):
    import submitit

    config, folder, other_is_done = tiny_config(total_steps=512), tmp_path / "s", threading.Event()
    executor = submitit.AutoExecutor(tmp_path / "jobs", cluster="local")
    executor.update_parameters(timeout_min=30)
    with ThreadPoolExecutor(1) as background:
        first = background.submit(
            sweep, config, folder, seeds=2, jobs=1, progress=lambda *_: other_is_done.wait()
        )
        try:
            while not (folder / "base" / "seed_0.log").exists():
                assert not first.done(), first.result()
                time.sleep(0.01)
            second = sweep(config, folder, seeds=2, executor=executor)
        finally:
            other_is_done.set()
    assert first.result() == second
    assert [(run.status, times_trained(run.path)) for run in second.runs] == [("finished", 1)] * 2


class InThisThread:
    """An executor that calls `before` with the number of each task, and then does the task."""

    def __init__(self, before):
        self.before, self.tasks = before, 0

    def submit(self, function, *arguments):
        future, self.tasks = Future(), self.tasks + 1
        try:
            self.before(self.tasks)
            future.set_result(function(*arguments))
        except RuntimeError as error:
            future.set_exception(error)
        return future


@pytest.mark.parametrize("lock", [".lock.seed_0", "seed_0/.lock"], ids=["sweep", "dice train"])
@pytest.mark.parametrize(
    ("overrides", "status"),
    [([], "finished"), (["ppo.gamma=0.5"], "failed")],
    ids=["same", "other"],
)
def test_a_run_that_another_process_holds_is_left_to_it(lock, overrides, status, tmp_path):
    (run := tmp_path / "base" / "seed_0").mkdir(parents=True)
    shutil.copy(SAMPLES / "v3" / "sweep.json", tmp_path)
    with ExitStack() as holder:
        holder.enter_context(locked(run.parent / lock, "busy"))

        def finish_it(task):
            if task == 2:
                shutil.copytree(FINISHED_RUN, run, dirs_exist_ok=True)
                holder.close()

        executor = InThisThread(finish_it)
        (ended,) = sweep(FINISHED_RUN, tmp_path, overrides=overrides, executor=executor).runs
    assert (ended.status, executor.tasks) == (status, 2)
    assert status == "finished" or "ppo.gamma was" in ended.error
    assert not run.with_suffix(".log").exists()


def test_a_task_that_the_executor_loses_is_one_failure(tmp_path):
    def lose(task):
        raise RuntimeError(f"lost {task}")

    runs = sweep(tiny_config(), tmp_path, seeds=2, executor=InThisThread(lose)).runs
    assert [(run.status, run.error) for run in runs] == [
        ("failed", f"RuntimeError: lost {task}") for task in (1, 2)
    ]


def test_a_worker_that_cannot_see_the_folder_says_so(tmp_path):
    executor = InThisThread(lambda _: shutil.rmtree(tmp_path / "s"))
    (run,) = sweep(tiny_config(), tmp_path / "s", executor=executor).runs
    assert run.status == "failed" and "cannot see" in run.error


def test_an_interrupted_sweep_cancels_its_tasks_and_a_late_one_trains_nothing(tmp_path):
    class Slow:
        tasks = []

        def submit(self, function, task):
            if self.tasks:
                raise KeyboardInterrupt
            self.tasks.append((future := Future(), function, task))
            return future

    with suppress(KeyboardInterrupt):
        sweep(tiny_config(), tmp_path, seeds=2, executor=Slow())
    ((future, function, task),) = Slow.tasks
    assert future.cancelled() and function(task) == ("stopped", None)
    assert not list(tmp_path.rglob("seed_*"))


@pytest.mark.parametrize("executor", ["dask", ThreadPoolExecutor])
def test_an_executor_must_be_one(executor, tmp_path):
    with pytest.raises(ValueError, match="executor must be"):
        sweep(tiny_config(), tmp_path / "s", executor=executor)
    assert not (tmp_path / "s").exists()
