import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import RecordVideo
from pettingzoo.test import render_test

from dice_envs import GAMES
from dice_envs.rendering import renderer
from helpers import both_games, gym_id, make_env, random_action


@both_games
def test_pettingzoos_render_test_passes(name, monkeypatch):
    monkeypatch.setattr(renderer, "FRAMES_PER_SECOND", 1000)
    render_test(GAMES[name].env)


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
@pytest.mark.parametrize(("seat", "shown"), [(0, False), ("own", False), (1, True), ("all", True)])
def test_a_seats_frame_hides_the_others_dice(mode, seat, shown):
    positions = [{"first_player": 0, "dice": [[1, 2], other]} for other in ([3, 3], [4, 6])]
    envs = [make_env("bluffers", 0, each, render_mode=mode, render_seat=seat) for each in positions]
    assert np.array_equal(envs[0].render(), envs[1].render()) != shown


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("bluffers", {"num_players": 16, "num_dice": 10, "num_sides": 12, "single_round": True}),
        ("bluffers", {"num_players": 3, "num_dice": 1}),
        ("dwarven", {"num_players": 8, "max_turns": 4}),
    ],
)
def test_frames_keep_their_size_through_a_game(name, options):
    env = make_env(name, render_mode="rgb_array", **options)
    generator = np.random.default_rng(0)
    for _ in env.agent_iter():
        assert env.render().shape == (528, 800, 3)
        env.step(random_action(env, generator))


@both_games
def test_record_video_works(name, tmp_path):
    env = RecordVideo(
        gymnasium.make(gym_id(name), render_mode="rgb_array"), str(tmp_path / "video")
    )
    info = env.reset(seed=0)[1]
    for _ in range(3):
        info = env.step(info["action_mask"].argmax())[-1]
    env.close()
    assert [path.stat().st_size > 1000 for path in tmp_path.glob("video/*.mp4")] == [True]
