import csv
import io
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from dice_envs import bluffers
from dice_training import (
    compare,
    load_agent,
    load_config,
    play_match,
    play_tournament,
    sweep,
    train,
)
from dice_training.experiments.plan import plan_sweep
from dice_training.storage.progress import write_rows
from dice_training.storage.run_folder import RunFolder
from helpers import DICE, ROOT, SAMPLES, same_weights, tiny_config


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


def test_a_sweep_of_format_1_goes_on(dice):
    shutil.copytree(SAMPLES / "v1" / "dwarven_run", "s/base/seed_0")
    shutil.copy(SAMPLES / "v3" / "sweep.json", "s")
    assert "1/1 finished" in dice("sweep", "s/base/seed_0", "--out", "s").err


def test_a_file_lists_its_settings_and_values_may_be_lists():
    plan = plan_sweep(
        ROOT / "configs/sweeps/bluffers.yaml", {"evaluation.against": [[], ["random"]]}, None, []
    )
    assert len({run.name for run in plan}) == len(plan) == 15 * 2 * 3
    assert {run.config.seed for run in plan} == {11, 12, 13}
    assert {run.config.processes for run in plan} == {1}


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/sweeps/*")), ids=lambda path: path.name)
def test_the_shipped_sweeps_are_sound(path):
    plan = plan_sweep(path, {}, None, [])
    assert len({run.config.seed for run in plan}) == 3
    assert len(plan) >= 2 * 3


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two groups of three seeds, with win rates that are written by hand."""
    folder = tmp_path_factory.mktemp("compared")
    for gamma, rates in ((1.0, [0.2, 0.3, 0.7]), (0.5, [0.5, 0.5, 0.5])):
        for seed, rate in enumerate(rates):
            config = tiny_config(ppo={"gamma": gamma}, seed=seed, total_steps=512, threads=1)
            run = RunFolder(train(config, folder / f"{gamma}_{seed}", progress=False).path)
            rows = [{"time/total_timesteps": 256 * n, "eval/<bot>": rate * n / 2} for n in (1, 2)]
            write_rows(run.log_file, rows)
    return folder


def test_groups_get_their_means_and_bootstrap_intervals(runs, dice):
    flat, spread = dice("compare", runs, runs / "1.0_0", "--json").json()["groups"]
    assert (flat["name"], spread["settings"]) == ("ppo.gamma=0.5", {"ppo.gamma": 1.0})
    assert flat["final"]["eval/<bot>"]["interval"] == [0.5, 0.5]
    early, last = spread["curves"]["eval/<bot>"]
    assert (early["mean"], last["mean"], last["steps"]) == pytest.approx((0.2, 0.4, 512))
    # Each extreme is the mean of one resample in 27, which is more than 2.5%.
    assert last["interval"] == pytest.approx([0.2, 0.7])
    rows = list(csv.DictReader(io.StringIO(dice("compare", runs, "--csv").out)))
    assert [float(row["mean"]) for row in rows] == pytest.approx([0.5, 0.4])
    assert "40.0% (20.0% to 70.0%)" in dice("compare", runs).out
    (single,) = compare(runs / "1.0_2").groups
    assert single.final["eval/<bot>"].interval is None


def test_a_comparison_is_written_in_every_format_and_replaces_only_its_own(runs, dice):
    files = ["c.html", "c.pdf", "c.svg", "c.png", "c.csv"]
    for _ in range(2):
        dice("compare", runs, "--out", *files)
    assert "eval/&lt;bot&gt;" in Path("c.html").read_text()
    assert Path("c.pdf").read_bytes().startswith(b"%PDF")
    assert len(Path("c.csv").read_text().splitlines()) == 1 + 2 * 2
    (panel,) = compare(runs).figure().axes
    assert (len(panel.lines), len(panel.collections)) == (2, 2)
    Path("mine.pdf").write_text("mine")
    assert "exists already" in dice("compare", runs, "--out", "mine.pdf", status=2).err


def test_what_cannot_be_compared_is_refused_or_listed(runs, dice):
    assert "different games" in dice("compare", runs, SAMPLES / "v1/dwarven_run", status=2).err
    assert "is not a run" in dice("compare", ".", status=2).err
    assert "a metric must be" in dice("compare", runs, "--metric", "eval/bot", status=2).err
    shutil.copytree(runs / "1.0_0", "copy")
    assert "repeats the seed" in compare(runs, "copy").left_out["copy"]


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
