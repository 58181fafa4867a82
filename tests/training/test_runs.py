import errno
import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import time

import optuna
import pytest
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import configure

from dice_training import SelfPlayPPO, load_agent, load_config, train
from dice_training.storage.archive import read_archive
from dice_training.storage.progress import STEPS, read_rows
from dice_training.storage.run_folder import RunFolder
from helpers import (
    BY_FACE,
    DICE,
    EVERYTHING,
    same_weights,
    saved_steps,
    tiny_config,
    wait_for_progress,
)


def run_quietly(config, out, resume=False):
    return train(config, out, resume, progress=False)


def test_a_run_folder_has_all_that_is_needed_to_follow_it(tiny_run):
    folder = RunFolder(tiny_run)
    assert load_config(tiny_run) == tiny_config(env={"num_dice": 2})
    assert folder.read_record()["versions"][0]["torch"] == torch.__version__
    assert list(folder.snapshots()) == [2048, 4096]
    assert [row[STEPS] for row in folder.read_log() if "eval/probabilistic" in row] == [2048, 4096]
    assert folder.curve_file.read_bytes().startswith(b"\x89PNG")
    assert list(folder.tensorboard.glob("events.*"))
    scores = {
        row[STEPS]: row.get("eval/probabilistic", -1) + row.get("eval/bluffer", 0)
        for row in folder.read_log()
    }
    best = read_archive(folder.best, "checkpoint")["steps"]
    assert scores[best] == max(scores.values())
    assert same_weights(load_agent(tiny_run / "best"), load_agent(folder.snapshot(best)))


def test_a_bar_that_goes_to_a_file_is_drawn_once_a_minute(tmp_path, capsys, monkeypatch):
    clock = itertools.count(step=1.0)
    monkeypatch.setattr("tqdm.std.time", lambda: next(clock))  # each update takes a second
    config = tiny_config(total_steps=8192, evaluation={"against": [], "every": 10**6})
    train(config, tmp_path / "run")
    updates = len(RunFolder(tmp_path / "run").read_log())
    assert capsys.readouterr().err.count("%|") <= 3 < updates


@pytest.mark.parametrize(
    ("name", "ppo"),
    [("bluffers", {}), ("bluffers", BY_FACE), ("dwarven", {"optimizer": "adam"})],
)
def test_a_run_that_is_stopped_and_resumed_equals_an_unbroken_one(name, ppo, tmp_path):
    config = tiny_config(name, ppo, selfplay=EVERYTHING)
    whole = run_quietly(config, tmp_path / "whole")
    hurried = config.model_copy(update={"time_limit": 1e-9})
    for updates in (1, 2, 3):
        part = run_quietly(hurried, tmp_path / "parts", resume=updates > 1)
        assert (part.steps, part.finished) == (512 * updates, False)
    assert same_weights(run_quietly(config, tmp_path / "parts", resume=True).agent, whole.agent)
    logs = [RunFolder(tmp_path / run).read_log() for run in ("whole", "parts")]
    assert [row["train/loss"] for row in logs[0]] == [row["train/loss"] for row in logs[1]]
    assert same_weights(run_quietly(config, tmp_path / "parts", resume=True).agent, whole.agent)


@pytest.mark.slow
def test_a_run_survives_signals_and_kills_at_random_moments(tmp_path):
    config = tiny_config(
        total_steps=40_000, checkpoint_every=0.001, selfplay=EVERYTHING, evaluation={"games": 20}
    )
    (tmp_path / "c.yaml").write_text(config.to_yaml())
    run, moments = tmp_path / "run", random.Random(0)
    blows = [
        signal.SIGKILL,
        signal.SIGINT,
        signal.SIGKILL,
        signal.SIGTERM,
    ]
    for index, blow in enumerate(blows):
        command = [*DICE, "train", tmp_path / "c.yaml", "--out", run, *["--resume"] * (index > 0)]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            wait_for_progress(process, run)
            if index == 0:
                with pytest.raises(ValueError, match="another process"):
                    run_quietly(config, run, resume=True)
            time.sleep(moments.uniform(0, 0.08))
            process.send_signal(blow)
            errors = process.communicate()[1]
        if blow != signal.SIGKILL:
            assert process.returncode == 0
            assert "Stopped and saved" in errors
    assert saved_steps(run) < config.total_steps
    resumed = run_quietly(config, run, resume=True)
    assert same_weights(resumed.agent, run_quietly(config, tmp_path / "whole").agent)
    steps = [row[STEPS] for row in RunFolder(run).read_log()]
    assert steps == sorted(set(steps))


@pytest.mark.parametrize(
    "writes", [1, 9, *(pytest.param(n, marks=pytest.mark.slow) for n in (2, 4, 8, 10, 11))]
)
def test_a_run_resumes_after_a_full_disk(writes, tiny_run, tmp_path, monkeypatch):
    config, allowed = load_config(tiny_run), iter(range(writes))

    def sync(_):
        if next(allowed, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space left"):
        patch.setattr(os, "fsync", sync)
        run_quietly(config, tmp_path)
    assert not list(tmp_path.rglob("*.partial"))
    assert same_weights(run_quietly(config, tmp_path, resume=True).agent, load_agent(tiny_run))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_run_and_returns(number, tmp_path):
    def interrupt(seen, _):
        if seen["self"].num_timesteps == 640:
            signal.raise_signal(number)
        return True

    run = train(tiny_config(), tmp_path, progress=False, callback=interrupt)
    assert (run.finished, run.steps, saved_steps(tmp_path)) == (False, 1024, 1024)


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_checkpoint(dice, tmp_path):
    (tmp_path / "c.yaml").write_text(tiny_config(ppo={"learning_rate": 1e30}).to_yaml())
    assert "not finite" in dice("train", "c.yaml", status=1).err
    assert saved_steps(tmp_path / "runs" / "c") == 0
    assert load_agent("runs/c").game.name == "bluffers"


def test_a_run_never_overwrites_anything(tiny_run, dice, tmp_path):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "config.yaml").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.rglob("[!.]*") if path.is_file()}
    for arguments, message in [
        ([run], "already holds a run"),
        ([run, "--out", "notes"], "holds other files"),
        ([run, "--out", "notes", "--resume"], "holds other files"),
        ([run, "--resume", "--set", "seed=1"], "seed was 0, and is now 1"),
        ([run, "--resume", "--set", "evaluation.games=7"], "has finished, so it cannot be"),
        ([run, "--out", "new", "--set", "device=cuda:99"], "no cuda:99"),
        (["dwarven_quick", "--set", f"init_from={run}"], "Bluffer's Dice, not Dwarven Dice"),
        ([run, "--out", "new", "--set", f"init_from={run}", "ppo.net_arch=[8]"], "net_arch"),
    ]:
        assert message in dice("train", *arguments, status=2).err
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("[!.]*") if path.is_file()}
    dice("train", run, "--resume", "--set", "total_steps=5120", "ppo.kernels=false")
    assert saved_steps(run) == 5120


def test_one_command_starts_a_run_resumes_it_and_says_whether_it_finished(dice, tmp_path):
    config = tiny_config(total_steps=1024, evaluation={"games": 4, "every": 1024})
    (tmp_path / "c.yaml").write_text(config.to_yaml())
    command = ["train", "c.yaml", "--out", "job", "--resume", "--json", "--set", "time_limit=1e-9"]
    first, second, third = (dice(*command) for _ in range(3))
    assert "so this starts one" in first.err and "so this starts one" not in second.err
    assert first.json() == {"path": "job", "steps": 512, "finished": False, "evaluation": {}}
    last_row = RunFolder(tmp_path / "job").read_log()[-1]
    for ending in (second.json(), third.json()):
        assert (ending["finished"], ending["evaluation"][STEPS]) == (True, 1024)
        assert ending["evaluation"]["eval/probabilistic"] == last_row["eval/probabilistic"]


def test_callbacks_read_each_evaluation_and_may_stop_the_run(tmp_path):
    config, given, read = tiny_config(evaluation={"games": 4, "every": 1024}), [], {}

    def on_evaluation(evaluation):
        given.append(evaluation)
        return False if len(given) == 2 else None

    def on_step(seen, _):
        read[seen["self"].num_timesteps] = seen["evaluation"]
        return True

    run = train(config, tmp_path, progress=False, callback=on_step, on_evaluation=on_evaluation)
    assert (run.finished, run.steps, saved_steps(tmp_path)) == (False, 2048, 2048)
    assert [each[STEPS] for each in given] == [1024, 2048]
    assert (read[1024], read[2048], run.evaluation) == ({}, *given)
    hurried = config.model_copy(update={"time_limit": 1e-9})
    resumed = run_quietly(hurried, tmp_path, resume=True)
    assert resumed.steps == 2560 and resumed.evaluation == pytest.approx(given[1], rel=1e-5)
    with pytest.raises(ValueError, match="on_evaluation must be a function"):
        train(config, tmp_path, on_evaluation=[on_evaluation])


def test_optuna_prunes_a_trial_and_its_run_is_saved(tmp_path):
    def objective(trial):
        def report(evaluation):
            trial.report(evaluation["eval/probabilistic"], evaluation[STEPS])
            if trial.should_prune():
                raise optuna.TrialPruned

        config = tiny_config(evaluation={"games": 4, "every": 1024})
        return train(config, tmp_path, progress=False, on_evaluation=report).steps

    study = optuna.create_study(pruner=optuna.pruners.ThresholdPruner(lower=1.5))
    study.optimize(objective, n_trials=1)
    (trial,) = study.trials
    assert (trial.state.name, trial.last_step, saved_steps(tmp_path)) == ("PRUNED", 1024, 1024)


def test_a_new_run_can_start_from_a_checkpoint(tiny_run, tmp_path):
    config = tiny_config(
        env={"num_dice": 2}, ppo={"learning_rate": 1e-9}, init_from=str(tiny_run), seed=3
    )
    start, end = load_agent(tiny_run), run_quietly(config, tmp_path).agent
    assert end.actor.layers[0][0] == pytest.approx(start.actor.layers[0][0], abs=1e-5)


def test_a_model_takes_its_start_from_the_config_and_then_needs_that_file_no_more(
    tiny_run, tmp_path
):
    start = shutil.copytree(tiny_run, tmp_path / "start")
    config = tiny_config(env={"num_dice": 2}, init_from=str(start), seed=3)
    model = SelfPlayPPO(config)
    assert model.agent().actor.layers[0][0] == pytest.approx(
        load_agent(start).actor.layers[0][0], abs=1e-5
    )
    model.save(tmp_path / "model.zip")
    run_quietly(config, tmp_path / "run")
    shutil.rmtree(start)
    assert SelfPlayPPO.load(tmp_path / "model.zip").config == model.config
    assert run_quietly(config, tmp_path / "run", resume=True).finished
    with pytest.raises(ValueError, match="init_from"):
        SelfPlayPPO(config)


def test_a_run_of_a_newer_format_is_refused(tiny_run, tmp_path):
    folder = RunFolder(shutil.copytree(tiny_run, tmp_path / "run"))
    folder.record_file.write_text(json.dumps(folder.read_record() | {"version": 2}))
    with pytest.raises(ValueError, match=r"newer.*upgrade"):
        load_agent(folder.path)


def test_a_run_resumes_where_it_is_however_it_is_named(dice, tmp_path):
    def steps_after(*arguments):
        return dice("train", *arguments, "--json").json()["steps"]

    (tmp_path / "c.yaml").write_text(tiny_config(time_limit=1e-9, total_steps=10**6).to_yaml())
    stopped = dice("train", "c.yaml", "--out", "bluffers_quick")
    assert "Next: dice train ./bluffers_quick --resume" in stopped.err
    names = ["./bluffers_quick", "bluffers_quick", "bluffers_quick/config.yaml"]
    assert [steps_after(name, "--resume") for name in names] == [1024, 1536, 2048]
    assert not (tmp_path / "runs").exists()
    steps_after("c.yaml", "--out", "runs/bluffers_quick")
    assert "two runs" in dice("train", "bluffers_quick", "--resume", status=2).err


@pytest.mark.parametrize(
    "key", ["init_from=nowhere", "selfplay.teacher=nowhere", "evaluation.against=[nowhere]"]
)
def test_a_dry_run_looks_for_the_agents_that_the_config_names(key, dice):
    assert "nowhere" in dice("train", "bluffers_quick", "--dry-run", "--set", key, status=2).err


@pytest.mark.parametrize(
    ("arguments", "setting"),
    [
        (["train", "bluffers_quick", "--seed", 3], "seed=3"),
        (["train", "bluffers_quick", "--learning-rate=1e-3"], "ppo.learning_rate=1e-3"),
        (["sweep", "bluffers_quick", "--out", "s", "--seed", 3], "seed=3"),
        (["eval", "bluffer", "--num_players", 3], "env.num_players=3"),
    ],
)
def test_a_key_that_is_given_as_a_flag_gets_a_hint(arguments, setting, dice):
    assert f"--set {setting}" in dice(*arguments, status=2).err


def test_a_callback_that_sets_a_logger_gets_the_log_and_the_run_keeps_its_own(tmp_path):
    class SetsLogger(BaseCallback):
        def _on_training_start(self):
            self.model.set_logger(configure(str(tmp_path / "theirs"), ["csv"]))

        def _on_step(self):
            return True

    run = train(tiny_config(), tmp_path / "run", progress=False, callback=SetsLogger())
    ours, theirs = (
        read_rows(folder / "progress.csv") for folder in (run.path, tmp_path / "theirs")
    )
    assert len(ours) == len(theirs) == 8
    assert {"train/loss", "eval/probabilistic"} <= ours[-1].keys() & theirs[-1].keys()


def test_a_run_that_is_too_large_for_this_machine_opens_but_does_not_train(tiny_run, monkeypatch):
    monkeypatch.setattr("dice_training.machine.usable_memory", lambda: 1000)
    config = load_config(tiny_run)
    with pytest.raises(ValueError, match="GiB of memory"):
        train(config, tiny_run, resume=True)


def test_a_run_resumes_with_the_variants_that_its_config_now_leaves_out(tmp_path):
    variants = {"variants": [{"env": {"num_players": n}} for n in (2, 3)]}
    train(tiny_config(ppo=BY_FACE, selfplay=variants, total_steps=512), tmp_path, progress=False)
    train(tiny_config(ppo=BY_FACE, total_steps=1024), tmp_path, resume=True, progress=False)
    assert len(load_config(tmp_path).selfplay.variants) == 2
