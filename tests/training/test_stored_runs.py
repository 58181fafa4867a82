"""The runs and zips of earlier releases open, and go on from where they were."""

import json
import shutil
import warnings

import numpy as np
import pytest
import torch
import yaml
from safetensors.numpy import load_file
from sb3_contrib import MaskablePPO

import own_code  # noqa: F401  (the samples name its classes)
from dice_envs import make_game
from dice_training import Config, SelfPlayPPO, load_agent, load_config, make_config, sweep, train
from dice_training.storage.archive import read_archive
from dice_training.storage.run_folder import RunFolder
from helpers import SAMPLES, positions

RUNS = sorted(SAMPLES.glob("v*/*_run"))
OTHERS = ("own_run", "retired_run")  # which need their own class, and their folder's partner
every_run = pytest.mark.parametrize("run", RUNS, ids=lambda run: f"{run.parent.name}/{run.name}")


def expected(sample):
    values = json.loads((sample.parent / "expected.json").read_text())
    return pytest.approx(values[sample.name.removesuffix("_run")], abs=1e-5)


def highest_probabilities(agent):
    return agent.probabilities(*positions(agent.game, 4, 5)).max(axis=1)


@every_run
def test_a_stored_run_opens_and_resumes(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    assert highest_probabilities(load_agent(copy)) == expected(run)
    rows = len(RunFolder(copy).read_log())
    with warnings.catch_warnings(action="ignore"):  # about keys that are gone
        assert train(load_config(copy, ["total_steps=192"]), copy, True, False).steps == 192
    assert len(RunFolder(copy).read_log()) == rows + 1


@every_run
def test_a_key_that_a_stored_run_lacks_does_not_take_todays_default_for_its_game(run):
    stored = read_archive(RunFolder(run).latest, "checkpoint")["config"]
    assert load_config(run) == Config.model_validate(stored | {"env": load_config(run).env})


@pytest.mark.parametrize("run", [each for each in RUNS if each.name not in OTHERS])
def test_each_weight_of_a_stored_run_keeps_its_own_optimiser_state(run):
    latest = RunFolder(run).latest
    model = SelfPlayPPO(load_config(run))
    model.load_training_state(read_archive(latest, "checkpoint")["training"]["model"])
    assert highest_probabilities(model.agent()) == expected(run)

    arrays = load_file(latest)
    state = model.training_state()
    for name, moments in state["optimizer"].items():
        weight = model.policy.optimizer.param_groups[0]["params"][int(name)].detach().numpy()
        key = "mean" if "mean" in moments else "exp_avg"
        assert moments[key].shape == weight.shape
    stored = [each for name, each in arrays.items() if ".optimizer." in name and each.ndim]
    found = [each for moments in state["optimizer"].values() for each in moments.values()]
    assert sorted(each.tobytes() for each in stored if each.size) == sorted(
        each.tobytes() for each in found if each.ndim
    )


def test_a_run_goes_on_without_what_is_gone_and_says_so_once(tmp_path, recwarn):
    run = shutil.copytree(SAMPLES / "v4" / "retired_run", tmp_path / "run")
    load_agent(run, make_game("bluffers", num_players=3))
    for steps in (192, 256):
        train(load_config(run, [f"total_steps={steps}"]), run, resume=True, progress=False)
    (note,) = (str(each.message) for each in recwarn if each.category is UserWarning)
    assert all(f in note for f in ("survival_pay", "table_sizes", "off_path", "careful", "hasty"))
    config = load_config(run)
    assert (config.selfplay.partners, config.evaluation.against) == ({"partner": 0.3}, ["bluffer"])


def test_a_config_that_the_release_printed_still_reads():
    printed = yaml.safe_load((SAMPLES / "v4" / "memory_run" / "config.yaml").read_text())
    assert printed["selfplay"]["survival_pay"] == 1
    assert make_config(printed) == load_config(SAMPLES / "v4" / "memory_run")


def test_a_stored_sweep_keeps_the_defaults_and_the_length_that_its_runs_had(tmp_path):
    run = shutil.copytree(SAMPLES / "v1" / "dwarven_run", tmp_path / "base" / "seed_0")
    shutil.copy(SAMPLES / "v3" / "sweep.json", tmp_path)
    written = load_config(run).model_dump(exclude={"ppo", "selfplay", "total_steps"})
    assert [each.status for each in sweep(make_config(written), tmp_path).runs] == ["finished"]
    assert train(make_config(written), run, resume=True, progress=False).steps == 128


@pytest.mark.parametrize("name", ["plain", "by_face", "module"])
def test_a_stored_zip_opens_in_every_way(name):
    path = SAMPLES / "v3" / f"{name}.zip"
    model = SelfPlayPPO.load(path)
    assert highest_probabilities(model.agent()) == expected(path)
    assert highest_probabilities(load_agent(path)) == expected(path)
    assert (model.learn(64, reset_num_timesteps=False).num_timesteps, model.ent_coef) == (192, 0.3)

    observations, masks = positions(model.game, 4, 5)
    policy = MaskablePPO.load(path).policy.eval()
    distribution = policy.get_distribution(torch.tensor(observations), masks).distribution
    assert np.max(distribution.probs.detach().numpy(), axis=1) == expected(path)
