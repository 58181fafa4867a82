"""Sweeps: their plans, their folders and their processes."""

import runpy
import shutil
import signal
import subprocess
import time
from concurrent.futures import Executor, Future
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import numpy as np
import pytest
import yaml
from omegaconf import OmegaConf

from dice_envs import bluffers
from dice_training import (
    compare,
    load_agent,
    load_config,
    make_config,
    play_match,
    play_tournament,
    sweep,
    train,
)
from dice_training.experiments.plan import plan_sweep
from dice_training.storage import archive
from dice_training.storage.run_folder import RunFolder
from helpers import DICE, ROOT, SAMPLES, TINY, same_weights, tiny_config


@pytest.mark.slow
def test_a_sweep_goes_past_a_failure_and_resumes_where_it_stopped(dice):
    config = tiny_config(total_steps=1024)
    Path("c.yaml").write_text(config.to_yaml())
    command = [
        "sweep",
        "c.yaml",
        "--vary",
        "ppo.learning_rate=1e30,1e-3",
        "--out",
        "s",
        "--jobs",
        2,
    ]
    first = dice(*command, "--set", "time_limit=1e-9", status=1).err
    assert "failed: s/ppo.learning_rate=1e+30/seed_0: the loss" in first
    assert "stopped: s/ppo.learning_rate=0.001/seed_0" in first
    result = sweep(config, "s", {"ppo.learning_rate": np.array([1e-3])}, seeds=2, jobs=2)
    assert [run.status for run in result.runs] == ["finished"] * 2
    alone = train(load_config("c.yaml", ["ppo.learning_rate=1e-3"]), "alone", progress=False)
    assert same_weights(load_agent(result.runs[0].path), alone.agent)

    before = {path: path.stat().st_mtime_ns for path in Path("s").rglob("*.safetensors")}
    command[3] = "ppo.learning_rate=1e-3"
    assert "2/2 finished" in dice(*command, "--seeds", 2).err
    assert "ppo.gamma was 1.0" in dice(*command, "--set", "ppo.gamma=0.5", status=2).err
    assert before == {path: path.stat().st_mtime_ns for path in before}
    shown = dice("compare", "s", "--json")
    assert [group["seeds"] for group in shown.json()["groups"]] == [[0, 1]]
    assert "left out s/ppo.learning_rate=1e+30/seed_0" in shown.err
    assert "seed_1" in result._repr_html_() and compare(result).groups
    assert str(result).split()[:2] == ["run", "status"] and str(result).count("finished") == 2


@pytest.mark.slow
def test_stopping_a_sweep_saves_its_runs(tmp_path):
    (tmp_path / "c.yaml").write_text(tiny_config(total_steps=10**9).to_yaml())
    run = RunFolder(tmp_path / "s" / "base" / "seed_0")
    with subprocess.Popen([*DICE, "sweep", "c.yaml", "--out", "s"], cwd=tmp_path) as process:
        while not run.log_file.exists():
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 130
    assert "Stopped and saved" in run.path.with_suffix(".log").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--vary", "ppo.gama=1,0.9"], "did you mean 'gamma'"),
        (["--vary", "ppo.gamma=1,2"], "less than or equal to 1"),
        (["--vary", "ppo.gamma=1,1.0"], "same settings"),
        (["--vary", "ppo.gamma"], "KEY=A,B"),
        (["--vary", "seed=1,2"], "--seeds"),
        (["--vary", "ppo.gamma=1", "--set", "ppo.gamma=1"], "both varied and set"),
        (["--vary", "ppo.network=own_code:Empty"], "no parameters"),
        (["--seeds", "0"], "seeds must be"),
        (["--seeds", "1e4", "--vary", "ppo.gamma=1,0"], "20,000 runs"),
        (["--jobs", "0"], "jobs must be"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_run(arguments, message, dice):
    assert message in dice("sweep", "bluffers_quick", "--out", "s", *arguments, status=2).err
    assert not Path("s").exists()


def test_a_sweep_takes_no_folder_but_its_own(dice, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "other than a sweep" in dice("sweep", "bluffers_quick", "--out", ".", status=2).err


@pytest.fixture
def finished(dice):
    """The command that goes on with a finished sweep, as an earlier release stored it."""
    shutil.copytree(SAMPLES / "v1" / "dwarven_run", "s/base/seed_0")
    shutil.copy(SAMPLES / "v3" / "sweep.json", "s")
    return ["sweep", "s/base/seed_0", "--out", "s"]


def test_a_sweep_of_format_1_goes_on(finished, dice):
    assert "1/1 finished" in dice(*finished).err


def test_a_sweep_reads_each_checkpoint_once_before_it_starts(finished, monkeypatch):
    config, read, parse = load_config("s/base/seed_0"), [], archive.parse_archive
    monkeypatch.setattr(archive, "parse_archive", lambda *a: read.append(a[1]) or parse(*a))
    assert sweep(config, "s").runs[0].status == "finished"
    assert read == [RunFolder(Path("s/base/seed_0")).latest]


def test_a_finished_sweep_refuses_another_evaluation(finished, dice):
    error = dice(*finished, "--set", "evaluation.games=77", status=2).err
    assert "has finished" in error and "evaluation.games was" in error and "is now 77" in error


def test_a_sweep_takes_hydras_containers():
    values = {"game": "bluffers", "ppo": {"net_arch": [8]}, "sweep": {"vary": {"ppo.gamma": [0.5]}}}
    vary, overrides = (
        {"ppo.net_arch": [[4], [4, 4]], "selfplay.bots": [{"random": 0.5}]},
        ["seed=3"],
    )
    expected = plan_sweep(values, vary, None, overrides)
    assert [run.config.ppo.net_arch for run in expected] == [[4], [4, 4]]
    values, vary, overrides = map(OmegaConf.create, (values, vary, overrides))
    assert plan_sweep(values, vary, None, overrides) == expected
    nested = OmegaConf.create({"ppo": {"n_epochs": [1, 2]}})
    ranged = plan_sweep(values, {"ppo.n_epochs": range(1, 3)}, None, ())
    assert plan_sweep(values, nested, None, ()) == ranged


SCRIPT = """
import os
from dice_training import SelfPlayPPO, sweep
from helpers import tiny_config

# If the check fails, this still ends the copies.
os.environ["DEPTH"] = os.environ["DEPTH"] + "+"
assert len(os.environ["DEPTH"]) < 4

class Mine(SelfPlayPPO):
    pass

def main():
    return sweep(tiny_config(total_steps=512, algorithm=Mine), "s")

"""
GUARD = 'if __name__ == "__main__":'


@pytest.fixture
def run_script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("DEPTH", "")
    monkeypatch.setattr("dice_envs.runtime.imports._NAMED", {})

    def run(ending, name="__main__"):
        (tmp_path / "my_script.py").write_text(SCRIPT + ending)
        return runpy.run_path(str(tmp_path / "my_script.py"), run_name=name)

    return run


@pytest.mark.parametrize(
    ("ending", "name"),
    [("main()", "__main__"), (f"{GUARD} pass\nmain()", "my_script")],
    ids=["no guard", "outside the guard, as a new process imports it"],
)
def test_a_script_that_would_start_copies_of_itself_is_refused(ending, name, run_script):
    with pytest.raises(ValueError, match=rf"import .*my_script\.py .* line 1\d again.*{GUARD}"):
        run_script(ending, name)
    assert not Path("s").exists()


@pytest.mark.slow
def test_a_guarded_script_sweeps_with_its_own_class(run_script):
    (run,) = run_script(f"{GUARD} result = main()")["result"].runs
    assert run.status == "finished", run.error
    assert "algorithm: my_script:Mine" in RunFolder(run.path).config_file.read_text()


def test_a_file_lists_its_settings_and_values_may_be_lists():
    plan = plan_sweep(
        ROOT / "configs/sweeps/bluffers.yaml", {"evaluation.against": [[], ["random"]]}, None, []
    )
    assert len({run.name for run in plan}) == len(plan) == 14 * 2 * 3
    assert {run.config.seed for run in plan} == {11, 12, 13}
    assert {run.config.processes for run in plan} == {1}


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/sweeps/*")), ids=lambda path: path.name)
def test_the_shipped_sweeps_are_sound(path):
    plan = plan_sweep(path, {}, None, [])
    assert len({run.config.seed for run in plan}) == 3
    assert len(plan) >= 2 * 3


def test_matches_and_tournaments_show_as_tables_in_which_names_stay_text():
    game, bot = bluffers.env(), load_agent("probabilistic", bluffers.env())
    bot.name = "<b>odds"
    match = play_match(game, bot, "random", games=20)
    assert f"<td>&lt;b&gt;odds</td><td>{match.win_rate:.1%}</td>" in match._repr_html_()
    page = play_tournament(game, ["random", bot], games=20)._repr_html_()
    assert "<b>" not in page and page.index("<td>&lt;b&gt;odds") < page.index("<td>random")


def test_a_sweeps_runs_take_the_shape_of_their_start():
    (run,) = plan_sweep("dwarven_quick", {}, 1, ["init_from=pretrained-v0"])
    assert run.config.ppo.net_arch == [256, 256]


@pytest.mark.parametrize("has_record", [True, False])
def test_a_sweep_adopts_no_run_with_a_value_that_it_leaves_out(has_record, tmp_path):
    class InThisProcess(Executor):
        def submit(self, function, task):
            config = make_config(yaml.safe_load(task.config))
            train(config, task.folder / task.name, resume=True, progress=False)
            (future := Future()).set_result(("finished", None))
            return future

    def statuses(*overrides):
        values = {
            "game": "bluffers",
            "ppo": TINY,
            "evaluation": {"games": 2},
            "sweep": {"seeds": "1"},
        }
        ended = sweep(values, tmp_path, overrides=overrides, executor=InThisProcess())
        return [run.status for run in ended.runs]

    assert statuses("ppo.ent_coef=0.9", "total_steps=512") == ["finished"]
    if not has_record:
        (tmp_path / "sweep.json").write_text('{"format": "sweep", "version": 1, "runs": []}')
    with pytest.raises(ValueError, match=r"ppo.ent_coef was 0.9, and is now 0.05"):
        statuses("total_steps=512")
    with pytest.raises(ValueError, match="total_steps was 512"):
        statuses("ppo.ent_coef=0.9")
    assert statuses("ppo.ent_coef=0.9", "total_steps=1024") == ["finished"]


def test_a_sweep_reports_all_its_runs_when_its_executor_breaks(tmp_path):
    class Breaks(Executor):
        outcomes = [("stopped", None)]

        def submit(self, function, task):
            if not self.outcomes:
                raise BrokenProcessPool("a worker died")
            (future := Future()).set_result(self.outcomes.pop())
            return future

    ended = sweep(tiny_config(), tmp_path, seeds=3, jobs=1, executor=Breaks())
    assert [run.status for run in ended.runs] == ["stopped", "failed", "failed"]
    assert "a worker died" in ended.runs[1].error
