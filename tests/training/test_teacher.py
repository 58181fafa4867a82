"""Distillation beside self-play."""

from unittest.mock import Mock

import numpy as np
import pytest
import torch

from dice_envs import make_bot, make_game
from dice_training import SelfPlayPPO, train
from dice_training.networks.actor_critic import distillation_loss
from dice_training.selfplay import teachers
from helpers import BY_FACE, positions, same_weights, tiny_config

TABLES = {"env": {"num_players": 4, "num_dice": 2}, "ppo": BY_FACE | {"learning_rate": 0.02}}
TAUGHT = {"table_sizes": [2, 4], "teacher": "Bayesian", "uneven_starts": 0.5}

OFF_PATH = {
    "env": {"num_players": 6},
    "ppo": BY_FACE | {"learning_rate": 0.02},
    "selfplay": {"table_sizes": [2, 6], "off_path_teacher": "pretrained-v0", "averaging_rate": 1},
}


def test_the_policy_takes_after_its_teacher_at_the_smallest_table():
    game = make_game("bluffers", num_dice=2)
    teacher = make_bot("bayesian", game)
    seen = positions(game, 32, 10, teacher)

    def difference(coefficient):
        selfplay = TAUGHT | {"teacher_coef": coefficient, "averaging_rate": 1}
        agent = SelfPlayPPO(tiny_config(**TABLES, selfplay=selfplay)).learn(16_000).agent()
        gaps = agent.moved_to(game).probabilities(*seen) - teacher.probabilities(*seen)
        return np.abs(gaps).sum(axis=1).mean()

    assert difference(5) < 0.6 * difference(1e-9)


def test_a_loss_that_is_asked_for_twice_draws_one_lesson():
    class Twice(SelfPlayPPO):
        def loss(self, batch):
            super().loss(batch)
            return super().loss(batch)

    config = tiny_config(**TABLES, selfplay=TAUGHT)
    assert same_weights(*(each(config).learn(512).agent() for each in (SelfPlayPPO, Twice)))


def test_off_the_path_every_lesson_opens_with_two_bids_that_the_network_lacks():
    (teacher,) = SelfPlayPPO(tiny_config(**OFF_PATH)).learner.collector.teachers
    for _ in range(30):
        teacher.next_batch()
        for state in teacher.distillation.engine.states:
            made = np.unpackbits(state["bids_made"].view(np.uint8), bitorder="little")
            quantity, face = np.divmod(np.flatnonzero(made)[:2], 6) + np.ones((2, 1))
            expected = state["dice_in_play"] * np.where(face == 1, 1, 2) / 6
            assert len(quantity) == 2
            assert (quantity < np.floor(0.75 * expected) - 1).all()


def test_the_policy_takes_after_its_teacher_off_the_path():
    def divergence(coefficient):
        selfplay = OFF_PATH["selfplay"] | {"teacher_coef": coefficient}
        ppo = OFF_PATH["ppo"] | {"net_arch": [16], "batch_size": 256, "n_steps": 4, "n_epochs": 8}
        config = tiny_config(ppo=ppo, env=OFF_PATH["env"], selfplay=selfplay)
        learner = SelfPlayPPO(config).learn(4096).learner
        batches = [learner.collector.teachers[0].next_batch() for _ in range(40)]
        inputs, masks, targets = (
            torch.tensor(np.concatenate(part)) for part in zip(*batches, strict=True)
        )
        return distillation_loss(learner.network.logits(inputs), masks, targets).item()

    assert divergence(20) < 0.5 * divergence(1e-9)


def test_train_loads_each_teacher_once(tmp_path, monkeypatch):
    loaded = []
    for name in ("load_agent", "load_network"):
        loaded.append(Mock(wraps=getattr(teachers, name)))
        monkeypatch.setattr(teachers, name, loaded[-1])
    selfplay = OFF_PATH["selfplay"] | {"teacher": "bayesian"}
    short = {"selfplay": selfplay, "total_steps": 512, "evaluation": {"against": []}}
    train(tiny_config(**OFF_PATH | short), tmp_path, progress=False)
    assert [load.call_count for load in loaded] == [1, 1]


def test_a_taught_run_resumes_exactly():
    selfplay = OFF_PATH["selfplay"] | {"teacher": "bayesian"}
    config = tiny_config(**OFF_PATH | {"selfplay": selfplay})
    whole, rest = SelfPlayPPO(config), SelfPlayPPO(config)
    rest.load_training_state(whole.learn(512).training_state())
    agents = [model.learn(512, reset_num_timesteps=False).agent() for model in (whole, rest)]
    assert same_weights(*agents)


@pytest.mark.parametrize(
    ("selfplay", "message"),
    [
        ({"teacher": "nobody"}, "selfplay.teacher: there is no agent"),
        ({"teacher": "adaptive"}, "is a Player"),
        ({"teacher": "os:getcwd"}, "there is no agent"),
        ({"teacher": "bayesian", "table_sizes": [2, 3]}, "only ppo.network: by_face"),
        ({"off_path_teacher": "pretrained"}, "by_face only"),
        ({"teacher_coef": 2}, "set selfplay.teacher"),
    ],
)
def test_a_teacher_that_cannot_teach_is_refused_at_once(selfplay, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train(tiny_config(env={"num_players": 3}, selfplay=selfplay), tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("players", "name", "message"),
    [
        (2, "careful", "nothing to teach"),
        (6, "bayesian", "not a network"),
        (6, "nobody", "no agent"),
    ],
)
def test_so_is_one_off_the_path(players, name, message, tmp_path):
    config = tiny_config(
        env={"num_players": players}, ppo=BY_FACE, selfplay={"off_path_teacher": name}
    )
    with pytest.raises(ValueError, match=f"selfplay.off_path_teacher: .*{message}"):
        train(config, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_network_to_start_from_decides_whether_lessons_off_the_path_fit(dice):
    dry_run = ["train", "bluffers_quick", "--dry-run", "--set", "selfplay.off_path_teacher=careful"]
    assert "network: by_face" in dice(*dry_run, "init_from=pretrained-v1", "env.num_players=6").out
    assert "by_face only" in dice(*dry_run, "init_from=pretrained-v0", status=2).err
