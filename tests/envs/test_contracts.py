"""What other libraries expect of an environment."""

import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers import vector as wrappers
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from dice_envs import GAMES, DiceVectorEnv, bluffers_v0, dwarven_v0
from dice_envs.adapters import vector
from dice_envs.sb3 import DiceVecEnv
from helpers import both_games, gym_id, make_env

SIZE = 5


def plain(value):
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, tuple) or getattr(value, "dtype", None) == np.dtype(object):
        return [plain(inner) for inner in value]
    return value.tolist() if isinstance(value, np.ndarray) else value


def side_by_side(name, mode, **options):
    options |= {"opponents": "random", "render_mode": "ansi"}
    singles = [lambda: gymnasium.make(gym_id(name), disable_env_checker=True, **options)] * SIZE
    native = gymnasium.make_vec(gym_id(name), SIZE, autoreset_mode=mode, **options)
    assert isinstance(native, DiceVectorEnv)
    return native, SyncVectorEnv(singles, autoreset_mode=mode)


def same(envs, act):
    ours, theirs = map(act, envs)
    assert plain(ours) == plain(theirs)
    return ours


@both_games
@pytest.mark.parametrize("mode", ["SameStep", "NextStep", "Disabled"])
@pytest.mark.parametrize("limit", [None, 3])
def test_the_native_vector_environment_does_what_the_sync_one_does(name, mode, limit):
    short = {"max_turns": 9} if name == "dwarven" else {"num_dice": 2}
    envs = side_by_side(name, mode, max_episode_steps=limit, num_players=3, **short)
    random, endings = np.random.default_rng(0), 0
    same(envs, lambda env: env.reset(seed=[7, 3, 9, 1, 3]))
    for step in range(30 if limit else 200):
        masks = np.array(same(envs, lambda env: env.call("action_masks")))
        actions = (masks + 1.05 * random.random(masks.shape)).argmax(axis=1)  # a few are illegal
        _, _, terminated, truncated, _ = same(envs, lambda env: env.step(actions))  # noqa: B023
        over = terminated | truncated
        endings += over.sum()
        chosen = over if mode == "Disabled" else random.random(SIZE) < 0.02
        if chosen.any():
            seed = [None, step, [None, 1, 2, None, 4]][step % 3]
            same(envs, lambda env: env.reset(seed=seed, options={"reset_mask": chosen}))  # noqa: B023
    assert endings > SIZE
    same(envs, lambda env: (env.render(), env.call("view"), env.call("action_name", 0)))
    same(envs, lambda env: env.set_attr("note", list("abcde")) or env.get_attr("note"))
    same(envs, lambda env: (env.get_attr("seat"), env.autoreset_mode, env.envs[0].action_space))


def test_a_mistake_with_the_vector_environment_is_refused_and_changes_nothing():
    envs = DiceVectorEnv("bluffers", 2, autoreset_mode="Disabled")
    with pytest.raises(RuntimeError, match="before a partial reset"):
        envs.reset(options={"reset_mask": np.array([True, False])})
    envs.reset(seed=0)
    before = envs.call("view")
    for mistake, error in [
        (lambda: envs.reset(seed=[1]), ValueError),
        (lambda: envs.reset(seed=[1, -1]), ValueError),
        (lambda: envs.reset(options={"reset_mask": [True, False]}), TypeError),
        (lambda: envs.reset(options={"reset_mask": np.zeros(2, bool)}), ValueError),
        (lambda: envs.set_attr("illegal_action", "raise"), ValueError),
        (lambda: envs.set_attr("num_dice", 1), ValueError),
        (lambda: envs.call("step", 0), AttributeError),
    ]:
        with pytest.raises(error):
            mistake()
    assert envs.call("view") == before
    envs.step(envs.action_masks().argmin(axis=1))
    with pytest.raises(RuntimeError, match="game 0 is over"):
        envs.step([0, 0])


def test_gymnasiums_observation_wrappers_work_with_next_step():
    envs = gymnasium.make_vec(gym_id("bluffers"), 4, autoreset_mode="NextStep")
    envs = wrappers.NormalizeObservation(envs)
    envs.reset(seed=0)
    assert all(np.isfinite(envs.step(np.zeros(4, int))[0]).all() for _ in range(5))


def test_before_gymnasium_1_4_the_wrapper_that_miscounts_is_refused(monkeypatch):
    def returns(envs):
        info, found = envs.reset(seed=0)[1], []
        for _ in range(60):
            info = envs.step(info["action_mask"].argmax(axis=1))[-1]
            if "episode" in info:
                found += [info["episode"][key][info["_episode"]].tolist() for key in "rl"]
        return found

    def made():
        return DiceVectorEnv("bluffers", 8, reward="dense")

    right = returns(wrappers.RecordEpisodeStatistics(made()))
    monkeypatch.setattr(vector, "_MISCOUNTS_EPISODES", True)
    assert returns(made()) == right != []
    with pytest.raises((ValueError, AssertionError), match="already exist"):
        returns(wrappers.RecordEpisodeStatistics(made()))


def test_evaluate_policy_reports_true_returns_under_vec_normalize():
    class Forfeits:
        def predict(self, observations, **_):
            return envs.action_masks().argmin(axis=1), None

    envs = DiceVecEnv("bluffers", 4, seed=0)
    assert evaluate_policy(Forfeits(), VecNormalize(envs), 20) == (-1, 0)


def test_the_vec_env_renders_and_reaches_each_game():
    envs = DiceVecEnv("bluffers", 4, seed=0, render_mode="rgb_array")
    envs.reset()
    assert envs.render().shape == (2 * 528, 2 * 800, 3)
    assert [view.seat for view in envs.env_method("view")] == envs.get_attr("seat")
    envs.set_attr("note", 1, indices=[2])
    assert envs.get_attr("note", [2]) == [1]
    texts = DiceVecEnv("bluffers", 2, render_mode="ansi")
    texts.reset()
    assert texts.render().count("(you)") == 2


@both_games
def test_a_game_gives_its_options_to_its_environments(name):
    game = make_env(name, num_players=4, reward="dense").unwrapped.game
    assert game.env().game.options == game.batch(2).game.options == game.options
    assert game.env(num_players=2).game.options == game.with_options(num_players=2).options
    assert type(game).env().game.options == type(game)().options


def test_a_forfeit_is_marked_in_the_info():
    env = make_env("bluffers", illegal_action="forfeit")
    loser = env.agent_selection
    env.step(env.action_id("call"))
    env.restore(env.snapshot())
    assert {agent: info for agent, info in env.infos.items() if info} == {loser: {"forfeit": True}}
    envs = DiceVecEnv("bluffers", 2, seed=0)
    envs.reset()
    masks = envs.action_masks()
    assert [
        info.get("forfeit") for info in envs.step([masks[0].argmin(), masks[1].argmax()])[3]
    ] == [True, None]
    single = gymnasium.make(gym_id("bluffers"))
    infos = [single.reset(seed=0)[1]]
    for choose in (np.argmax, np.argmin):
        infos.append(single.step(choose(infos[-1]["action_mask"]))[-1])
    assert [info["forfeit"] for info in infos] == [False, False, True]


@pytest.mark.parametrize("module", [bluffers_v0, dwarven_v0])
def test_there_are_modules_like_pettingzoos_own(module):
    assert (
        module.env(num_players=4).possible_agents == module.raw_env(num_players=4).possible_agents
    )


@pytest.mark.slow
def test_a_pettingzoo_without_a_registry_is_enough():
    script = "import pettingzoo; del pettingzoo.register; import dice_envs; dice_envs.dwarven.env()"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@both_games
def test_a_batch_that_reuses_its_arrays_plays_the_same_games(name):
    fresh, reusing = (GAMES[name].batch(9, seed=0, num_threads=2) for _ in range(2))
    random, arrays = np.random.default_rng(0), (reusing.observations, reusing.action_masks)
    for _ in range(40):
        actions, before = fresh.random_actions(random), fresh.observations
        kept = before.copy()
        reusing.observations[:] = 7  # what the caller does to them must not last
        np.testing.assert_equal(reusing.step(actions, reuse=True), fresh.step(actions))
        np.testing.assert_equal(arrays, (fresh.observations, fresh.action_masks))
        np.testing.assert_equal((before, reusing.seats), (kept, fresh.seats))
