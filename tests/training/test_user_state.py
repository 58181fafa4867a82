"""What a user does to a model by hand, and keeps on it, is not lost."""

import random
import threading
from collections import Counter, deque

import numpy as np
import pytest
import torch
from stable_baselines3.common.running_mean_std import RunningMeanStd

from dice_training import SelfPlayPPO, load_agent, train
from helpers import positions, same_weights, tiny_config


class Stateful(SelfPlayPPO):
    """Each attribute changes the loss, so a resumed run differs if any is reset."""

    def __init__(self, config, **keywords):
        self.early = 0
        super().__init__(config, **keywords)
        self.head = torch.nn.Linear(1, 1)
        torch.nn.init.ones_(self.head.weight), torch.nn.init.ones_(self.head.bias)
        self.log_scale = torch.zeros((), requires_grad=True)
        self.own_optimizer = torch.optim.Adam([*self.head.parameters(), self.log_scale], 0.1)
        self.statistics, self.recent, self.counts = RunningMeanStd(), deque(maxlen=3), Counter()
        self.generators = [np.random.default_rng(0), random.Random(0)]
        self.constant, self.lock = lambda value: 0.5 * value, threading.Lock()
        self.adviser = load_agent("pretrained", self.game)

    def loss(self, batch):
        self.early += 1
        self.adviser.probabilities(batch.observations[:1], batch.action_masks[:1])
        self.late = getattr(self, "late", torch.zeros(2)) + batch.returns.mean()
        self.statistics.update(batch.returns.numpy())
        self.recent.append(np.float32(self.statistics.mean))
        self.counts[self.early % 3, "key"] += 1
        self.own_optimizer.zero_grad()
        (self.head(batch.returns[:, None]) + self.log_scale).square().mean().backward()
        self.own_optimizer.step()
        parts = [self.early, self.late[0], sum(self.recent), self.counts[0, "key"]]
        parts += [self.head.bias[0], self.log_scale, *(each.random() for each in self.generators)]
        weight = self.constant(sum(float(torch.as_tensor(part).detach()) for part in parts))
        return super().loss(batch) + 0.01 * weight * batch.log_policy[:, -1].exp().mean()


class Opaque(SelfPlayPPO):
    def loss(self, batch):
        self.notes = getattr(self, "notes", bytearray()) + b"x"
        return super().loss(batch)


def stopped_once(algorithm, folder):
    config = tiny_config(total_steps=1536, evaluation={"against": []})
    train(config.model_copy(update={"time_limit": 1e-9}), folder, False, False, algorithm=algorithm)
    return config


@pytest.mark.filterwarnings("error:this run will not resume")
def test_the_state_of_a_loss_resumes_exactly(tmp_path):
    config = stopped_once(Stateful, tmp_path)
    resumed = train(config, tmp_path, True, False, algorithm=Stateful)
    assert same_weights(resumed.agent, Stateful(config).learn(1536).agent())


def test_a_zip_holds_the_state_of_a_loss_too(tmp_path):
    model = Stateful(tiny_config()).learn(512)
    model.save(tmp_path / "a.zip", exclude=["late"])
    loaded = Stateful.load(tmp_path / "a.zip")
    assert (loaded.early, loaded.recent, loaded.counts) == (model.early, model.recent, model.counts)
    assert not hasattr(loaded, "late")


def test_a_run_whose_state_cannot_be_saved_says_so_and_does_not_resume(tmp_path, monkeypatch):
    with pytest.warns(UserWarning, match="will not resume: training changed model.notes"):
        config = stopped_once(Opaque, tmp_path)
    with pytest.raises(ValueError, match=r"model\.notes.*_excluded_save_params"):
        train(config, tmp_path, True, False, algorithm=Opaque)
    monkeypatch.setattr(Opaque, "_excluded_save_params", lambda self: ["notes"])
    assert train(config, tmp_path, True, False, algorithm=Opaque).finished


def test_a_module_on_the_policy_is_refused_since_no_checkpoint_would_hold_it():
    model = SelfPlayPPO(tiny_config())
    model.policy.extra = torch.nn.Linear(2, 2)
    with pytest.raises(ValueError, match=r"not on model\.policy"):
        model.learn(512)


@pytest.mark.parametrize("steps", [0, 1024])
def test_what_is_trained_by_hand_is_what_plays_and_is_saved(steps, tmp_path):
    model = SelfPlayPPO(tiny_config()).learn(steps)
    observations, masks = positions(model.game, 16, 3)
    lowest = masks.argmax(axis=1)
    optimizer = torch.optim.Adam(model.policy.parameters(), 0.05)
    for _ in range(30):
        tensors = torch.tensor(observations), torch.tensor(lowest)
        optimizer.zero_grad()
        (-model.policy.evaluate_actions(*tensors, masks)[1].mean()).backward()
        optimizer.step()
    model.save(tmp_path / "a.zip")
    saved = load_agent(tmp_path / "a.zip")
    assert same_weights(saved, model.agent(average=False))
    assert np.mean(saved.probabilities(observations, masks).argmax(axis=1) == lowest) > 0.9
    model.learn(1024, reset_num_timesteps=False)
    assert not same_weights(model.agent(), model.agent(average=False))


def test_a_callback_that_changes_the_weights_does_not_restart_their_average():
    def shrink(seen, _):
        next(seen["self"].policy.parameters()).data.mul_(0.999)
        return True

    model = SelfPlayPPO(tiny_config(selfplay={"magnet_rate": 0}))
    before = [weight.clone() for weight in model.learner.magnet.parameters()]
    model.learn(1024, shrink)
    assert all(map(torch.equal, before, model.learner.magnet.parameters()))


def test_an_optimiser_that_is_given_to_the_policy_is_the_one_that_steps():
    model = SelfPlayPPO(tiny_config())
    model.policy.optimizer = torch.optim.RMSprop(model.policy.parameters())
    assert model.learn(512).policy.optimizer.state
