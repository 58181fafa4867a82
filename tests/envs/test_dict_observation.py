"""The Gymnasium environments with the mask in the observation."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from helpers import both_games, gym_id


@both_games
@pytest.mark.filterwarnings("error")
def test_it_passes_gymnasiums_checker(name):
    check_env(gymnasium.make(gym_id(name), dict_observation=True).unwrapped, skip_render_check=True)


@pytest.mark.parametrize("vectorization", ["vector_entry_point", "sync"])
def test_it_holds_the_plain_observation_and_the_mask(vectorization):
    mode = {"autoreset_mode": gymnasium.vector.AutoresetMode.SAME_STEP}
    settings = {"vector_kwargs": mode} if vectorization == "sync" else mode
    plain, masked = (
        gymnasium.make_vec(gym_id("bluffers"), 3, vectorization, dict_observation=each, **settings)
        for each in (False, True)
    )
    (vectors, info), seen, endings = plain.reset(seed=0), masked.reset(seed=0)[0], 0
    while endings < 5:
        np.testing.assert_equal(seen, {"observation": vectors, "action_mask": info["action_mask"]})
        assert masked.observation_space.contains(seen)
        actions = seen["action_mask"].argmax(axis=1)
        (vectors, *_, info), (seen, *_, more) = plain.step(actions), masked.step(actions)
        for row in np.flatnonzero(info.get("_final_obs", ())):
            last, endings = more["final_obs"][row], endings + 1
            assert masked.single_observation_space.contains(last)
            np.testing.assert_equal(last["observation"], info["final_obs"][row])
            np.testing.assert_equal(last["action_mask"], info["final_info"]["action_mask"][row])


def test_it_is_a_flag_that_is_fixed_at_the_start():
    with pytest.raises(ValueError, match="True or False"):
        gymnasium.make(gym_id("bluffers"), dict_observation="no")
    with pytest.raises(ValueError, match="cannot be set"):
        gymnasium.make_vec(gym_id("bluffers"), 2).set_attr("dict_observation", True)
