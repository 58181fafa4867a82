"""Distillation beside self-play."""

from unittest.mock import Mock

import numpy as np
import pytest

from dice_envs import make_bot, make_game
from dice_training import Config, SelfPlayPPO, play_match, train
from dice_training.config.changes import with_begun_defaults
from dice_training.migrations import current_config
from dice_training.selfplay import teachers
from helpers import BY_FACE, positions, same_weights, tiny_config

TABLES = {"env": {"num_players": 4, "num_dice": 2}, "ppo": BY_FACE | {"learning_rate": 0.02}}
VARIANTS = [{"env": {"num_players": players}} for players in (2, 4)]
TAUGHT = {"variants": VARIANTS, "teacher": "Bayesian", "uneven_starts": 0.5}


@pytest.mark.parametrize("players", [2, 4])
def test_the_policy_takes_after_its_teacher_in_each_variant(players):
    game = make_game("bluffers", num_players=players, num_dice=2)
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

    config = tiny_config(**TABLES, selfplay={"teacher": "bayesian"})
    assert same_weights(*(each(config).learn(512).agent() for each in (SelfPlayPPO, Twice)))


def test_train_loads_the_teacher_once_for_each_variant(tmp_path, monkeypatch):
    monkeypatch.setattr(teachers, "load_agent", load := Mock(wraps=teachers.load_agent))
    short = {"selfplay": TAUGHT, "total_steps": 512, "evaluation": {"against": []}}
    train(tiny_config(**TABLES | short), tmp_path, progress=False)
    assert load.call_count == len(VARIANTS)


def test_a_taught_run_resumes_exactly():
    config = tiny_config(**TABLES, selfplay=TAUGHT)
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
        ({"teacher_coef": 2}, "set selfplay.teacher"),
        ({"variants": [{"teacher_weight": 1}]}, "needs a teacher"),
        ({"variants": [{"teacher_weight": 0}], "teacher": "bluffer"}, "every teacher_weight is 0"),
    ],
)
def test_a_teacher_that_cannot_teach_is_refused_at_once(selfplay, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train(tiny_config(env={"num_players": 3}, selfplay=selfplay), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_variants_share_the_teachers_positions_by_weight():
    weights = {"weight": 3}, {"teacher_weight": 0}, {"weight": 2, "teacher_weight": 1}
    variants = [{"env": {"num_players": 2 + n}} | each for n, each in enumerate(weights)]
    config = tiny_config(**TABLES, selfplay=TAUGHT | {"variants": variants})
    engines = SelfPlayPPO(config).learner.collector.teacher.engines().values()
    sixteenth = config.ppo.batch_size // 16
    assert {e.game.num_players: len(e.states) for e in engines} == {2: 3 * sixteenth, 4: sixteenth}


def test_a_teacher_that_cannot_play_a_variant_is_refused_by_its_number(tmp_path):
    teacher = tmp_path / "games.jsonl"
    play_match(make_game("bluffers", num_dice=2), "bayesian", "bayesian", 2, save_to=teacher)
    config = tiny_config(**TABLES, selfplay=TAUGHT | {"teacher": str(teacher)})
    with pytest.raises(ValueError, match=r"selfplay\.variants\.1 .*teacher_weight: 0.*num_players"):
        train(config, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_run_from_before_teacher_weights_is_still_taught_in_its_first_variant_alone():
    config = tiny_config(**TABLES, selfplay=TAUGHT)
    stored = config.model_dump()
    for variant in stored["selfplay"]["variants"]:
        del variant["teacher_weight"]
    trained = Config(**current_config(stored)[0])
    assert [each.teacher_weight for each in trained.selfplay.variants] == [None, 0]
    assert with_begun_defaults(config, trained) == trained
    assert list(SelfPlayPPO(trained).learner.collector.teacher.engines()) == ["teacher_games"]
