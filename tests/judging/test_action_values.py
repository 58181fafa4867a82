"""`action_values`, against exact values and against what a seat may not know."""

import copy

import gymnasium
import numpy as np
import pytest
from pettingzoo.utils import BaseWrapper

from dice_envs import bluffers, make_bot
from dice_training import action_values, load_agent
from dice_training.games.bluffers.solvers.best_response import BestResponse
from helpers import ONE_DIE, both_games, finish, gym_id, make_env, play

POLICY = "pretrained-v1"


def one_die_round(own, seat):
    """Seat 0 opens, and `seat` holds `own`."""
    dice = [[1], [1]]
    dice[seat] = [own]
    return make_env("bluffers", position={"dice": dice, "first_player": 0}, **ONE_DIE)


def policy_in(env, agent):
    seen = env.observe(env.agent_selection)
    return agent.probabilities(seen["observation"][None], seen["action_mask"][None])[0]


@pytest.mark.parametrize(
    "name", ["probabilistic", pytest.param("bayesian", marks=pytest.mark.slow)]
)
def test_with_one_die_each_the_values_are_the_exact_best_responses(name):
    game = bluffers.BluffersDice(**ONE_DIE)
    agent = make_bot(name, game)
    as_opener = [action_values(one_die_round(own, 0), agent) for own in range(1, 7)]
    assert np.nanmax(as_opener, axis=1).mean() == pytest.approx(
        BestResponse(game, agent, (1, 1), 0).solve(), abs=1e-6
    )

    as_second = 0.0
    openings = np.mean([policy_in(one_die_round(own, 0), agent) for own in range(1, 7)], axis=0)
    for opening in np.flatnonzero(openings):
        for own in range(1, 7):
            (env := one_die_round(own, 1)).step(opening)
            values, errors = action_values(env, agent, return_errors=True)
            assert np.nanmax(errors) == 0
            as_second += openings[opening] * np.nanmax(values) / 6
    assert as_second == pytest.approx(BestResponse(game, agent, (1, 1), 1).solve(), abs=1e-6)


def exact_value(env, action, agent, seat):
    """Of an action, when all play as the agent does from then on, by walking the whole tree."""
    before = env.snapshot()
    env.step(action)
    if (view := env.view()).to_move is None:
        value = float(seat in view.winners)
    else:
        policy = policy_in(env, agent)
        value = sum(policy[a] * exact_value(env, a, agent, seat) for a in np.flatnonzero(policy))
    env.restore(before)
    return value


@pytest.mark.parametrize("whole_games", [False, True])
def test_sampled_values_agree_with_exact_ones_within_their_errors(whole_games):
    options = {"num_dice": 2, "num_sides": 2, "aces": "plain", "single_round": True}

    class Honest:
        """It prefers the face that it holds, so its bids give its hand away."""

        def probabilities(self, observations, masks):
            held = np.array([ones[each[hand].tobytes()] for each in observations])[:, None]
            weights = masks * np.hstack(
                [np.tile(np.hstack([held, 2 - held]) + 0.1, 4), 0 * held + 1]
            )
            return weights / weights.sum(axis=1, keepdims=True)

    hands, hand = [[2, 2], [1, 2], [1, 1]], bluffers.BluffersDice(**options).layout["hand"]
    envs = [
        make_env("bluffers", position={"dice": [each, [1, 2]], "first_player": 0}, **options)
        for each in hands
    ]
    ones = {env.observe("player_0")["observation"][hand].tobytes(): n for n, env in enumerate(envs)}
    agent, opening = Honest(), envs[0].action_id("bid 2x1")
    posterior = np.array([policy_in(env, agent)[opening] for env in envs]) * [1, 2, 1]
    for env in envs:
        env.step(opening)
    legal = np.flatnonzero(envs[0].action_masks())
    by_hand = [[exact_value(env, action, agent, 1) for action in legal] for env in envs]
    exact = np.average(by_hand, axis=0, weights=posterior)

    found = [
        action_values(envs[0], agent, seed=seed, whole_games=whole_games, return_errors=True)
        for seed in range(40)
    ]
    values, errors = np.array(found)[:, :, legal].transpose(1, 0, 2)
    assert np.mean(abs(values - exact) <= 2 * errors + 1e-6) > 0.9
    assert values.mean(axis=0) == pytest.approx(exact, abs=0.02)
    assert abs(np.average(by_hand, axis=0, weights=[1, 2, 1]) - exact).max() > 0.1  # bids matter
    assert errors.max() < 0.05


@both_games
@pytest.mark.parametrize("whole_games", [False, True])
def test_the_values_neither_read_nor_change_what_the_seat_cannot_see(name, whole_games):
    env, settings = make_env(name, seed=0), {"samples": 4, "whole_games": whole_games}
    env.step(np.flatnonzero(env.action_masks())[-1 if name == "dwarven" else 14])
    untouched, other = copy.deepcopy(env), copy.deepcopy(env)
    other.redraw_hidden(env.agent_selection, seed=1)
    values = action_values(env, POLICY, **settings)
    assert np.array_equal(np.isnan(values), ~env.action_masks())
    assert np.array_equal(values, action_values(other, POLICY, **settings), equal_nan=True)
    assert not np.array_equal(values, action_values(env, POLICY, seed=1, **settings), True)
    assert finish(env) == finish(untouched) != finish(other)


@pytest.mark.slow
@both_games
def test_the_estimate_of_an_unfinished_game_is_near_that_of_whole_games(name):
    position = {"first_player": 0} | (
        {"dice": [[2, 2, 3, 5], [4, 6]]} if name == "bluffers" else {}
    )
    env = make_env(name, seed=3, position=position, num_players=2)
    if name == "bluffers":
        play(env, "bid 2x2", "bid 4x6")
    quick = action_values(env, POLICY)
    whole, errors = action_values(env, POLICY, samples=200, whole_games=True, return_errors=True)
    assert np.nanmax(abs(quick - whole) - 3 * errors) < 0.04


def test_each_seat_may_have_a_policy_of_its_own():
    env = make_env("dwarven", position={"first_player": 1}, num_players=2)
    strong = action_values(env, ["random", "greedy"], samples=16)
    weak = action_values(env, ["greedy", "random"], samples=16)
    assert np.nanmean(strong) > 0.7 > 0.3 > np.nanmean(weak)


def test_the_dwarven_expert_is_valued_as_its_network():
    env = make_env("dwarven")
    assert np.array_equal(*(action_values(env, name) for name in ("expert", "pretrained")), True)


def test_a_bid_that_the_policy_never_makes_is_no_error():
    env = make_env("bluffers")
    play(env, "bid 10x6")
    assert action_values(env, POLICY)[env.action_id("call")] > 0.6


@both_games
def test_a_gymnasium_environment_gives_its_learners_values(name):
    env = gymnasium.make(gym_id(name))
    _, info = env.reset(seed=0)
    values = action_values(env, load_agent(POLICY, env), samples=2)
    assert np.array_equal(np.isfinite(values), info["action_mask"])


def test_a_game_of_ones_own_is_played_out_or_refused(own_game, monkeypatch):
    pig = own_game().Pig
    env = pig.env(target=2)  # any roll but a 1 wins, so the mover wins with 5/6 / (1 - 1/36)
    env.reset(seed=0)
    values, errors = action_values(env, "hold_at_20", samples=2000, return_errors=True)
    assert abs(values[0] - 6 / 7) < 3 * errors[0] < 0.03 and np.isnan(values[1])
    with pytest.raises(ValueError, match=r"no pretrained agent.*hold_at_20"):
        action_values(env)
    monkeypatch.setattr(pig, "perfect_information", False)
    with pytest.raises(ValueError, match="define redraw_hidden"):
        action_values(env, "random")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"samples": 1}, "samples must be"),
        ({"seed": -1}, "seed must be"),
        ({"whole_games": "no"}, "True or False"),
        ({"policy": "adaptive"}, "is a Player"),
        ({"policy": "population"}, "one fixed policy"),
        ({"policy": ["random"]}, "each of the 2 seats"),
        ({"env": bluffers.batch(2)}, "environment of one game"),
        ({"env": type("Mine", (BaseWrapper,), {})(bluffers.env())}, "wrapper Mine"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        action_values(**{"env": make_env("bluffers")} | arguments)


def test_a_game_must_be_in_progress():
    with pytest.raises(RuntimeError, match="reset"):
        action_values(bluffers.env())
    finish(env := make_env("bluffers"))
    with pytest.raises(ValueError, match="game is over"):
        action_values(env)
