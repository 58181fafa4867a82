import copy
import pickle
import random
import warnings
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AsyncVectorEnv
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common import env_checker
from stable_baselines3.common.vec_env import SubprocVecEnv

from dice_envs import GAMES, make_bot
from dice_envs.adapters.single_agent import DiceEnv
from dice_envs.adapters.vector import DiceVectorEnv
from dice_envs.runtime.sampling import sample
from dice_envs.sb3 import DiceVecEnv
from helpers import both_games, gym_id


def episode(env, seed=None, info=None):
    """Plays the lowest legal action, and returns all that was seen."""
    seen, done = [], False
    info = info or env.reset(seed=seed)[1]
    while not done:
        observation, reward, terminated, truncated, info = env.step(info["action_mask"].argmax())
        seen.append((observation.tobytes(), reward))
        done = terminated or truncated
    return seen


def pick(masks, generator):
    return sample(np.asarray(masks, bool), generator.random(len(masks)))


@both_games
def test_both_env_checkers_pass_without_warnings(name):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(gym_id(name)).unwrapped)
        env_checker.check_env(gymnasium.make(gym_id(name)))


@both_games
def test_the_mask_is_the_learners_after_the_opponents_have_moved(name):
    env, generator, seats = (
        DiceEnv(name, num_players=3, illegal_action="raise"),
        random.Random(0),
        set(),
    )
    for seed in range(12):
        (_, info), done, total = env.reset(seed=seed), False, 0
        seats.add(env.seat)
        while not done:
            assert env.view().to_move == env.seat
            assert np.array_equal(info["action_mask"], env.action_masks())
            action = generator.choice(np.flatnonzero(info["action_mask"]))
            _, reward, terminated, truncated, info = env.step(torch.tensor(action))
            done, total = terminated or truncated, total + reward
        assert (total > 0) == (env.seat in env.view().winners)
        assert total != 0
    assert seats == {0, 1, 2}


@pytest.mark.parametrize("eliminated", ["wait", "terminate"])
def test_the_episode_ends_when_the_learner_is_out(eliminated):
    env = DiceEnv("bluffers", num_players=3, seat=0, eliminated=eliminated)
    env.reset(seed=0, options={"first_player": 0, "dice": [[2], [3, 3], [4, 4]]})
    _, reward, terminated, truncated, info = env.step(env.action_id("bid 5x6"))
    assert (reward, terminated, truncated) == (-0.5, True, False)
    assert not info["action_mask"].any()
    assert env.view().dice_counts == (0, 2, 2)
    with pytest.raises(RuntimeError, match="episode is over"):
        env.step(0)


def test_opponents_sit_in_order_after_the_learner():
    class Caller:
        def probabilities(self, observations, action_masks):
            return np.eye(action_masks.shape[1])[[-1] * len(action_masks)]

    env = DiceEnv("bluffers", num_players=3, seat=2, opponents=[Caller(), "probabilistic"])
    env.reset(seed=0, options={"first_player": 2, "dice": [[2, 2], [3, 3], [4, 4]]})
    env.step(env.action_id("bid 1x6"))
    assert env.view().last_showdown.caller == 0
    with pytest.raises(ValueError, match="each of the 2 other seats"):
        DiceEnv("bluffers", num_players=3, opponents=["random"])
    with pytest.raises(ValueError, match="num_players=3, not 2"):
        DiceEnv("bluffers", opponents=make_bot("random", env))


def test_a_game_that_ends_before_the_learners_turn_is_dealt_again():
    env = DiceEnv("bluffers", num_players=8, num_dice=1, single_round=True, opponents="random")
    assert all(env.reset(seed=seed)[1]["action_mask"].any() for seed in range(30))


@both_games
def test_a_seed_fixes_the_opponents_too(name):
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    first, second = (gymnasium.make(gym_id(name), opponents="random") for _ in range(2))
    game = episode(first, seed=1)
    following = episode(first)
    assert [game, following] == [episode(second, seed=1), episode(second)]
    assert game != following
    assert before == (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002


@both_games
def test_copies_continue_identically(name):
    env = gymnasium.make(gym_id(name), opponents="random")
    info = env.reset(seed=0)[1]
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env.unwrapped)), env]
    games = [episode(twin, info=info) for twin in twins]
    assert games[0] == games[1] == games[2]


@both_games
def test_one_native_game_is_the_single_environments_game(name):
    env, generator = DiceEnv(name, opponents="random"), np.random.default_rng(0)
    vector = gymnasium.make_vec(gym_id(name), 1, opponents="random")
    vec_env = DiceVecEnv(name, 1, opponents="random", seed=3)
    assert isinstance(vector, DiceVectorEnv)
    assert is_masking_supported(vec_env)
    observation, info = env.reset(seed=3)
    (observations, infos), sb3_observations, ends = vector.reset(seed=3), vec_env.reset(), 0
    while ends < 4:
        assert observation.tolist() == observations[0].tolist() == sb3_observations[0].tolist()
        masks = get_action_masks(vec_env)
        assert info["action_mask"].tolist() == infos["action_mask"][0].tolist() == masks[0].tolist()
        actions = pick(masks, generator)
        observation, reward, terminated, truncated, info = env.step(actions[0])
        observations, rewards, terminations, _, infos = vector.step(actions)
        sb3_observations, sb3_rewards, dones, sb3_infos = vec_env.step(actions)
        assert reward == rewards[0] == sb3_rewards[0]
        assert (terminations[0], dones[0]) == (terminated, terminated or truncated)
        if dones[0]:
            assert np.array_equal(infos["final_obs"][0], observation)
            assert np.array_equal(sb3_infos[0]["terminal_observation"], observation)
            assert sb3_infos[0]["episode"]["r"] == reward
            (observation, info), ends = env.reset(), ends + 1


@both_games
@pytest.mark.parametrize("mode", ["SameStep", "NextStep"])
def test_masks_stay_right_across_automatic_resets(name, mode):
    envs = gymnasium.make_vec(gym_id(name), 32, illegal_action="raise", autoreset_mode=mode)
    envs, generator, returns = RecordEpisodeStatistics(envs), np.random.default_rng(0), []
    kept, info = envs.reset(seed=0)
    original, over = kept.copy(), np.zeros(32, bool)
    for _ in range(150):
        assert np.array_equal(info["action_mask"].any(axis=1), ~over | (mode == "SameStep"))
        actions = np.where(info["action_mask"].any(axis=1), pick(info["action_mask"], generator), 0)
        observations, rewards, terminated, truncated, info = envs.step(actions)
        over = terminated | truncated
        assert envs.observation_space.contains(observations)
        assert np.array_equal(rewards != 0, over)
        returns += list(info["episode"]["r"][over]) if over.any() else []
    assert np.array_equal(kept, original)
    assert len(returns) > 32
    assert np.mean(returns) < 0


def test_running_out_of_turns_is_a_truncation():
    envs = DiceVecEnv("dwarven", 4, max_turns=3, seed=0)
    envs.reset()
    infos = [
        info for _ in range(20) for info in envs.step(envs.action_masks().argmax(1))[3] if info
    ]
    assert {info["TimeLimit.truncated"] for info in infos} == {True}


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("bluffers", "fork"),
        ("dwarven", "fork"),
        pytest.param("bluffers", "spawn", marks=pytest.mark.slow),
    ],
)
def test_worker_processes_play_the_same_games(name, method):
    makers = [partial(gymnasium.make, f"dice_envs:{gym_id(name)}")] * 2
    local = [DiceEnv(name) for _ in makers]
    first = np.array([env.reset(seed=seed)[0] for seed, env in enumerate(local)])
    actions = [env.action_masks().argmax() for env in local]
    second = np.array([env.step(action)[0] for env, action in zip(local, actions, strict=True)])

    envs = AsyncVectorEnv(makers, context=method)
    assert np.array_equal(envs.reset(seed=0)[0], first)
    assert np.array_equal(envs.step(actions)[0], second)
    envs.close()
    envs = SubprocVecEnv(makers, start_method=method)
    envs.seed(0)
    assert np.array_equal(envs.reset(), first)
    assert np.array_equal(envs.step(get_action_masks(envs).argmax(axis=1))[0], second)
    envs.close()


@both_games
def test_results_do_not_depend_on_the_number_of_threads(name):
    def run(threads):
        games, generator = GAMES[name].batch(101, 0, num_threads=threads), np.random.default_rng(0)
        kept = [games.observations]
        for _ in range(300):
            kept += [*games.step(games.random_actions(generator)), games.observations, games.seats]
        return [array.tobytes() for array in kept], copy.deepcopy(games).observations.tobytes()

    assert run(1) == run(2) == run(7)
