"""Copies of a new environment roll their own dice. Copies of a seeded or begun one roll alike."""

import copy
import pickle

import cloudpickle
import gymnasium
import numpy as np
import pytest
import supersuit
from pettingzoo.utils.conversions import turn_based_aec_to_parallel

from dice_envs import GAMES, Batch, DiceAECEnv
from dice_envs.sb3 import DiceVecEnv
from helpers import both_games, gym_id

COPIES = 8
MAKERS = {
    "aec": lambda name: GAMES[name].env(),
    "gymnasium": lambda name: gymnasium.make(gym_id(name), opponents="random"),
    "vector": lambda name: gymnasium.make_vec(gym_id(name), 2, opponents="random"),
    "sb3": lambda name: DiceVecEnv(name, 2, opponents="random"),
    "batch": lambda name: GAMES[name].batch(2),
}
every_interface = pytest.mark.parametrize("interface", MAKERS)
every_way = pytest.mark.parametrize(
    "clone",
    [
        copy.deepcopy,
        lambda env: pickle.loads(pickle.dumps(env)),
        lambda env: cloudpickle.loads(cloudpickle.dumps(env)),
    ],
    ids=["deepcopy", "pickle", "cloudpickle"],
)


def openings(env):
    """The first observations of ten games, which two streams are all but sure to differ in."""
    seen = []
    for _ in range(10):
        first = env.reset()
        if isinstance(env, DiceAECEnv | Batch):
            first = env.state()
        seen.append((first[0] if isinstance(first, tuple) else first).tobytes())
    return tuple(seen)


@both_games
@every_interface
@every_way
def test_copies_of_an_environment_that_was_never_reset_differ(name, interface, clone):
    env = MAKERS[interface](name)
    assert len({openings(each) for each in [clone(env), clone(env), env]}) == 3


@both_games
@every_interface
@every_way
def test_copies_of_a_game_in_progress_go_on_alike_without_a_seed(name, interface, clone):
    env = MAKERS[interface](name)
    env.reset()
    assert openings(clone(env)) == openings(env)


@every_way
@pytest.mark.parametrize("make", [Batch, DiceVecEnv])
def test_copies_of_a_new_environment_with_a_seed_are_alike(make, clone):
    env = make(GAMES["bluffers"](), 2, seed=0)
    assert openings(clone(env)) == openings(env)


@every_way
def test_a_batch_is_in_progress_once_it_has_been_looked_at(clone):
    games = GAMES["bluffers"].batch(64)
    assert not np.array_equal(clone(games).observations, clone(games).observations)
    actions, twin = games.action_masks.argmax(axis=1), clone(games)
    for each in (games, twin):
        each.step(actions)
    assert np.array_equal(twin.state(), games.state())


def test_the_copies_seat_their_learners_apart():
    env = gymnasium.make(gym_id("bluffers"), num_players=8, opponents="random").unwrapped
    seats = [
        [twin.reset() and twin.seat for _ in range(12)] for twin in map(copy.deepcopy, [env] * 2)
    ]
    assert seats[0] != seats[1]


@pytest.mark.parametrize("interface", ["aec", "gymnasium"])
def test_supersuits_copies_roll_their_own_dice(interface):
    env = MAKERS[interface]("bluffers")
    if interface == "aec":
        seats = supersuit.pettingzoo_env_to_vec_env_v1(turn_based_aec_to_parallel(env))
        envs = supersuit.concat_vec_envs_v1(seats, COPIES, base_class="gymnasium")
    else:
        envs = supersuit.gym_vec_env_v0(env, COPIES)
    firsts = [envs.reset()[0] for _ in range(10)]
    vectors = [each["observation"] if interface == "aec" else each for each in firsts]
    by_copy = np.hstack([each.reshape(COPIES, -1) for each in vectors])
    assert len(np.unique(by_copy, axis=0)) == COPIES
