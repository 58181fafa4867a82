"""`dice compare` groups runs rightly, and says no more than their seeds can tell."""

import csv
import html
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from omegaconf import ListConfig
from scipy import stats
from stable_baselines3.common.logger import configure

from dice_training import compare, train
from dice_training.experiments.groups import Group, differences, estimate
from dice_training.intervals import binomial_interval
from dice_training.storage.archive import read_archive, write_archive
from dice_training.storage.progress import STEPS, write_rows
from dice_training.storage.run_folder import SCHEDULES, RunFolder
from helpers import SAMPLES, tiny_config


def fake_run(path, seed, rows, gamma=1.0, **settings):
    """A stored run of 128 steps, with other settings and a log that the test writes."""
    run = RunFolder(Path(shutil.copytree(SAMPLES / "v1" / "bluffers_run", path)))
    content = read_archive(run.latest, "checkpoint")
    content["config"] |= {"seed": seed, **settings}
    content["config"]["ppo"]["gamma"] = gamma
    write_archive(run.latest, "checkpoint", content)
    write_rows(run.log_file, [{STEPS: steps} | row for steps, row in rows.items()])


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two groups of three seeds."""
    folder = tmp_path_factory.mktemp("compared")
    for gamma, rates in ((1.0, [0.35, 0.4, 0.45]), (0.5, [0.68, 0.7, 0.72])):
        for seed, rate in enumerate(rates):
            rows = {64: {"eval/<bot>": rate / 2, "early": seed}, 128: {"eval/<bot>": rate}}
            fake_run(folder / f"{gamma}_{seed}", seed, rows, gamma)
    return folder


def group(name, values, metric="eval/bot"):
    values = np.array(values, float)
    last = estimate(metric, 100, values, np.column_stack([values, values]))
    return Group(name, {}, [], [], True, {metric: [last]})


def test_groups_get_their_means_and_students_intervals(runs, dice):
    better, worse = dice("compare", runs, runs / "1.0_0", "--json").json()["groups"]
    assert (better["name"], worse["settings"]) == ("ppo.gamma=0.5", {"ppo.gamma": 1.0})
    early, last = worse["curves"]["eval/<bot>"]
    assert (early["mean"], last["mean"], last["steps"]) == pytest.approx((0.2, 0.4, 128))
    assert last["interval"] == pytest.approx(stats.t.interval(0.95, 2, 0.4, 0.05 / 3**0.5))
    rows = list(csv.DictReader(io.StringIO(dice("compare", runs, "--csv").out)))
    assert [float(row["mean"]) for row in rows] == pytest.approx([0.7, 0.4])
    assert "40.0% (27.6% to 52.4%)" in dice("compare", runs).out
    (single,) = compare(runs / "1.0_2").groups
    assert single.final["eval/<bot>"].interval is None


def test_a_win_rates_interval_stays_between_0_and_1():
    assert group("a", [0.1, 0.9]).final["eval/bot"].interval == (0, 1)
    assert group("a", [5, 6], "eval/mean_length").final["eval/mean_length"].interval[1] > 6


def test_seeds_that_tie_keep_the_interval_of_their_games(tmp_path):
    for name, (gamma, rate) in enumerate([(1.0, 1.0), (1.0, 1.0), (0.5, 0.95), (0.5, 0.95)]):
        row = {"eval/bot": rate, "eval_low/bot": rate - 0.2, "eval_high/bot": 1}
        fake_run(tmp_path / str(name), name, {128: row}, gamma)
    result = compare(tmp_path)
    assert result.groups[0].final["eval/bot"].interval == (0.8, 1)
    assert "cannot tell" in result.differences[0].verdict


@pytest.mark.parametrize("seeds", [2, 3, 5, 10])
def test_a_curves_interval_covers_the_truth_even_with_few_games(seeds):
    random, logged = np.random.default_rng(0), [binomial_interval(n / 20, 20) for n in range(21)]
    for truth in (0.5, 0.8):
        wins = random.binomial(20, random.normal(truth, 0.03, (2000, seeds)))
        low, high = np.transpose(
            [estimate("eval/bot", 1, each / 20, np.array(logged)[each]).interval for each in wins]
        )
        assert np.mean((low <= truth) & (truth <= high)) >= 0.93


def test_a_sentence_says_which_group_is_better_and_by_how_much(runs, dice):
    sentence = (
        "On the win rate against <bot>, ppo.gamma=0.5 is better than ppo.gamma=1.0 by 30.0 points "
        "(95% interval 19.3 to 40.7)."
    )
    assert sentence in dice("compare", runs).out
    (found,) = dice("compare", runs, "--json").json()["differences"]
    welch = stats.ttest_ind([0.68, 0.7, 0.72], [0.35, 0.4, 0.45], equal_var=False)
    assert found["interval"] == pytest.approx(welch.confidence_interval())


@pytest.mark.parametrize(
    ("metric", "first", "second", "words"),
    [
        ("eval/bot", [0.5, 0.6], [0.4, 0.6], "cannot tell a from b: the first leads by 5.0 points"),
        ("eval/bot", [0.9], [0.1, 0.11], "an interval needs two seeds in each group"),
        (
            "exploitability/last",
            [0.5, 0.51],
            [0.1, 0.11],
            "b is better than a by 0.400 (95% interval 0.310 to",
        ),
        ("train/loss", [5, 5.1], [1, 1.1], "a is higher than b by 4.00 "),
        ("eval/mean_length", [5, 5.1], [1, 1.1], "On eval/mean_length, a is higher than b by 4.00"),
    ],
)
def test_the_sentence_claims_no_more_than_is_known(metric, first, second, words):
    (found,) = differences(metric, [group("a", first, metric), group("b", second, metric)])
    assert words in found.verdict


def test_the_luckiest_of_equal_groups_is_seldom_called_better():
    samples = np.random.default_rng(0).normal(0.5, 0.03, (400, 5, 3))
    found = (differences("eval/bot", [group("g", each) for each in groups]) for groups in samples)
    assert np.mean([any(each.interval[0] > 0 for each in some) for some in found]) < 0.07


def test_a_metric_that_stopped_early_shows_its_own_step(runs):
    _, (row, _) = compare(runs, metrics=["eval/<bot>", "early"]).table()
    assert row[2] == "128" and "step" not in row[3] and row[4].endswith(" at step 64")


def test_a_sentence_names_the_steps_where_groups_ended_apart(runs, tmp_path):
    fake_run(tmp_path / "short", 0, {64: {"eval/<bot>": 0.1}}, 0.9)
    assert "0.5 at step 128 from ppo.gamma=0.9 at step 64" in (
        compare(runs, tmp_path).differences[-1].verdict
    )


def test_auto_and_1_process_are_one_group(tmp_path):
    for seed, processes in enumerate(["auto", 1, 2]):
        fake_run(tmp_path / str(seed), seed, {128: {"eval/bot": 0.5}}, processes=processes)
    assert [each.seeds for each in compare(tmp_path).groups] == [[0, 1], [2]]


def test_the_shared_settings_are_those_that_a_groups_name_leaves_out(tmp_path):
    for name, (gamma, steps) in enumerate([(1.0, 128), (0.5, 128), (0.9, 64)]):
        fake_run(tmp_path / str(name), 0, {128: {"eval/bot": 0.5}}, gamma, total_steps=steps)
    shared = compare(tmp_path).summary()["shared_settings"]
    assert (shared["total_steps"], shared["env.num_players"]) == (128, 2)
    assert not shared.keys() & {"ppo.gamma", "seed"}


def test_a_run_whose_schedule_changed_is_not_grouped_with_fresh_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)  # it takes most of the time
    beginnings = [{}, {"time_limit": 1e-9}, {"total_steps": 512}]
    beginnings += [{"total_steps": 2048, "time_limit": 1e-9}]
    for seed, beginning in enumerate(beginnings):
        config = tiny_config(seed=seed, **{"total_steps": 1024, **beginning})
        train(config, tmp_path / str(seed), progress=False)
        train(tiny_config(seed=seed, total_steps=1024), tmp_path / str(seed), True, False)
    expected = {"base": [0, 1], "lengthened_from=[512]": [2], "rescheduled_from=[2048]": [3]}
    assert {each.name: each.seeds for each in compare(tmp_path).groups} == expected

    # Release 0.1.0 wrote no note in run.json, so only its checkpoints can tell.
    run = RunFolder(tmp_path / "2")
    record = run.read_record()
    assert record.pop(SCHEDULES) == {"512": 512}
    run.record_file.write_text(json.dumps(record))
    assert {each.name: each.seeds for each in compare(tmp_path).groups} == expected


def test_sources_and_metrics_may_be_any_sequence(runs):
    expected = compare(runs, metrics=["early"])
    assert compare(ListConfig([str(runs)]), metrics=ListConfig(["early"])) == expected
    assert compare(sorted(runs.iterdir()), metrics="early") == expected


def test_a_comparison_is_written_in_every_format_and_replaces_only_its_own(runs, dice):
    files = ["c.html", "c.pdf", "c.svg", "c.png", "c.csv"]
    for _ in range(2):
        dice("compare", runs, "--out", *files)
    page = Path("c.html").read_text()
    assert "<bot>" not in page and "eval/" not in page
    text = " ".join(html.unescape(re.sub("<[^>]*>", "", page.partition("<body>")[2])).split())
    for words in (
        "The effect of ppo.gamma in Bluffer's Dice",
        "2 players, num_dice=",
        "An even share of the wins is 50.0%.",
        "On the win rate against <bot>, ppo.gamma=0.5 is better",
        "2 ppo.gamma=1.0 0 35.0% 1 40.0% 2 45.0%",  # each seed
        "env.num_sides: ",
        "ppo.clip_range: 0.2",
    ):
        assert words in text
    assert "ppo.gamma: " not in text and page.count("<figcaption") == page.count("<figure") == 3
    assert Path("c.pdf").read_bytes().startswith(b"%PDF")
    assert len(Path("c.csv").read_text().splitlines()) == 1 + 2 * 2
    (panel,) = compare(runs).figure().axes
    assert (len(panel.lines), len(panel.collections)) == (3, 2)
    assert panel.lines[2].get_ydata() == [0.5, 0.5]  # the even share
    Path("mine.pdf").write_text("mine")
    assert "exists already" in dice("compare", runs, "--out", "mine.pdf", status=2).err


def test_what_cannot_be_compared_is_refused_or_listed(runs, dice):
    assert "different games" in dice("compare", runs, SAMPLES / "v1/dwarven_run", status=2).err
    assert "is not a run" in dice("compare", ".", status=2).err
    assert "a metric must be" in dice("compare", runs, "--metric", "eval/bot", status=2).err
    shutil.copytree(runs / "1.0_0", "copy")
    assert "repeats the seed" in compare(runs, "copy").left_out["copy"]


def other_log(path, rows):
    """As Stable-Baselines3's own logger writes it."""
    logger = configure(str(path), ["csv"])
    for steps, row in rows.items():
        for key, value in ({STEPS: steps, "time/fps": 9} | row).items():
            logger.record(key, value)
        logger.dump(steps)
    logger.close()


def test_another_trainers_logs_are_grouped_by_their_folder_beside_ours(runs, dice, tmp_path):
    for seed, last in ((7, 100), (8, 120)):  # which write their rows at different steps
        rows = {at: {"eval/<bot>": at / 1000 + seed / 100, "eval/x": 1} for at in (seed, last)}
        other_log(tmp_path / "theirs" / f"PPO_{seed}", rows)
    found = dice("compare", runs, "theirs", "--json", "--out", "both.html").json()
    *ours, theirs = found["groups"]
    assert [each["name"] for each in ours] == ["ppo.gamma=0.5", "ppo.gamma=1.0"]
    assert (found["metrics"], theirs["name"], theirs["seeds"]) == (["eval/<bot>"], "theirs", [7, 8])
    last = theirs["final"]["eval/<bot>"]
    assert (last["steps"], last["values"]) == (100, pytest.approx([0.17, 0.18]))
    assert "whose logs name no settings" in (tmp_path / "both.html").read_text()


def test_logs_with_no_common_result_are_refused_by_name(runs, dice, tmp_path):
    for name in "ab":
        other_log(tmp_path / "theirs" / name, {64: {"eval/mean_reward": 0.5}})
    error = dice("compare", runs, "theirs", status=2).err
    assert "has eval/<bot>" in error and "has eval/mean_reward" in error
    alone = dice("compare", "theirs", "--out", "alone.html").out
    assert "eval/mean_reward" in alone and "0.500" in alone  # and not a win rate of 50%
