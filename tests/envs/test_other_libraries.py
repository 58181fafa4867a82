"""The environments in the hands of TorchRL, Minari and Hydra."""

import json
from collections import UserDict, UserList, deque
from dataclasses import dataclass
from types import MappingProxyType

import gymnasium
import numpy as np
import pytest
from omegaconf import OmegaConf

from dice_envs import GAMES, dwarven
from dice_envs.sb3 import DiceVecEnv
from helpers import both_games, gym_id

SETTINGS = {
    "bluffers": {
        "arguments": {"num_players": 3, "num_dice": [2, 3, 2], "opponents": ["random", "bluffer"]},
        "position": {"dice": [[1, 2], [3, 3, 3], [6]], "first_player": 1},
    },
    "dwarven": {
        "arguments": {"opponents": ["random", "greedy"]},
        "position": {"dice": ["axe"] * 8, "gems": [{"red": 2}, {}, {}], "table": {"blue": 1}},
    },
}


def made_of(sequence, mapping):
    def convert(value):
        if isinstance(value, dict):
            return mapping({key: convert(item) for key, item in value.items()})
        return sequence([*map(convert, value)]) if isinstance(value, list) else value

    return convert


every_container = pytest.mark.parametrize(
    "convert", [OmegaConf.create, made_of(UserList, UserDict), made_of(deque, MappingProxyType)]
)


@both_games
@every_container
def test_any_sequence_or_mapping_does_what_a_list_or_a_dict_does(name, convert):
    def openings(settings, seeds):
        arguments, position = settings["arguments"], settings["position"]
        aec = GAMES[name].env(**{k: v for k, v in arguments.items() if k != "opponents"})
        aec.reset(seed=0, options=position)
        single = gymnasium.make(gym_id(name), **arguments).reset(seed=0, options=position)
        vector = gymnasium.make_vec(gym_id(name), 2, **arguments)
        vec_env = DiceVecEnv(name, 2, seed=0, **arguments)
        vec_env.set_options(position)
        return aec.state(), single, vector.reset(seed=seeds, options=position), vec_env.reset()

    expected = openings(SETTINGS[name], [4, 5])
    np.testing.assert_equal(openings(convert(SETTINGS[name]), convert([4, 5])), expected)


@every_container
def test_a_game_of_ones_own_is_given_plain_options(convert):
    @dataclass(frozen=True)
    class Options(dwarven.Options):
        prizes: object = None

    class Mine(dwarven.DwarvenDice):
        options_type = Options

    prizes = {"first": [3, 1]}
    assert json.dumps(Mine(prizes=convert(prizes)).options.prizes) == json.dumps(prizes)


def test_a_reset_mask_may_come_in_any_mapping():
    envs, chosen = gymnasium.make_vec(gym_id("bluffers"), 2), np.array([False, True])
    envs.reset(seed=0)
    info = envs.reset(options=MappingProxyType({"reset_mask": chosen}))[1]
    assert info["_action_mask"].tolist() == [False, True]


@pytest.mark.slow
@both_games
def test_minari_records_games_with_and_without_forfeits(name, tmp_path, monkeypatch):
    pytest.importorskip("jax", reason="Minari records only with its create extra")
    from minari import DataCollector

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = DataCollector(gymnasium.make(gym_id(name)), record_infos=True)
    for seed in range(2):
        info = env.reset(seed=seed)[1]
        info = env.step(info["action_mask"].argmax())[-1]
        env.step(info["action_mask"].argmin())
    with pytest.warns(UserWarning, match="is set to None"):  # the author and other metadata
        dataset = env.create_dataset(f"{name}/forfeits-v0")
    forfeits = [episode.infos["forfeit"].tolist() for episode in dataset.iterate_episodes()]
    assert forfeits == [[False, False, True]] * 2
    assert dataset.recover_environment().unwrapped.game.name == name


@pytest.mark.slow
@both_games
def test_torchrl_makes_an_environment_from_its_id(name):
    from torchrl.envs import GymEnv, check_env_specs

    env = GymEnv(gym_id(name), num_players=4)
    check_env_specs(env)
    assert env.unwrapped.game.num_players == 4
    assert env.rollout(1000)["next", "done"][-1]
