"""A replay file as the teacher."""

import numpy as np
import pytest

from dice_envs import bluffers, make_bot
from dice_training import SelfPlayPPO, play_match, read_replays, replay_arrays, train
from helpers import BY_FACE, positions, same_weights, tiny_config

ENV = {"num_dice": 2}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("games") / "games.log"  # it is known by its content
    env = bluffers.env(**ENV, opener="winner")
    play_match(env, "bayesian", "random", 100, save_to=path)
    return path


def taught(teacher, ppo=None, **selfplay):
    return tiny_config(env=ENV, ppo=ppo, selfplay={"teacher": str(teacher), **selfplay})


def teacher_of(config):
    return SelfPlayPPO(config).learner.collector.teacher


def test_the_batches_hold_the_named_players_moves_and_no_others(file):
    replays = read_replays(file)
    arrays = replay_arrays(replays)
    movers = np.array([replay.players for replay in replays])[arrays["games"], arrays["seats"]]
    rows = zip(arrays["observations"], arrays["actions"], movers, strict=True)
    made = {(seen.tobytes(), action) for seen, action, mover in rows if mover == "bayesian"}

    def drawn(teacher):
        inputs, _, targets = teacher.next_batch()
        assert (targets.sum(axis=1) == 1).all()
        return set(zip((each.tobytes() for each in inputs), targets.argmax(axis=1), strict=True))

    assert drawn(teacher_of(taught(f"{file}#bayesian"))) <= made
    with pytest.warns(UserWarning, match=r"copies all the players.*#NAME"):
        assert not drawn(teacher_of(taught(file))) <= made


@pytest.mark.slow
@pytest.mark.parametrize("ppo", [{}, BY_FACE], ids=["plain", "by_face"])
def test_the_policy_is_cloned_first_and_then_left_to_ppo(ppo, file):
    bot = make_bot("bayesian", bluffers.env(**ENV))
    seen = positions(bot.game, 32, 10, bot)

    def model(ent_coef=0.05, **selfplay):
        settings = ppo | {"learning_rate": 0.01, "ent_coef": ent_coef}
        return SelfPlayPPO(taught(f"{file}#bayesian", settings, averaging_rate=1, **selfplay))

    def distance(agent):
        return np.abs(agent.probabilities(*seen) - bot.probabilities(*seen)).sum(axis=1).mean()

    untaught = distance(model().agent())
    assert distance(model(cloning_steps=10_000).learn(10_000).agent()) < 0.7 * untaught
    # PPO's own settings count only after the cloning.
    for steps, is_same in ((1024, True), (1536, False)):
        pair = (model(each, cloning_steps=1024) for each in (0.0, 1.0))
        assert same_weights(*(each.learn(steps).agent() for each in pair)) == is_same
    # And the teacher counts only during it.
    pair = [model(cloning_steps=512, teacher_coef=each) for each in (1.0, 5.0)]
    pair[1].load_training_state(pair[0].learn(512).training_state())
    assert same_weights(*(each.learn(512, reset_num_timesteps=False).agent() for each in pair))


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(file, tmp_path):
    config = taught(f"{file}#bayesian", cloning_steps=1024).model_copy(update={"total_steps": 2048})
    whole = train(config, tmp_path / "whole", progress=False)
    hurried = config.model_copy(update={"time_limit": 1e-9})
    assert train(hurried, tmp_path / "parts", progress=False).steps == 512
    assert same_weights(train(config, tmp_path / "parts", True, False).agent, whole.agent)


def test_moves_that_the_network_lacks_are_left_out_with_a_warning(tmp_path):
    play_match(bluffers.env(), "random", "random", 10, save_to=tmp_path / "g.jsonl")
    config = tiny_config(ppo=BY_FACE, selfplay={"teacher": str(tmp_path / "g.jsonl")})
    with pytest.warns(UserWarning, match=r"cannot make \d+% of the moves"):
        _, masks, targets = teacher_of(config).next_batch()
    assert ((masks * targets).sum(axis=1) == 1).all()


def test_a_student_gets_its_own_sections_of_the_observation(file):
    config = tiny_config(env=ENV | {"memory": True}, selfplay={"teacher": f"{file}#bayesian"})
    assert teacher_of(config).next_batch().inputs[:, config.make_game().layout["memory"]].any()


def test_a_file_that_cannot_teach_is_refused_at_once(file, tmp_path):
    for config, message in [
        (taught(tmp_path / "none.jsonl"), "selfplay.teacher: there is no replay file"),
        (taught(f"{file}#expert"), "no player 'expert'; its players are bayesian and random"),
        (tiny_config(selfplay={"teacher": str(file)}), "games of num_dice=2, not 5"),
    ]:
        with pytest.raises(ValueError, match=message):
            train(config, tmp_path / "run")
    assert not (tmp_path / "run").exists()
    with pytest.raises(ValueError, match=r"set selfplay\.teacher"):
        tiny_config(selfplay={"cloning_steps": 5})
