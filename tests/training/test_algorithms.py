"""An algorithm of one's own gets all that our PPO gets, through the same loop."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import own_code
from dice_training import (
    SelfPlayPPO,
    compare,
    exploitability,
    export_onnx,
    load_agent,
    load_config,
    make_config,
    module_agent,
    score,
    sweep,
    train,
    write_report,
)
from dice_training.selfplay.learner import Learner
from dice_training.storage.run_folder import RunFolder
from helpers import DICE, ONE_DIE, ROOT, same_weights, tiny_config, wait_for_progress
from own_code import Copier

NFSP_CONFIG = ROOT / "examples" / "nfsp.yaml"


def config(**values):
    basics = {"game": "bluffers", "env": {"num_dice": 1}, "total_steps": 256}
    return make_config(basics | {"evaluation": {"games": 4, "every": 128}} | values)


@pytest.fixture
def nfsp(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "examples"))
    return importlib.import_module("nfsp").NFSP


def test_every_update_is_one_call_of_iterate(nfsp, dice, monkeypatch):
    def counted(cls, name):
        def method(self, *arguments, original=getattr(cls, name)):  # noqa: B008
            calls.append(name)
            return original(self, *arguments)

        monkeypatch.setattr(cls, name, method)

    calls = []
    for cls, name in [(Learner, "iterate"), (Learner, "update"), (nfsp, "iterate"), (nfsp, "play")]:
        counted(cls, name)
    Path("c.yaml").write_text((small := tiny_config(total_steps=1024)).to_yaml())
    dice("train", "c.yaml")
    SelfPlayPPO(small).learn(1024)
    train(small, "own_loss", progress=False, algorithm=own_code.NeverCalls)
    train(small, "callback", progress=False, callback=lambda *_: True)
    dice("train", NFSP_CONFIG, "--set", "total_steps=8192", "evaluation={games: 2}")
    assert calls == ["iterate", "update"] * 8 + ["iterate", "play"] * 2
    assert same_weights(load_agent("runs/c"), load_agent("callback"))


def test_a_run_of_ones_own_resumes_exactly_and_leaves_the_global_generators_alone(tmp_path):
    before = torch.get_rng_state()
    whole = train(config(), tmp_path / "whole", progress=False, algorithm=Copier)
    assert torch.equal(before, torch.get_rng_state())
    parts = tmp_path / "parts"
    assert train(config(time_limit=1e-9), parts, progress=False, algorithm=Copier).steps == 64
    resumed = train(load_config(parts, ["time_limit=null"]), parts, resume=True, progress=False)
    assert (resumed.finished, same_weights(resumed.agent, whole.agent)) == (True, True)
    log = RunFolder(parts).read_log()
    assert [row["progress"] for row in log] == [0, 0.25, 0.5, 0.75]
    assert ["eval/probabilistic" in row and "train/loss" in row for row in log] == [0, 1, 0, 1]
    other = config(algorithm=Copier, algorithm_kwargs={"rate": 0.5})
    assert not same_weights(train(other, tmp_path / "other", progress=False).agent, whole.agent)
    with pytest.raises(ValueError, match=r"algorithm_kwargs.rate was None, and is now 0.5"):
        train(other, parts, resume=True)


@pytest.mark.slow
def test_it_can_be_swept_scored_reported_and_exported(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests")
    ended = sweep(config(algorithm=Copier), tmp_path / "s", {"algorithm_kwargs.rate": [0.1, 0.2]})
    assert [run.status for run in ended.runs] == ["finished"] * 2
    assert [group.name for group in compare(ended).groups] == [
        f"algorithm_kwargs.rate={rate}" for rate in (0.1, 0.2)
    ]
    run = ended.runs[0].path
    assert score(run, games=2, processes=1).agents[0].score is not None
    assert "own_code:Copier, 256" in write_report(run, games=4, seconds=0.05).read_text()
    export_onnx(load_agent(run), tmp_path / "a.onnx")
    assert (tmp_path / "a.onnx").stat().st_size


@pytest.mark.slow
def test_the_example_learns_survives_a_kill_and_is_compared_with_ppo(nfsp, dice):
    settings = ["--set", "total_steps=4e5", "checkpoint_every=0.01", "evaluation.games=20"]
    dice("train", NFSP_CONFIG, "--out", "whole", *settings)
    with subprocess.Popen(
        [*DICE, "train", NFSP_CONFIG, "--out", "runs/nfsp", *settings]
    ) as process:
        wait_for_progress(process, "runs/nfsp")
        process.kill()
    assert RunFolder(Path("runs/nfsp")).last_evaluation(10**6).get("time/total_timesteps", 0) < 4e5
    dice("train", "runs/nfsp", "--resume")
    assert same_weights(load_agent("runs/nfsp"), load_agent("whole"))

    untrained = nfsp(load_config(NFSP_CONFIG)).agent()
    start = exploitability(untrained.game, untrained)
    end = RunFolder(Path("whole")).last_evaluation(10**6)["exploitability/average"]
    assert start.exact
    assert end < start.exploitability / 2

    train(tiny_config(env=ONE_DIE), "runs/ppo", progress=False)
    rows = dice("compare", "runs").out.splitlines()[1:3]
    assert ["algorithm=nfsp:NFSP" in row for row in rows] == [True, False]


def test_a_stored_config_imports_its_algorithm_only_with_consent(dice, monkeypatch):
    train(config(), "run", progress=False, algorithm=Copier)
    monkeypatch.delitem(sys.modules, "own_code")
    assert "--trust-code" in dice("train", "run", "--resume", status=2).err
    assert "own_code" not in sys.modules
    dice("train", "run", "--resume", "--trust-code")


def faulty(**methods):
    return type("Faulty", (Copier,), methods)


@pytest.mark.parametrize(
    ("algorithm", "values", "message"),
    [
        (faulty(agent=None, iterate=None), {}, "Faulty lacks iterate, agent"),
        (Copier, {"algorithm_kwargs": {"rte": 1}}, "keyword argument 'rte'.*did you mean 'rate'"),
        (None, {"algorithm_kwargs": {"rate": 1}}, "set algorithm too"),
        (Copier, {"init_from": "pretrained"}, "init_from is for our PPO"),
        (faulty(state_dict=lambda _: {"a": [1, print]}), {}, r"state_dict\(\)\['a'\]\[1\] is a"),
        (faulty(agent=lambda self: self.module), {}, "agent must return a network"),
        (faulty(agent=lambda self: module_agent(self.module, self.game)), {}, "do not fit"),
        (type("Mine", (SelfPlayPPO,), {"learn": lambda *_: None}), {}, "never calls Mine.learn"),
        (Copier(config()), {}, "must be a class"),
    ],
)
def test_an_algorithm_that_cannot_work_is_refused_before_a_folder_is_made(
    algorithm, values, message, tmp_path
):
    with pytest.raises(ValueError, match=message):
        train(config(**values), tmp_path / "run", algorithm=algorithm)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("answer", [None, (0, {}), (1.5, {}), ({}, 64)])
def test_a_wrong_answer_from_iterate_is_named(answer, tmp_path):
    with pytest.raises(ValueError, match=r"Faulty\.iterate must return"):
        train(config(), tmp_path, progress=False, algorithm=faulty(iterate=lambda *_: answer))


def test_it_says_what_is_only_for_our_ppo(tmp_path):
    with pytest.raises(ValueError, match="takes no callbacks"):
        train(config(), tmp_path, algorithm=Copier, callback=lambda *_: True)
    with pytest.warns(UserWarning) as notes:
        run = train(
            config(processes=2, ppo={"ent_coef": 1}), tmp_path, False, False, algorithm=Copier
        )
    first, second = (str(each.message) for each in notes)
    assert run.finished
    assert "ppo.ent_coef" in first
    assert "does not support several processes, so it runs in one" in second
