"""Distillation beside self-play."""

import numpy as np
import pytest

from dice_envs import make_bot, make_game
from dice_training import SelfPlayPPO, train
from helpers import BY_FACE, positions, same_weights, tiny_config

TABLES = {"env": {"num_players": 4, "num_dice": 2}, "ppo": BY_FACE | {"learning_rate": 0.02}}
TAUGHT = {"table_sizes": [2, 4], "teacher": "Bayesian", "uneven_starts": 0.5}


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


def test_a_taught_run_resumes_exactly():
    whole, rest = (SelfPlayPPO(tiny_config(**TABLES, selfplay=TAUGHT)) for _ in range(2))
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
        ({"teacher_coef": 2}, "set selfplay.teacher"),
    ],
)
def test_a_teacher_that_cannot_teach_is_refused_at_once(selfplay, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train(tiny_config(env={"num_players": 3}, selfplay=selfplay), tmp_path / "run")
    assert not (tmp_path / "run").exists()
