"""Every public method and keyword of `MaskablePPO` has its effect, or raises and names the way."""

import inspect
import io

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import (
    BaseCallback,
    ConvertCallback,
    StopTrainingOnMaxEpisodes,
)
from stable_baselines3.common.logger import KVWriter, Logger
from stable_baselines3.common.utils import FloatSchedule

from dice_envs.sb3 import DiceVecEnv
from dice_training import SelfPlayPPO, export_zip, load_agent
from helpers import BY_FACE, positions, same_weights, tiny_config

OWN = {"network": "own_code:Awkward", "net_arch": [64, 64]}
every_network = pytest.mark.parametrize("ppo", [{}, BY_FACE, OWN], ids=["plain", "by_face", "own"])


def trained(callback=None, ppo=None, **keywords):
    return SelfPlayPPO(tiny_config(ppo=ppo), **keywords).learn(1536, callback)


@pytest.fixture(scope="module")
def usual():
    return trained()


def chances(player, game):
    observations, masks = positions(game, 16, 10)
    if hasattr(player, "probabilities"):
        return pytest.approx(player.probabilities(observations, masks), abs=1e-5)
    distribution = player.get_distribution(torch.tensor(observations), masks).distribution
    return distribution.probs.detach().numpy()


class Rows(KVWriter):
    def __init__(self):
        self.rows = []

    def write(self, key_values, key_excluded, step=0):
        self.rows.append(dict(key_values))


CHANGES_LEARNING = {
    "learning_rate": 1e-4,
    "n_steps": 4,
    "batch_size": 64,
    "n_epochs": 2,
    "gamma": 0.5,
    "gae_lambda": 0.1,
    "clip_range": 1e-3,
    "clip_range_vf": 1e-3,
    "normalize_advantage": False,
    "ent_coef": 0.5,
    "vf_coef": 5.0,
    "max_grad_norm": 1e-3,
    "target_kl": 1e-9,
}
REFUSED = {
    "policy": ("MlpPolicy", "ppo.network"),
    "env": ("CartPole-v1", "config's game"),
    "rollout_buffer_class": (RolloutBuffer, "override loss"),
    "rollout_buffer_kwargs": ({"gamma": 1}, "override loss"),
    "_init_setup_model": (False, "always set up"),
}
OTHER_KEYWORDS = {
    "seed",
    "policy_kwargs",
    "device",
    "verbose",
    "tensorboard_log",
    "stats_window_size",
}
METHODS = {
    *("learn", "train", "collect_rollouts", "predict", "save", "load", "get_parameters"),
    *("set_parameters", "get_env", "set_env", "get_vec_normalize_env", "set_random_seed"),
    *("set_logger", "logger", "dump_logs", "policy_aliases"),
}


def test_these_tests_cover_all_of_the_parent():
    keywords = inspect.signature(MaskablePPO).parameters.keys()
    assert keywords == {*CHANGES_LEARNING, *REFUSED, *OTHER_KEYWORDS}
    assert {name for name in dir(MaskablePPO) if not name.startswith("_")} == METHODS
    for name in METHODS - {"logger", "policy_aliases"}:
        theirs, ours = (
            inspect.signature(getattr(each, name)) for each in (MaskablePPO, SelfPlayPPO)
        )
        assert theirs.parameters.keys() <= ours.parameters.keys()


@pytest.mark.parametrize(("key", "value"), CHANGES_LEARNING.items())
def test_a_setting_counts_as_a_keyword_or_when_a_callback_assigns_it(key, value, usual):
    by_keyword, by_assignment = trained(**{key: value}), SelfPlayPPO(tiny_config())
    setattr(by_assignment, key, value)
    assert not same_weights(by_keyword.agent(), usual.agent())
    assert same_weights(by_keyword.agent(), by_assignment.learn(1536).agent())
    midway = trained(lambda seen, _: setattr(seen["self"], key, value) or True)
    assert FloatSchedule(getattr(midway, key))(0.5) == value
    assert not same_weights(midway.agent(), usual.agent())


@pytest.mark.parametrize("key", ["learning_rate", "clip_range", "clip_range_vf"])
def test_a_setting_may_be_a_schedule(key):
    asked = []
    scheduled = trained(**{key: lambda left: asked.append(left) or 1e-3})
    assert same_weights(scheduled.agent(), trained(**{key: 1e-3}).agent())
    assert sorted(set(asked)) == pytest.approx([1 / 3, 2 / 3, 1])


@pytest.mark.parametrize("key", REFUSED)
def test_a_keyword_that_cannot_apply_names_what_does(key):
    with pytest.raises(ValueError, match=REFUSED[key][1]):
        SelfPlayPPO(tiny_config(), **{key: REFUSED[key][0]})


def test_the_other_keywords(tmp_path, capsys, usual):
    assert same_weights(
        trained(seed=3).agent(), SelfPlayPPO(tiny_config(seed=3)).learn(1536).agent()
    )
    assert trained(policy_kwargs={"net_arch": [5, 6]}).agent().widths == [5, 6]
    assert (
        trained(ppo=OWN, policy_kwargs={"width": 3}).policy.actor_critic.module.frozen.in_features
        == 3
    )
    for mistake, error, message in [
        ({"policy_kwargs": {"activation_fn": torch.nn.ELU}}, ValueError, "ppo.network"),
        ({"device": "cuda:99"}, ValueError, "no cuda:99"),
        ({"gamma": 2}, ValueError, "ppo.gamma"),
        ({"gama": 1}, TypeError, "did you mean 'gamma'"),
    ]:
        with pytest.raises(error, match=message):
            SelfPlayPPO(tiny_config(), **mistake)
    with pytest.raises(ValueError, match="takes a config"):
        SelfPlayPPO("MlpPolicy", DiceVecEnv("bluffers", 1))
    logged = trained(verbose=1, tensorboard_log=str(tmp_path), stats_window_size=3)
    assert "ep_rew_mean" in capsys.readouterr().out
    assert len(logged.ep_info_buffer) == 3
    assert list(tmp_path.rglob("events.*"))
    assert same_weights(logged.agent(), usual.agent())
    assert usual.clip_range(0.5) == 0.2


def test_learn_and_its_logs(usual):
    model, log = SelfPlayPPO(tiny_config()), Rows()
    model.set_logger(Logger(None, [log]))
    model.learn(2048, log_interval=2).learn(512, reset_num_timesteps=False, progress_bar=True)
    model.dump_logs()
    assert [row["time/total_timesteps"] for row in log.rows] == [1024, 2048, 2560, 2560]
    assert "rollout/ep_rew_mean" in log.rows[1]
    assert len(usual.ep_info_buffer) == 0  # nobody was there to read them
    with pytest.raises(ValueError, match="use PPO on a DiceVecEnv"):
        model.learn(512, use_masking=False)


def test_the_loop_can_be_turned_by_hand(usual):
    model, callback = SelfPlayPPO(tiny_config()).learn(0), ConvertCallback(None)
    callback.init_callback(model)
    for _ in range(3):
        model._update_current_progress_remaining(model.num_timesteps, 1536)
        assert model.collect_rollouts(model.get_env(), callback, model.rollout_buffer, 8)
        model.train()
    assert same_weights(model.agent(), usual.agent())
    with pytest.raises(ValueError, match="own env"):
        model.collect_rollouts(DiceVecEnv("bluffers", 64), callback, model.rollout_buffer, 8)


def test_callbacks_see_the_games_that_are_played():
    class Accountant(BaseCallback):
        totals, episodes = np.zeros(64), 0

        def _on_step(self):
            seen, env = self.locals, self.training_env
            assert np.array_equal(seen["dones"], ["episode" in info for info in seen["infos"]])
            self.totals = self.totals + seen["rewards"]
            for row in np.flatnonzero(seen["dones"]):
                assert seen["infos"][row]["episode"]["r"] == self.totals[row] != 0
                self.totals[row], self.episodes = 0, self.episodes + 1
            (view,) = env.env_method("view", indices=0)
            assert len(view.dice) == round(5 * seen["new_obs"][0, :6].sum())
            return True

    accountant = Accountant()
    judge = MaskableEvalCallback(
        DiceVecEnv("bluffers", 2), n_eval_episodes=2, eval_freq=16, verbose=0
    )
    with pytest.warns(UserWarning, match="not of the same type"):
        model = SelfPlayPPO(tiny_config()).learn(
            10**6, [accountant, judge, StopTrainingOnMaxEpisodes(1)]
        )
    assert 64 <= accountant.episodes == model.learner.collector.games_finished < 80
    assert -1 <= judge.last_mean_reward <= 1


def test_the_environment_is_not_for_stepping_or_replacing(usual):
    assert usual.get_vec_normalize_env() is None
    with pytest.raises(RuntimeError, match="DiceVecEnv"):
        usual.get_env().reset()
    with pytest.raises(ValueError, match="start_from"):
        usual.set_env(DiceVecEnv("bluffers", 64))
    for name, value in {"n_envs": 2, "env": DiceVecEnv("bluffers", 64)}.items():
        setattr(model := SelfPlayPPO(tiny_config()), name, value)
        with pytest.raises(ValueError, match=r"ppo\.n_envs"):
            model.learn(512)


def test_set_random_seed_decides_the_games_to_come():
    def reseeded(seed):
        model = SelfPlayPPO(tiny_config())
        model.set_random_seed(seed)
        return model.learn(1024).agent()

    assert same_weights(reseeded(1), reseeded(1))
    assert not same_weights(reseeded(1), reseeded(2))


@every_network
def test_predict_save_and_the_parameters_are_all_one_network(ppo, tmp_path):
    model, file = trained(ppo=ppo, ent_coef=0.3), io.BytesIO()
    game, expected = model.game, chances(model.agent(), model.game)
    observations, masks = positions(game)
    best = model.agent().probabilities(observations, masks).argmax(axis=1)
    assert (
        np.mean(model.predict(observations, deterministic=True, action_masks=masks)[0] == best)
        > 0.999
    )
    assert chances(model.policy, game) != expected

    model.save(tmp_path / "a", exclude=["num_timesteps"])
    model.save(file)
    assert chances(MaskablePPO.load(tmp_path / "a").policy, game) == expected
    assert MaskablePPO.load(file).num_timesteps == 1536
    assert MaskablePPO.load(tmp_path / "a").num_timesteps == 0
    assert same_weights(load_agent(tmp_path / "a.zip"), model.agent())
    for source in (model.get_parameters(), tmp_path / "a", file):
        heir = SelfPlayPPO(tiny_config(ppo=ppo, seed=9))
        heir.set_parameters(source)
        assert same_weights(heir.agent(), model.agent())
    loaded = SelfPlayPPO.load(file, custom_objects={"gamma": 0.5})
    assert same_weights(loaded.agent(average=False), model.agent(average=False))
    assert loaded.learn(512, reset_num_timesteps=False).num_timesteps == 2048
    assert (loaded.ent_coef, loaded.gamma) == (0.3, 0.5)


def test_what_a_zip_cannot_hold_is_said(usual, tmp_path):
    export_zip(usual.agent(), tmp_path / "stock.zip")
    heir = SelfPlayPPO(tiny_config(seed=9), clip_range=lambda left: left)
    heir.set_parameters(tmp_path / "stock.zip")
    assert chances(heir.policy, heir.game) == chances(usual.agent(), heir.game)
    heir.save(tmp_path / "a.zip")
    with pytest.warns(UserWarning, match="cannot hold clip_range"):
        SelfPlayPPO.load(tmp_path / "a.zip")
    for mistake, message in [
        (lambda: SelfPlayPPO.load(tmp_path / "stock.zip"), "MaskablePPO.load"),
        (lambda: SelfPlayPPO.load(tmp_path / "a.zip", force_reset=False), "resume=True"),
        (lambda: SelfPlayPPO.load(tmp_path / "a.zip", "env", clip_range=0.1), "takes no env"),
        (lambda: heir.save(tmp_path / "b.zip", include=["env"]), "pickles no attributes"),
        (lambda: heir.set_parameters({"policy": heir.policy.state_dict()}), "do not match"),
    ]:
        with pytest.raises(ValueError, match=message):
            mistake()


@every_network
def test_the_policy_keeps_its_parents_contract_too(ppo, tmp_path):
    model = trained(ppo=ppo)
    policy = model.policy
    observations, masks = map(torch.tensor, positions(model.game, 16, 10))
    actions, values, log_probs = policy(observations, action_masks=masks)
    assert masks.gather(1, actions[:, None]).all()
    again = policy.evaluate_actions(observations, actions, masks)
    assert torch.equal(again[0], values) and torch.equal(
        values, policy.predict_values(observations)
    )
    assert torch.equal(again[1], log_probs) and again[1].requires_grad
    assert values.shape == (160, 1)
    policy.save(tmp_path / "policy")
    twin = type(policy).load(tmp_path / "policy").eval()
    assert np.array_equal(chances(twin, model.game), chances(policy, model.game))
