"""Zips of Stable-Baselines3's off-policy algorithms, with and without VecNormalize."""

import numpy as np
import pytest
from sb3_contrib import QRDQN
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import VecNormalize

from dice_envs import make_game
from dice_envs.sb3 import DiceVecEnv
from dice_training import load_agent
from helpers import both_games, positions

both_algorithms = pytest.mark.parametrize("algorithm", [DQN, QRDQN])


def trained(algorithm, envs, path):
    small = {"net_arch": [8]} | ({"n_quantiles": 4} if algorithm is QRDQN else {})
    settings = {"buffer_size": 64, "learning_starts": 8, "policy_kwargs": small, "seed": 0}
    model = algorithm("MlpPolicy", envs, **settings).learn(24)
    model.save(path)
    return model


def assert_plays_as(model, agent, normalize=lambda observations: observations):
    observations, masks = positions(agent.game, 4, 10)
    every_move = np.ones_like(masks)
    expected = model.predict(normalize(observations), deterministic=True)[0]
    assert (
        agent.probabilities(observations, every_move).argmax(axis=1).tolist() == expected.tolist()
    )
    assert masks[agent.probabilities(observations, masks) > 0].all()


@pytest.mark.filterwarnings("error:.*VecNormalize")
@both_games
@both_algorithms
@pytest.mark.parametrize("count", [1, 4])
def test_a_stock_model_plays(algorithm, name, count, tmp_path):
    game, path = make_game(name), tmp_path / "a.zip"
    model = trained(algorithm, DiceVecEnv(name, count, seed=0), path)
    assert_plays_as(model, load_agent(path, game, allow_pickle=True))
    with pytest.raises(ValueError, match="pass allow_pickle=True"):
        load_agent(path, game)


def test_a_stock_model_takes_no_statistics(tmp_path):
    trained(DQN, envs := DiceVecEnv("bluffers", 1, seed=0), tmp_path / "a.zip")
    VecNormalize(envs).save(tmp_path / "stats.pkl")
    with pytest.raises(ValueError, match="not trained under VecNormalize"):
        load_agent(f"{tmp_path}/a.zip+{tmp_path}/stats.pkl", envs, allow_pickle=True)


@both_games
@both_algorithms
@pytest.mark.parametrize("settings", [{}, {"clip_obs": 1.0}, {"norm_obs": False}], ids=str)
def test_a_model_needs_the_statistics_that_changed_what_it_saw(algorithm, name, settings, tmp_path):
    game, path = make_game(name), tmp_path / "a.zip"
    envs = VecNormalize(DiceVecEnv(name, 1, seed=0), **settings)
    model = trained(algorithm, envs, path)
    envs.save(tmp_path / "stats.pkl")
    agent = load_agent(f"{path}+{tmp_path}/stats.pkl", game, allow_pickle=True)
    assert_plays_as(model, agent, envs.normalize_obs)
    if envs.norm_obs:
        with pytest.raises(ValueError, match="was trained under VecNormalize"):
            load_agent(path, game, allow_pickle=True)
    else:
        assert_plays_as(model, load_agent(path, game, allow_pickle=True))


def test_a_model_that_was_loaded_and_saved_again_plays_with_a_warning(tmp_path):
    trained(DQN, envs := DiceVecEnv("bluffers", 1, seed=0), path := tmp_path / "a.zip")
    (model := DQN.load(path, envs)).save(path)
    with pytest.warns(UserWarning, match="does not say whether"):
        assert_plays_as(model, load_agent(path, envs, allow_pickle=True))
