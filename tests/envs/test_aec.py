import copy
import dataclasses
import pickle
import random
from collections import Counter

import numpy as np
import pettingzoo
import pytest
import torch
from pettingzoo.test import api_test, seed_test

from dice_envs import GAMES
from helpers import SAMPLES, both_games, finish, make_env, play, random_action

TABLES = [
    ("bluffers", {}),
    ("bluffers", {"num_players": 3, "num_dice": [1, 2, 3], "eliminated": "terminate"}),
    ("bluffers", {"num_players": 5, "num_dice": 2, "raise_rule": "monotone", "aces": "plain"}),
    ("bluffers", {"num_players": 4, "num_dice": 1, "reward": "dense", "eliminated": "terminate"}),
    ("bluffers", {"num_players": 16, "num_sides": 3, "single_round": True, "aces": "wild_no_bid"}),
    ("bluffers", {"raise_rule": "face_first", "aces": "wild_high", "uneven_starts": 0.5}),
    ("dwarven", {}),
    ("dwarven", {"num_players": 2, "finish_last_turn": True, "reward": "dense"}),
    ("dwarven", {"num_players": 8, "max_turns": 5}),
]
every_table = pytest.mark.parametrize(("name", "options"), TABLES)


@every_table
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pettingzoos_checks_pass(name, options):
    api_test(GAMES[name].env(**options), num_cycles=300)
    seed_test(lambda: GAMES[name].env(**options), num_cycles=100)


@both_games
def test_the_ids_are_registered(name):
    env = pettingzoo.make("aec", f"dice_envs/{name}_dice-v0", num_players=4)
    assert env.possible_agents == ["player_0", "player_1", "player_2", "player_3"]


@every_table
def test_both_ways_of_summing_rewards_agree(name, options):
    for seed in range(10):
        env, generator = make_env(name, seed, **options), np.random.default_rng(seed)
        from_rewards, from_last, payments = Counter(), Counter(), Counter()
        for agent in env.agent_iter():
            from_last[agent] += env.last()[1]
            env.step(random_action(env, generator))
            from_rewards.update(env.rewards)
            payments.update(paid for paid, reward in env.rewards.items() if reward)
        assert dict(from_rewards) == pytest.approx(dict(from_last))
        winners = [f"player_{seat}" for seat in env.view().winners]
        if winners:
            assert sum(from_last.values()) == pytest.approx(0, abs=1e-5)
        if options.get("reward") != "dense":
            for loser in set(env.possible_agents) - set(winners):
                assert from_last[loser] < 0
                assert payments[loser] == 1


@pytest.mark.parametrize("eliminated", ["wait", "terminate"])
def test_an_eliminated_player_can_still_be_observed(eliminated):
    position = {"first_player": 0, "dice": [[2], [3], [4]]}
    env = make_env("bluffers", position=position, num_players=3, eliminated=eliminated)
    play(env, "bid 3x6", "call")
    assert env.terminations["player_0"] == (eliminated == "terminate")
    assert env.rewards["player_0"] == (-0.5 if eliminated == "terminate" else 0)
    if eliminated == "terminate":
        env.step(None)
    assert env.agent_selection == "player_1"
    assert not env.observe("player_0")["action_mask"].any()
    assert env.view("player_0").dice == ()


def seen_by(env, agent):
    observation = env.observe(agent)
    return [part.tolist() for part in observation.values()], env.view(agent), env.infos[agent]


def test_the_others_dice_change_nothing_that_a_seat_sees():
    for seed in range(30):
        chooser, moves = random.Random(seed), ["bid 1x3", "bid 2x2", "bid 2x5", "bid 4x1"]
        hands = [chooser.choices(range(1, 7), k=count) for count in (5, 3, 3, 4, 4)]
        first, second = (
            make_env("bluffers", luck, {"first_player": seed % 3, "dice": dice}, num_players=3)
            for luck, dice in enumerate(
                [[hands[0], hands[1], hands[3]], [hands[0], hands[2], hands[4]]]
            )
        )
        for move in moves:
            play(first, move)
            play(second, move)
            assert seen_by(first, "player_0") == seen_by(second, "player_0")
        assert np.array_equal(first.state(), second.state()) == (
            [sorted(hands[1]), sorted(hands[3])] == [sorted(hands[2]), sorted(hands[4])]
        )


@pytest.mark.parametrize("games", [60, pytest.param(400, marks=pytest.mark.slow)])
def test_the_bluffers_observation_is_one_to_one_with_this_rounds_knowledge(games):
    by_vector, by_knowledge = {}, {}
    for seed in range(games):
        env = make_env("bluffers", seed, num_players=3, num_dice=2, num_sides=3)
        generator = np.random.default_rng(seed)
        while not any(env.terminations.values()):
            for seat, agent in enumerate(env.possible_agents):
                view, vector = env.view(agent), env.observe(agent)["observation"].tobytes()
                bids = tuple(((bid.seat - seat) % 3, *bid[1:]) for bid in view.bids)
                known = (view.dice, view.dice_counts[seat:] + view.dice_counts[:seat], bids)
                assert by_vector.setdefault(vector, known) == known
                assert by_knowledge.setdefault(known, vector) == vector
            env.step(random_action(env, generator))


@both_games
def test_a_seed_fixes_the_stream_of_games_and_no_global_generator_is_touched(name):
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    first, second = make_env(name, 3), make_env(name, 3)
    game = finish(first)
    assert game == finish(second) != finish(make_env(name, 4))
    first.reset()
    second.reset()
    assert finish(first) == finish(second) != game
    assert before == (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002


@both_games
def test_a_kept_observation_never_changes(name):
    env = make_env(name)
    kept = env.last()[0]
    original = copy.deepcopy(kept)
    finish(env)
    assert all(np.array_equal(kept[key], original[key]) for key in kept)
    with pytest.raises(dataclasses.FrozenInstanceError):
        env.view().dice = ()


@both_games
@pytest.mark.parametrize("wrap", [np.int32, np.uint8, np.array, torch.tensor])
def test_any_kind_of_integer_is_an_action(name, wrap):
    env, plain = make_env(name), make_env(name)
    action = int(env.action_masks().argmax())
    env.step(wrap(action))
    plain.step(action)
    assert finish(env) == finish(plain)


@both_games
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_game_continues_identically_and_independently(name, clone):
    env, generator = make_env(name, num_players=3), np.random.default_rng(0)
    for _ in range(7):
        env.step(random_action(env, generator))
    twin = clone(env)
    assert finish(twin) == finish(env) != []


@every_table
def test_a_snapshot_can_be_restored_at_any_moment(name, options):
    env, generator, snapshots = make_env(name, **options), np.random.default_rng(0), []
    for _ in env.agent_iter():
        snapshots.append((env.snapshot(), copy.deepcopy(env)))
        env.step(random_action(env, generator))
    for snapshot, twin in snapshots[::-5][:8]:
        expected = finish(twin)
        for _ in range(2):
            env.restore(snapshot)
            assert finish(env) == expected


def test_a_snapshot_of_another_table_is_refused():
    with pytest.raises(ValueError, match="num_players=2"):
        make_env("bluffers").restore(make_env("bluffers", num_players=3).snapshot())


@pytest.mark.parametrize(
    ("name", "positions"),
    [
        ("bluffers", [{"dice": [[2, 3], [6, 6, 6]]}, {"dice": [[2, 3], [1, 4, 5]]}]),
        ("dwarven", [{"dice": ["beer"] * 8}] * 2),
    ],
)
def test_after_a_redraw_nothing_hidden_is_left_of_the_true_game(name, positions):
    envs = [make_env(name, seed, each | {"first_player": 0}) for seed, each in enumerate(positions)]
    known, games = seen_by(envs[0], "player_0"), []
    for env, seed in ((envs[0], 7), (envs[1], 7), (copy.deepcopy(envs[0]), 8)):
        env.redraw_hidden("player_0", seed)
        assert seen_by(env, "player_0") == known
        games.append(finish(env))
    assert games[0] == games[1] != games[2]


def playthrough(name):
    near_the_end = {"table": {"black": 30, "blue": 4}, "gems": [{"black": 12}, {"red": 2}, {}]}
    position = near_the_end if name == "dwarven" else None
    env = make_env(name, 1, position, render_mode="ansi", num_players=3)
    generator, lines = np.random.default_rng(1), []
    while env.view().to_move is not None:
        before, action = env.view("player_0"), random_action(env, generator)
        vector = env.last()[0]["observation"].astype(float)
        lines += [env.render(), f"observation digest {vector @ np.arange(1, len(vector) + 1):.2f}"]
        env.step(action)
        lines += [*env.game.narrate(before, action, env.view("player_0")), ""]
    return "\n".join([*lines, env.render(), ""])


@both_games
def test_v0_plays_as_it_always_has(name):
    """A change here needs a new version of the environment, unless only the wording changed."""
    assert playthrough(name) == (SAMPLES / f"{name}_v0.txt").read_text()
