"""The opponents of the one-learner environments: mixtures, assignment, files and live models."""

import copy
import pickle
import sys
import warnings

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv, VecNormalize

from dice_envs import DiceEnv, Mixture, make_game
from dice_envs.adapters.lineups import _installed_loader
from dice_envs.sb3 import DiceVecEnv
from dice_training import SelfPlayPPO, load_agent
from helpers import BY_FACE, SAMPLES, gym_id, positions, tiny_config
from marked import Marked, MarkedPlayer, Marks, lowest_bids

ID = "dice_envs:dice_envs/BluffersDice-v0"
TABLE = {"num_players": 3, "num_dice": 3}
ONE, TWO, THREE = Marked(2), Marked(3), Marked(4)
VECTORS = {
    "native": lambda **keys: gymnasium.make_vec(ID, 3, **TABLE, **keys),
    "sync": lambda **keys: gymnasium.make_vec(ID, 3, "sync", **TABLE, **keys),
    "DiceVecEnv": lambda **keys: DiceVecEnv("bluffers", 3, **TABLE, **keys),
    "DummyVecEnv": lambda **keys: make_vec_env(ID, 3, env_kwargs=TABLE | keys),
}


def start(envs, seed=0):
    if isinstance(envs, VecEnv):
        envs.seed(seed)
        envs.reset()
    else:
        envs.reset(seed=seed)
    return envs


def play(envs, games):
    """For each table's next games, the faces that the two opponents were seen to bid."""
    ask = envs.env_method if isinstance(envs, VecEnv) else envs.call
    seen = [[[set(), set()]] for _ in range(envs.num_envs)]
    while min(map(len, seen)) <= games:
        for table, view in zip(seen, ask("view"), strict=True):
            for seat, _, face in view.bids:
                if seat != view.seat and view.to_move == view.seat:
                    table[-1][(seat - view.seat) % 3 - 1].add(face)
        over = envs.step(lowest_bids(1, np.array(ask("action_masks"))).argmax(axis=1))[2]
        for row in np.flatnonzero(over):
            seen[row].append([set(), set()])
    return [table[:games] for table in seen]


def faces(games):
    return [set().union(*game) for game in games]


@pytest.mark.parametrize(
    "kind", ["native", "DiceVecEnv", pytest.param("sync", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("per_seat", [False, True])
def test_a_draw_lasts_its_game_and_follows_from_the_seed(kind, per_seat):
    pool = Mixture([ONE, (Marks(), 2), *[MarkedPlayer(3)] * (kind != "native")])
    envs = VECTORS[kind](opponents=[pool, pool] if per_seat else pool)
    tables = play(start(envs), 6)
    games = [game for table in tables for game in table]
    assert all(len(seat) <= 1 for game in games for seat in game)
    assert any(len(each) == 2 for each in faces(games)) == per_seat
    assert set().union(*faces(games)) >= {2, 5, 6}
    assert play(start(envs), 2) == [table[:2] for table in tables]


def test_games_that_are_seeded_one_by_one_draw_as_lone_games_do():
    pool = Mixture(["population", "random", MarkedPlayer(3)])
    native, sync = (
        start(VECTORS[kind](opponents=[pool, "population"], **keys), [5, 6, 7])
        for kind, keys in (("native", {"autoreset_mode": "NextStep"}), ("sync", {}))
    )
    assert play(native, 3) == play(sync, 3)


@pytest.mark.parametrize("kind", VECTORS)
@pytest.mark.parametrize("other", [TWO, MarkedPlayer(3), Mixture([TWO])], ids=type)
def test_assigned_opponents_play_from_the_next_game(kind, other):
    envs = start(VECTORS[kind](opponents=MarkedPlayer(2) if other is TWO else ONE))
    envs.set_attr("opponents", other)
    assert list(envs.get_attr("opponents")) == [other] * 3
    with pytest.raises(ValueError, match="nobody"):
        envs.set_attr("opponents", "nobody")
    assert [faces(table) for table in play(envs, 2)] == [[{2}, {3}]] * 3
    if isinstance(envs, VecEnv):
        envs.set_attr("opponents", [THREE, ONE], indices=[-1])
    else:
        envs.set_attr("opponents", [other, other, [THREE, ONE]])
    assert envs.get_attr("opponents")[2] == [THREE, ONE]
    assert [table[1] for table in play(envs, 2)] == [[{3}, {3}]] * 2 + [[{4}, {2}]]


@pytest.mark.parametrize("kind", ["native", "DiceVecEnv"])
def test_an_assignment_is_as_good_as_a_new_environment_and_a_bad_one_changes_nothing(kind):
    envs, pool = start(VECTORS[kind]()), Mixture(["population", "bayesian"])
    assert envs.unwrapped.opponents == "probabilistic"
    envs.unwrapped.opponents = pool
    for bad in (
        ["random"],
        3,
        MarkedPlayer,
        Mixture(["nobody"]),
        load_agent("random", DiceEnv("dwarven")),
    ):
        with pytest.raises(ValueError):
            envs.unwrapped.opponents = bad
    if kind == "native":
        with pytest.raises(ValueError):
            envs.set_attr("opponents", ["random", "random", "nobody"])
    copied = pickle.loads(pickle.dumps(envs))
    assert play(copied, 2) == play(envs, 2)
    assert play(start(envs), 2) == play(start(VECTORS[kind](opponents=pool)), 2)


def test_opponents_that_have_left_are_let_go():
    envs = start(VECTORS["DiceVecEnv"]())
    sizes = []
    for _ in range(4):
        envs.opponents = Marked(2)
        sizes.append(len(pickle.dumps(start(envs))))
    assert sizes[-1] <= sizes[1]


def test_a_wrapper_passes_opponents_on_unless_they_are_its_own():
    class League(gymnasium.Wrapper):
        def __init__(self, env):
            super().__init__(env)
            self.opponents = []

    env = gymnasium.make(ID)
    env.opponents = "random"
    assert env.unwrapped.opponents == "random"
    league = League(env)
    league.opponents = [1]
    assert (league.opponents, league.unwrapped.opponents) == ([1], "random")
    other = gymnasium.make("CartPole-v1")
    assert not hasattr(other, "opponents")
    other.opponents = 1
    assert other.opponents == 1 and not hasattr(other.unwrapped, "opponents")
    del other.opponents


def test_a_game_without_a_population_refuses_it():
    with pytest.raises(ValueError, match="Dwarven Dice has no population"):
        DiceEnv("dwarven", opponents="population")


@pytest.mark.parametrize(
    "spec",
    [
        "pretrained",
        pytest.param("adaptive", marks=pytest.mark.slow),
        "v1/bluffers_run",
        "v3/plain.zip",
    ],
)
def test_names_and_files_play_as_their_agents_do(spec):
    spec = SAMPLES / spec if "/" in spec else spec
    game = make_game("bluffers") if isinstance(spec, str) else load_agent(spec).game
    named, loaded = (DiceEnv(game, opponents=each) for each in (spec, load_agent(spec, game)))
    seen = []
    for env in (pickle.loads(pickle.dumps(named)), loaded):
        _, info = env.reset(seed=0)
        seen.append(env.step(info["action_mask"].argmax())[0])
    assert np.array_equal(*seen)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "dice_training.agents.loading", None)
    _installed_loader.cache_clear()
    with pytest.raises(ValueError, match=r"did you mean 'bayesian'.*\.\[agents\]"):
        DiceEnv("bluffers", opponents="baysian")
    assert DiceEnv("bluffers", opponents=Mixture(["population", "random"])).reset(seed=0)


def small_model(algorithm, envs=None):
    if algorithm is SelfPlayPPO:
        return SelfPlayPPO(tiny_config(ppo=BY_FACE))
    sizes = {"buffer_size": 64, "learning_starts": 0} if algorithm is DQN else {"n_steps": 4}
    keys = {"batch_size": 8, "learning_rate": 0.1, "policy_kwargs": {"net_arch": [8]}, **sizes}
    return algorithm("MlpPolicy", envs or DiceVecEnv("bluffers", 4), seed=0, verbose=1, **keys)


def best_moves(model, observations, masks):
    if isinstance(model, MaskablePPO):
        return model.predict(observations, action_masks=masks, deterministic=True)[0]
    inputs = torch.as_tensor(observations)
    scores = (
        model.q_net(inputs)
        if isinstance(model, DQN)
        else model.policy.get_distribution(inputs).distribution.logits
    )
    return np.where(masks, scores.detach().numpy(), -np.inf).argmax(axis=1)


@pytest.mark.parametrize("algorithm", [MaskablePPO, PPO, DQN, SelfPlayPPO])
def test_a_model_plays_its_current_weights_and_a_copy_keeps_its_own(algorithm):
    model, seen = small_model(algorithm), positions(make_game("bluffers"), 8, 4)
    model.learn(16)
    with warnings.catch_warnings(action="error"):
        env = gymnasium.make(ID, opponents=model)
        assert env.spec.kwargs["opponents"].name == algorithm.__name__
    env.reset(seed=0)
    copies = pickle.loads(pickle.dumps(env)), copy.deepcopy(env)
    before = env.unwrapped.opponents.probabilities(*seen)
    if algorithm is not SelfPlayPPO:
        model.get_env().set_attr("opponents", model)
    model.learn(32)
    after = env.unwrapped.opponents.probabilities(*seen)
    assert not np.array_equal(before, after)
    assert after[np.arange(32), best_moves(model, *seen)] == pytest.approx(after.max(axis=1), 1e-3)
    for each in copies:
        assert np.array_equal(each.unwrapped.opponents.probabilities(*seen), before)


def test_a_model_sees_observations_as_it_was_trained_to_or_is_refused(tmp_path):
    envs, game = VecNormalize(DiceVecEnv("bluffers", 4)), make_game("bluffers")
    model, (observations, masks) = small_model(PPO, envs).learn(32), positions(game, 8, 4)
    agent = DiceEnv(game, opponents=model).opponents
    for each in (agent, pickle.loads(pickle.dumps(copy.deepcopy(agent)))):
        moves = each.probabilities(observations, masks).argmax(axis=1)
        assert np.array_equal(moves, best_moves(model, envs.normalize_obs(observations), masks))
    model.save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match="under VecNormalize"):
        DiceEnv(game, opponents=PPO.load(tmp_path / "model.zip"))
    with pytest.raises(ValueError, match="another game"):
        DiceEnv("dwarven", opponents=model)


def test_a_copy_of_a_model_keeps_feature_extractors_that_are_not_shared():
    class Extractor(BaseFeaturesExtractor):
        def __init__(self, space):
            super().__init__(space, 4)
            self.layer = torch.nn.Linear(space.shape[0], 4)

        def forward(self, observations):
            return self.layer(observations)

    keys = {"features_extractor_class": Extractor, "share_features_extractor": False}
    model = PPO("MlpPolicy", envs := DiceVecEnv("bluffers", 4), policy_kwargs=keys)
    agent, seen = load_agent(model, envs), positions(envs.game, 8, 2)
    assert np.array_equal(copy.deepcopy(agent).probabilities(*seen), agent.probabilities(*seen))


def test_an_exported_zip_plays_alike_as_a_file_and_as_a_model():
    agent = load_agent(SAMPLES / "v3" / "by_face.zip")
    model, seen = MaskablePPO.load(SAMPLES / "v3" / "by_face.zip"), positions(agent.game, 8, 4)
    live = copy.deepcopy(DiceEnv(agent.game, opponents=model).opponents)
    assert live.probabilities(*seen) == pytest.approx(agent.probabilities(*seen), abs=1e-4)


def test_a_zip_runs_no_pickle_without_consent(tmp_path):
    small_model(DQN).save(path := tmp_path / "dqn.zip")
    with pytest.raises(ValueError, match="allow_pickle=True to load_agent"):
        DiceEnv("bluffers", opponents=path)
    agent = load_agent(path, make_game("bluffers"), allow_pickle=True)
    assert pickle.loads(pickle.dumps(DiceEnv("bluffers", opponents=agent))).reset(seed=0)


@pytest.mark.slow
def test_opponents_reach_worker_processes():
    table = {"env_kwargs": TABLE | {"opponents": "pretrained"}, "vec_env_cls": SubprocVecEnv}
    envs = start(make_vec_env(ID, 1, **table))
    model = small_model(MaskablePPO, envs).learn(8)
    agent, seen = load_agent(model, game := make_game("bluffers", **TABLE)), positions(game, 4, 2)
    envs.set_attr("opponents", Mixture([agent, "pretrained"]))
    play(envs, 3)
    (pool,) = envs.get_attr("opponents")
    assert np.array_equal(pool.opponents[0].probabilities(*seen), agent.probabilities(*seen))
    envs.set_attr("opponents", TWO)
    assert faces(play(envs, 2)[0])[1] == {3}
    envs.close()
    envs = start(gymnasium.make_vec(ID, 1, "async", opponents=ONE, **TABLE))
    envs.set_attr("opponents", TWO)
    assert faces(play(envs, 2)[0]) == [{2}, {3}]
    envs.close()


@pytest.mark.parametrize("kind", ["ours", "sync", "async", "sb3", "dummy"])
def test_opponents_pass_through_vector_wrappers(kind):
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

    from dice_envs.sb3 import DiceVecEnv

    if kind in ("sb3", "dummy"):
        inner = DiceVecEnv("bluffers", 2) if kind == "sb3" else make_vec_env(gym_id("bluffers"), 2)
        envs = VecNormalize(VecMonitor(inner))
    else:
        inner = gymnasium.make_vec(gym_id("bluffers"), 2, None if kind == "ours" else kind)
        envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(inner)
    envs.opponents = "bayesian"
    assert list(inner.get_attr("opponents")) == ["bayesian"] * 2
    envs.close()


def test_another_games_vector_wrappers_keep_an_ordinary_attribute():
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecMonitor

    make_vec_env(gym_id("bluffers"))
    for envs in (VecMonitor(make_vec_env("CartPole-v1")), gymnasium.make_vec("CartPole-v1")):
        assert not hasattr(envs, "opponents")
        envs.opponents = 3
        assert vars(envs)["opponents"] == 3
