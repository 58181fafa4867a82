import random

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback, CheckpointCallback

from dice_training import SelfPlayPPO, play_match
from dice_training.networks.soap import Soap
from dice_training.selfplay.learner import Learner
from helpers import (
    BY_FACE,
    EVERYTHING,
    both_games,
    gym_id,
    positions,
    same_weights,
    tiny_config,
    uniform_actor,
)


@pytest.mark.parametrize(
    ("name", "players", "steps", "changes"),
    [
        ("bluffers", 2, 20, {}),
        ("bluffers", 2, 20, BY_FACE),
        ("dwarven", 3, 220, {"n_envs": 512, "batch_size": 2048}),
    ],
)
def test_self_play_learns_to_beat_random(name, players, steps, changes):
    ppo = {"n_envs": 256, "batch_size": 512, "learning_rate": 1e-2, "net_arch": [64]} | changes
    model = SelfPlayPPO(tiny_config(name, ppo, env={"num_players": players}))
    assert play_match(model.game, model.agent(), "random", 300).win_rate < 1.3 / players
    model.learn(steps * 2048)
    assert play_match(model.game, model.agent(), "random", 300).win_rate > 0.75


@pytest.mark.parametrize(
    ("name", "env"),
    [
        ("bluffers", {"num_players": 16, "num_dice": 1, "num_sides": 2}),
        ("bluffers", {"num_players": 3, "num_dice": [1, 2, 3], "eliminated": "terminate"}),
        ("dwarven", {"num_players": 8, "max_turns": 9}),
    ],
)
def test_the_seed_alone_decides_the_weights(name, env):
    def trained(seed):
        config = tiny_config(name, env=env, seed=seed, selfplay=EVERYTHING)
        return SelfPlayPPO(config).learn(4096).agent()

    before = random.getstate(), torch.get_rng_state().tolist()
    assert same_weights(trained(1), trained(1))
    assert not same_weights(trained(1), trained(2))
    assert before == (random.getstate(), torch.get_rng_state().tolist())


@both_games
def test_it_keeps_stable_baselines_conventions(name, tmp_path):
    events = []

    class Listener(BaseCallback):
        def _on_step(self):
            events.append(self.num_timesteps)
            return True

        def _on_rollout_end(self):
            events.append("rollout")

    model = SelfPlayPPO(tiny_config(name), tensorboard_log=str(tmp_path / "logs"))
    model.learn(1024, [Listener(), CheckpointCallback(16, str(tmp_path))])
    assert isinstance(model, MaskablePPO)
    assert events == [*range(64, 513, 64), "rollout", *range(576, 1025, 64), "rollout"]
    assert list(tmp_path.glob("logs/SelfPlayPPO_1/events.*"))
    observations, masks = positions(model.game)
    actions, _ = model.predict(observations, action_masks=masks)
    assert masks[np.arange(len(masks)), actions].all()
    assert MaskablePPO.load(tmp_path / "rl_model_1024_steps.zip").action_space == model.action_space


@pytest.mark.parametrize("ppo", [{}, BY_FACE])
def test_the_agent_is_the_policy_and_a_run_can_start_from_it(ppo):
    model = SelfPlayPPO(tiny_config(ppo=ppo, selfplay={"averaging_rate": 1})).learn(2048)
    observations, masks = positions(model.game)
    with torch.no_grad():
        expected = model.policy.get_distribution(
            torch.tensor(observations), masks
        ).distribution.probs
    heir = SelfPlayPPO(tiny_config(ppo=ppo, seed=5))
    heir.start_from(model.agent())
    for agent in (model.agent(), heir.agent()):
        assert agent.probabilities(observations, masks) == pytest.approx(expected.numpy(), abs=1e-5)
    assert heir.agent().critic_layers[0][0] == pytest.approx(
        model.agent().critic_layers[0][0], abs=1e-6
    )


def test_the_schedules_fall_to_their_final_fractions():
    ppo = {
        "learning_rate": 0.01,
        "final_lr_fraction": 0.5,
        "ent_coef": 0.2,
        "final_ent_fraction": 0,
    }
    model = SelfPlayPPO(tiny_config(ppo=ppo)).learn(2048)  # the last update has a quarter to go
    assert model.policy.optimizer.param_groups[0]["lr"] == pytest.approx(0.00625)
    assert model.ent_coef == pytest.approx(0.05)


def test_the_loss_is_ppos():
    class Checked(SelfPlayPPO):
        def loss(self, batch):
            policy = torch.distributions.Categorical(logits=batch.log_policy)
            ratio = (policy.log_prob(batch.actions) - batch.old_log_probs).exp()
            gains = torch.min(ratio * batch.advantages, ratio.clamp(0.98, 1.02) * batch.advantages)
            expected = -gains.mean() + 0.5 * (batch.values - batch.returns).square().mean()
            expected -= 0.1 * policy.entropy().mean()
            self.clipped = (ratio - 1).abs().max().item() > 0.02
            torch.testing.assert_close(loss := super().loss(batch), expected)
            return loss

    config = tiny_config(ppo={"learning_rate": 0.02}, selfplay={"magnet_coef": 0})
    assert Checked(config, clip_range=0.02, ent_coef=0.1).learn(512).clipped


def test_the_critic_learns_from_every_waiting_row_and_the_actor_from_none():
    learner = Learner(tiny_config("dwarven", selfplay={"waiting_values": True}))
    buffer, seen = learner.collector.buffer, {"moves": [], "waits": []}
    learner.collect(30, 0)

    def loss(batch):
        seen["moves"] += batch._rows.tolist()
        seen["waits"] += batch.waiting._rows.tolist()
        return learner.loss(batch, learner.config.ppo)

    learner.update(learner.config.ppo, loss)
    assert (buffer.actions[seen["moves"]] >= 0).all()
    assert set(seen["waits"]) == {row for row in buffer.complete_rows() if buffer.actions[row] < 0}


def test_soap_fits_correlated_inputs_far_better_than_adam():
    def loss_after_training(optimizer_type):
        generator = torch.Generator().manual_seed(0)
        inputs = torch.randn(256, 16, generator=generator).cumsum(dim=1) + 5
        targets = inputs @ torch.randn(16, 4, generator=generator)
        weight = torch.zeros(16, 4, requires_grad=True)
        optimizer = optimizer_type([weight], lr=0.05)
        for step in range(300):
            optimizer.param_groups[0]["lr"] = 0.05 * (1 - step / 300)
            optimizer.zero_grad()
            loss = (inputs @ weight - targets).square().mean()
            loss.backward()
            optimizer.step()
        return loss.item()

    assert loss_after_training(Soap) < 0.01 * loss_after_training(torch.optim.Adam)


def rewards_paid(config, progress):
    collector = SelfPlayPPO(config).learner.collector
    for _ in range(config.ppo.n_steps):
        collector.step(uniform_actor(collector), progress)
    return collector.buffer.rewards


def test_shaping_has_faded_by_the_end_of_its_part():
    config = tiny_config(
        "dwarven",
        {"n_steps": 40},
        selfplay={"shaping_part": 0.4, "uneven_starts": 0, "max_idle_turns": None},
    )
    full, half, none = (rewards_paid(config, progress) for progress in (0, 0.2, 0.4))
    assert full.any()
    assert half == pytest.approx(full / 2)
    assert none == pytest.approx(0, abs=1e-9)


def test_every_call_of_learn_adds_to_the_pool():
    model = SelfPlayPPO(tiny_config(selfplay={"pool_share": 0.5, "snapshot_every": 1024}))
    for _ in range(5):
        model.learn(512)
    assert len(model.learner.collector.opponents.pool) == 3


def test_the_teacher_rests_once_the_cloning_is_over():
    model = SelfPlayPPO(tiny_config(selfplay={"teacher": "bluffer", "cloning_steps": 512}))
    games = model.learner.collector.teacher.engines()["teacher_games"].states
    states = [games.tobytes()]
    for _ in range(2):
        model.learn(512, reset_num_timesteps=False)
        states.append(games.tobytes())
    assert states[0] != states[1] == states[2]


@pytest.mark.parametrize("batch_size", [150, 215, 350])
def test_an_epoch_leaves_out_hardly_any_of_a_rollout(batch_size):
    class Counting(SelfPlayPPO):
        def loss(self, batch):
            used.update(batch._rows.tolist())
            return super().loss(batch)

    model, used = Counting(tiny_config(ppo={"batch_size": batch_size})), set()
    model.learn(512)
    used.clear()
    model.learn(512)
    assert len(used) >= 0.95 * len(model.rollout_buffer.complete_rows())


def test_vars_has_the_settings_that_loggers_look_for():
    model = SelfPlayPPO(tiny_config(), gamma=0.9)
    model.ent_coef = 0.3
    found = vars(model.learn(1024))
    assert found.keys() >= vars(MaskablePPO("MlpPolicy", gym_id("bluffers"))).keys()
    assert [found[key] for key in ("gamma", "ent_coef", "n_steps", "num_timesteps")] == [
        0.9,
        0.3,
        8,
        1024,
    ]
