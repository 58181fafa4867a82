"""PettingZoo's Parallel API."""

import copy

import numpy as np
import pettingzoo
import pytest
import supersuit
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test

from dice_envs import GAMES, IllegalActionError, bluffers
from helpers import both_games, make_env, random_action

TABLES = [
    ("bluffers", {"num_players": 3}),
    ("bluffers", {"num_players": 4, "num_dice": 2, "eliminated": "terminate", "reward": "rank"}),
    ("dwarven", {"bag": {"black": 6, "red": 2}, "reward": "dense"}),
    ("dwarven", {"max_turns": 3}),
]


@pytest.mark.filterwarnings("error", "ignore:ignoring the key")
@pytest.mark.parametrize("dict_observation", [True, False])
@pytest.mark.parametrize(("name", "options"), TABLES)
def test_it_passes_pettingzoos_tests(name, options, dict_observation):
    def make(**more):
        return GAMES[name].parallel_env(dict_observation=dict_observation, **options, **more)

    parallel_api_test(make(illegal_action="raise"))
    parallel_seed_test(make)


@pytest.mark.parametrize(("name", "options"), TABLES)
def test_it_plays_the_aec_game_and_ignores_the_seats_that_wait(name, options):
    aec, random = make_env(name, seed=3, **options), np.random.default_rng(0)
    env = pettingzoo.make("parallel", f"dice_envs/{name}_dice-v0", **options)
    seen, infos = env.reset(seed=3)
    while env.agents:
        mover = aec.agent_selection
        assert [agent for agent in env.agents if infos[agent]["is_turn"]] == [mover]
        for agent in env.agents:
            expected = aec.observe(agent)
            expected["action_mask"][0] |= agent != mover
            np.testing.assert_equal(seen[agent], expected)
            assert env.observation_space(agent).contains(seen[agent])
        aec.step(action := random_action(aec, random))
        seen, *results, infos = env.step(dict.fromkeys(env.agents, -5) | {mover: action})
        assert results == [aec.rewards, aec.terminations, aec.truncations]
        while aec.agents and any(aec.last()[2:4]):
            aec.step(None)
        assert env.agents == aec.agents


def test_bad_steps_are_refused_and_an_illegal_move_forfeits():
    env = bluffers.parallel_env()
    with pytest.raises(RuntimeError, match="reset"):
        env.step({})
    env.reset(seed=0, options={"first_player": 1})
    for actions in ({"player_0": 0}, [0, 0]):
        with pytest.raises(IllegalActionError, match="player_1 is to move"):
            env.step(actions)
    _, rewards, _, _, infos = env.step({"player_1": env.action_id("call")})
    assert (rewards, env.agents) == ({"player_0": 1, "player_1": -1}, [])
    assert [info["forfeit"] for info in infos.values()] == [False, True]


@both_games
def test_a_copy_finishes_the_game_as_the_original_does(name):
    env = GAMES[name].parallel_env()
    seen, other = env.reset(seed=0)[0], copy.deepcopy(env)
    while env.agents:
        actions = {agent: seen[agent]["action_mask"].argmax() for agent in env.agents}
        np.testing.assert_equal(other.step(actions), result := env.step(actions))
        seen = result[0]


def in_supersuit(env, **settings):
    return supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(env), 4, **settings)


@pytest.mark.parametrize("was_seeded", [False, True])
def test_supersuits_copies_deal_different_games_which_a_seed_fixes(was_seeded):
    env = bluffers.parallel_env(num_players=4, dict_observation=False)
    if was_seeded:
        env.reset(seed=0)
    first, second = in_supersuit(env), in_supersuit(env)
    assert len(np.unique(first.reset()[0].reshape(4, -1), axis=0)) == 4
    for seed in (0, None):
        np.testing.assert_equal(first.reset(seed=seed), second.reset(seed=seed))


@pytest.mark.slow
@both_games
def test_ppo_trains_through_supersuit_and_repeats_with_a_seed(name):
    from stable_baselines3 import PPO
    from stable_baselines3.common.utils import set_random_seed

    def trained(seed):
        envs = in_supersuit(GAMES[name].parallel_env(), base_class="stable_baselines3")
        if seed is not None:
            envs.venv.reset(seed=seed)
        set_random_seed(0)
        model = PPO("MultiInputPolicy", envs, n_steps=16, n_epochs=1).learn(256)
        return model.policy.parameters_to_vector().tobytes()

    assert trained(0) == trained(0) != trained(None)


@pytest.mark.slow
@both_games
def test_torchrl_samples_only_legal_moves(name):
    from torchrl.envs import PettingZooWrapper, check_env_specs

    env = PettingZooWrapper(GAMES[name].parallel_env(illegal_action="raise"), seed=0)
    check_env_specs(env)
    assert len(env.rollout(30)) > 10


def test_supersuit_tells_of_a_forfeit():
    envs = supersuit.pettingzoo_env_to_vec_env_v1(bluffers.parallel_env())
    mover = [info["is_turn"] for info in envs.reset(seed=0)[1]]
    calls, bids = np.full(2, envs.action_space.n - 1), np.zeros(2, int)
    assert [info["forfeit"] for info in envs.step(calls)[-1]] == mover
    assert [info["forfeit"] for info in envs.step(bids)[-1]] == [False, False]


def test_black_death_plays_to_the_end():
    options = {
        "num_players": 3,
        "num_dice": 1,
        "eliminated": "terminate",
        "dict_observation": False,
    }
    env, total = supersuit.black_death_v3(bluffers.parallel_env(**options)), 0
    infos = env.reset(seed=0)[1]
    while env.agents:
        masks = {agent: infos[agent].get("action_mask", np.ones(1)) for agent in env.agents}
        _, rewards, _, _, infos = env.step({agent: each.argmax() for agent, each in masks.items()})
        total += sum(map(abs, rewards.values()))
    assert total == 2


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("name", "options"), TABLES)
def test_the_aec_environment_can_put_its_masks_in_the_infos(name, options):
    usual, plain = make_env(name, **options), make_env(name, dict_observation=False, **options)
    random = np.random.default_rng(0)
    for _ in usual.agent_iter():
        for agent in usual.agents:
            seen = {"observation": plain.observe(agent), **plain.infos[agent]}
            np.testing.assert_equal(seen, usual.observe(agent))
        action = random_action(usual, random)
        usual.step(action), plain.step(action)
    api_test(supersuit.frame_stack_v1(plain, 2), 20)
