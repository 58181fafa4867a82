import runpy

import gymnasium
import numba
import numpy as np
import pytest

from dice_envs import GAMES, Batch, ContractError, IllegalActionError, jit, make_bot
from helpers import both_games, finish, gym_id, make_env


@both_games
@pytest.mark.parametrize("action", ["illegal", -1, 10**30, 999, 1.5, 1.0, None, True, "call", [0]])
def test_a_bad_action_is_refused_and_changes_nothing(name, action):
    env = make_env(name)
    if action == "illegal":
        action = int(env.action_masks().argmin())
    with pytest.raises(IllegalActionError, match=r"player_\d: .*Legal moves: .*\(ids \d"):
        env.step(action)
    assert finish(env) == finish(make_env(name))


@both_games
def test_an_illegal_action_can_forfeit(name):
    env = make_env(name, num_players=3, illegal_action="forfeit")
    loser = env.agent_selection
    with pytest.raises(IllegalActionError):
        env.step(-1)
    env.step(int(env.action_masks().argmin()))
    assert all(env.terminations.values())
    assert env.rewards == {agent: -0.5 if agent == loser else 0.25 for agent in env.agents}


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("bluffers", {"num_player": 3}, "did you mean 'num_players'"),
        ("bluffers", {"num_players": 17}, "from 2 to 16"),
        ("bluffers", {"num_players": 2.5}, "whole number"),
        ("bluffers", {"num_dice": [1, 2, 3]}, "each of the 2 seats"),
        ("bluffers", {"num_dice": 0}, "from 1 to 10"),
        ("bluffers", {"num_sides": 13}, "from 2 to 12"),
        ("bluffers", {"aces": "wilds"}, "'wild', 'wild_high'"),
        ("bluffers", {"single_round": "yes"}, "True or False"),
        ("bluffers", {"uneven_starts": 2}, "from 0 to 1"),
        ("bluffers", {"render_mode": "text"}, "'ansi'"),
        ("bluffers", {"render_seat": 2}, "from 0 to 1"),
        ("dwarven", {"num_dice": 3}, "its options are num_players"),
        ("dwarven", {"max_turns": 0}, "from 1 to 100000"),
        ("dwarven", {"bag": {"blak": 3}}, "did you mean 'black'"),
        ("dwarven", {"bag": {}}, "at least one gem"),
        ("dwarven", {"bag": {"red": 0}}, "at least one gem"),
        ("dwarven", {"bag": {"red": 101}}, "from 0 to 100"),
        ("dwarven", {"bag": {"red": 2, "blue": -1}}, "from 0 to 100"),
        ("dwarven", {"bag": [20, 4, 2, 1, 1]}, "dict from colour to count"),
        ("dwarven", {"illegal_action": "ignore"}, "'raise', 'forfeit'"),
    ],
)
def test_a_bad_option_is_refused(name, options, message):
    with pytest.raises(ValueError, match=message):
        GAMES[name].env(**options)


@pytest.mark.parametrize(
    ("name", "position", "message"),
    [
        ("bluffers", {"dice": [[1]]}, "each of the 2 seats"),
        ("bluffers", {"dice": [[7], [1]]}, "from 1 to 6"),
        ("bluffers", {"dice": [[1] * 6, [1]]}, "at most 5"),
        ("bluffers", {"dice": [[], [1]]}, "two seats"),
        ("bluffers", {"first_player": 2}, "from 0 to 1"),
        ("bluffers", {"frist_player": 0}, "did you mean 'first_player'"),
        ("bluffers", {"num_players": 3}, "when you create"),
        ("dwarven", {"dice": ["axe"]}, "8 symbols"),
        ("dwarven", {"dice": ["ax"] * 8}, "did you mean 'axe'"),
        ("dwarven", {"table": {"red": 4}, "gems": [{"red": 3}, {}, {}]}, "only 6 exist"),
        ("dwarven", {"table": {"pink": 1}}, "'black', 'blue'"),
        ("dwarven", {"table": {"black": 60, "blue": 12, "red": 6, "purple": 4, "green": 3}}, "bag"),
    ],
)
def test_an_impossible_position_is_refused_and_changes_nothing(name, position, message):
    env = make_env(name)
    with pytest.raises(ValueError, match=message):
        env.reset(seed=9, options=position)
    assert finish(env) == finish(make_env(name))


@both_games
def test_steps_outside_a_game_are_refused(name):
    for env in (GAMES[name].env(), gymnasium.make(gym_id(name)).unwrapped):
        with pytest.raises(RuntimeError, match=r"call reset\(\)"):
            env.step(0)
    env = make_env(name)
    finish(env)
    with pytest.raises(RuntimeError, match="the game is over"):
        env.step(0)


@both_games
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("bad", ["illegal", -1, 2**40, 10**30, 0.5, None])
def test_the_batch_checks_all_actions_before_it_applies_any(name, threads, bad):
    games = GAMES[name].batch(8, seed=0, num_threads=threads)
    before, actions = games.engine.states.tobytes(), games.action_masks.argmax(axis=1).tolist()
    actions[7] = int(games.action_masks[7].argmin()) if bad == "illegal" else bad
    with pytest.raises(IllegalActionError, match="game 7"):
        games.step(actions)
    with pytest.raises(IllegalActionError, match=r"shape \(8,\)"):
        games.step(actions[:7])
    assert games.engine.states.tobytes() == before


def test_bots_refuse_what_is_not_theirs():
    env = make_env("bluffers")
    with pytest.raises(ValueError, match="'probabilistic'"):
        make_bot("greedy", env)
    with pytest.raises(ValueError, match=r"needs observations \[n, 174\]"):
        make_bot("bayesian", env).probabilities(np.zeros((1, 5)), np.ones((1, 61)))


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
@pytest.mark.parametrize("kind", [TypeError, ValueError])
def test_gymnasium_refuses_an_unknown_argument_in_pythons_own_words(make, kind):
    with pytest.raises(kind, match=r"unexpected keyword argument 'frameskip'.* its options are"):
        make(gym_id("bluffers"), frameskip=1)


def test_a_time_limit_of_no_steps_is_refused():
    with pytest.raises(ValueError, match="max_episode_steps must be a whole number of at least 1"):
        gymnasium.make_vec(gym_id("bluffers"), max_episode_steps=0)


@pytest.mark.parametrize(("old", "new"), [("habits", "stats"), ("secret_size", "privileged_size")])
def test_a_game_with_an_attribute_that_nothing_reads_is_told_its_name(old, new):
    on_class, on_game = type("Mine", (GAMES["dwarven"],), {old: 3})(), GAMES["dwarven"]()
    setattr(on_game, old, 3)
    for game in (on_class, on_game):
        with pytest.raises(ContractError, match=f"defines {old}; rename it to {new}"):
            Batch(game, 1, seed=0)


def test_the_variable_that_turns_numba_off_is_named(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    with pytest.raises(ImportError, match=r"NUMBA_DISABLE_JIT=1.*unset"):
        runpy.run_path(jit.__file__)
