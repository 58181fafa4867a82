"""Checkpoints, what earlier releases stored, and exchange with other tools."""

import base64
import json
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import onnxruntime
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

from dice_envs import make_game
from dice_envs.adapters.single_agent import DiceEnv
from dice_envs.sb3 import DiceVecEnv
from dice_training import exploitability, load_agent, read_replays
from dice_training.storage import archive
from dice_training.storage.run_folder import RunFolder
from helpers import SAMPLES, positions


def test_a_bad_checkpoint_gets_a_message_that_says_why(tiny_run, dice, tmp_path, monkeypatch):
    latest = RunFolder(tiny_run).latest
    for size in (0, 5, 2000, -1):
        (tmp_path / "cut.safetensors").write_bytes(latest.read_bytes()[:size])
        assert "cut short" in dice("eval", "cut.safetensors", status=2).err
    assert "not Dwarven Dice" in dice("eval", latest, "--game", "dwarven", status=2).err
    assert "num_dice=2, not 3" in dice("eval", latest, "--set", "env.num_dice=3", status=2).err

    content = archive.read_archive(latest, "checkpoint")
    for change, message in [
        ({"version": 6}, "newer"),
        ({"network": "by_face", "actor": content["actor"] * 2}, "do not make a by_face network"),
        ({"network": "other"}, "damaged"),
        ({"game": content["game"] | {"version": 1}}, "version 1 of Bluffer's Dice"),
        ({"actor": content["actor"][1:]}, "cannot take"),
        ({"actor": None}, "damaged"),
    ]:
        archive.write_archive(tmp_path / "odd.safetensors", "checkpoint", content | change)
        assert message in dice("eval", "odd.safetensors", status=2).err


def test_a_strategy_and_replays_of_format_1_open():
    agent = load_agent(SAMPLES / "v1" / "strategy.safetensors")
    assert exploitability(agent, agent).exploitability < 1e-4
    replays = read_replays(SAMPLES / "v1" / "games.jsonl")
    assert [replay.game.name for replay in replays] == [
        "bluffers",
        "bluffers",
        "dwarven",
        "dwarven",
    ]


STOCK_ONLY = """
import sys
sys.modules["dice_envs"] = sys.modules["dice_training"] = None
import numpy as np, torch
from sb3_contrib import MaskablePPO
observations, masks = np.load("seen.npz").values()
policy = MaskablePPO.load("a.zip").policy
chances = policy.get_distribution(torch.tensor(observations), masks).distribution.probs
np.save("chances.npy", chances.detach().numpy())
"""


def test_exports_play_as_the_checkpoint_does(tiny_run, dice):
    dice("export", tiny_run, "--out", "a.onnx", "a.zip")
    agent = load_agent(tiny_run)
    observations, masks = positions(agent.game)
    expected = pytest.approx(agent.probabilities(observations, masks), abs=1e-5)
    inputs = {"observations": observations, "action_masks": masks}
    assert onnxruntime.InferenceSession("a.onnx").run(None, inputs)[0] == expected
    np.savez("seen.npz", **inputs)
    subprocess.run([sys.executable, "-c", STOCK_ONLY], check=True)
    assert np.load("chances.npy") == expected
    assert load_agent("a.zip", agent.game).probabilities(observations, masks) == expected
    assert dice("eval", "a.zip", "--games", 10, "--json").json()["options"]["num_dice"] == 2
    assert "exists already" in dice("export", tiny_run, "--out", "a.zip", status=2).err
    assert "not a network" in dice("export", "greedy", "--out", "b.zip", status=2).err


def stock_chances(model, observations, masks):
    with torch.no_grad():
        chances = model.policy.get_distribution(torch.tensor(observations)).distribution.probs
    legal = chances.numpy() * masks
    return pytest.approx(legal / legal.sum(axis=1, keepdims=True), abs=1e-5)


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


@pytest.mark.parametrize("algorithm", [MaskablePPO, PPO])
def test_a_stock_zip_plays_without_running_its_pickles(algorithm, dice, tmp_path):
    env = DiceEnv("dwarven")
    model = algorithm("MlpPolicy", env, n_steps=64, learning_rate=0.01, seed=0).learn(64)
    model.save("honest.zip")
    with zipfile.ZipFile("honest.zip") as source, zipfile.ZipFile("a.zip", "w") as target:
        data = json.loads(source.read("data"))
        data["policy_class"][":serialized:"] = base64.b64encode(pickle.dumps(Trap())).decode()
        target.writestr("data", json.dumps(data))
        target.writestr("policy.pth", source.read("policy.pth"))
    seen = positions(env.game)
    assert load_agent("a.zip", env).probabilities(*seen) == stock_chances(model, *seen)
    dice("eval", "a.zip", "--against", "greedy", "--games", 6)
    assert not (tmp_path / "sprung").exists()
    assert "another game" in dice("eval", "a.zip", "--game", "bluffers", status=2).err
    (tmp_path / "a.zip").write_bytes((tmp_path / "honest.zip").read_bytes()[:500])
    assert "cut short" in dice("eval", "a.zip", "--game", "dwarven", status=2).err


def test_a_custom_policy_needs_the_users_consent(dice):
    game = make_game("bluffers")
    model = MaskablePPO(
        "MlpPolicy", DiceEnv("bluffers"), policy_kwargs={"activation_fn": torch.nn.ELU}
    )
    model.save("a.zip")
    assert "--allow-pickle" in dice("eval", "a.zip", "--game", "bluffers", status=2).err
    agent, seen = load_agent("a.zip", game, allow_pickle=True), positions(game)
    assert agent.probabilities(*seen) == stock_chances(model, *seen)


@pytest.mark.parametrize("norm_obs", [True, False])
def test_a_model_trained_under_vec_normalize_plays_only_with_its_statistics(norm_obs, dice):
    envs = VecNormalize(DiceVecEnv("bluffers", 8, seed=0), norm_obs=norm_obs)
    model = MaskablePPO("MlpPolicy", envs, n_steps=16, learning_rate=0.01, seed=0).learn(128)
    model.save("a.zip")
    envs.save("stats.pkl")
    for spec, message in [
        ("a.zip", "a.zip+vecnormalize.pkl"),
        ("a.zip+stats.pkl", "--allow-pickle"),
        ("a.zip+none.pkl", "no file none.pkl"),
    ]:
        assert message in dice("eval", spec, "--game", "bluffers", status=2).err
    agent = load_agent("a.zip+stats.pkl", envs.venv, allow_pickle=True)
    observations, masks = positions(agent.game)
    expected = stock_chances(model, envs.normalize_obs(observations), masks)
    assert agent.probabilities(observations, masks) == expected


def test_a_dqn_plays_its_best_legal_move_and_a_recurrent_policy_is_refused_at_once(dice):
    env = DiceEnv("bluffers")
    model, (observations, masks) = DQN("MlpPolicy", env, buffer_size=8), positions(env.game)
    model.save("dqn.zip")
    values = model.q_net(torch.tensor(observations)).detach().numpy()
    chances = load_agent("dqn.zip", env, allow_pickle=True).probabilities(observations, masks)
    assert np.array_equal(chances, np.eye(61)[np.where(masks, values, -np.inf).argmax(axis=1)])
    RecurrentPPO("MlpLstmPolicy", env).save("lstm.zip")
    with pytest.raises(ValueError, match="without memory"):
        load_agent("lstm.zip", env, allow_pickle=True)


def test_a_strategy_opens_under_any_name(dice):
    dice("solve", "--set", "env.num_dice=1", "env.num_sides=2", "--out", "eq.zip")
    assert dice("exploitability", "eq.zip", "--json").json()["exploitability"] < 1e-4
