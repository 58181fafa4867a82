"""The engine against the reference rules. `make test` also runs this file with bounds checks."""

import random
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dice_envs import bluffers, dwarven
from helpers import both_games, make_env, play, random_action
from reference.bluffers import PERUDO, Bluffers
from reference.dwarven import BAG, Dwarven

RAISE_RULES = ("quantity_first", "monotone", "face_first")
ACES = ("wild", "wild_high", "wild_no_bid", "plain")


def first_and_other_seeds(first, total):
    """`make test` plays the first seeds, and `make test-slow` the others."""
    others = pytest.param(range(first, total), marks=pytest.mark.slow, id="others")
    return pytest.mark.parametrize("seeds", [pytest.param(range(first), id="first"), others])


def legal_names(env):
    return {env.action_name(action) for action in np.flatnonzero(env.action_masks())}


def step_and_collect(env, move):
    """The rewards by seat, and the seats that this move ended the game for."""
    env.step(env.action_id(move))
    rewards = [env.rewards.get(agent, 0) for agent in env.possible_agents]
    ended = {
        seat: "truncated" if env.truncations[agent] else "terminated"
        for seat, agent in enumerate(env.possible_agents)
        if env.terminations.get(agent) or env.truncations.get(agent)
    }
    for _ in ended:
        env.step(None)
    return rewards, ended


def check_bluffers_game(seed, options):
    env, chooser = make_env("bluffers", seed, **options), random.Random(seed)
    rules = Bluffers(env.view().to_move, **options)
    while rules.winners is None:
        view = env.view()
        if not rules.bids:
            rules.deal([env.view(agent).dice for agent in env.possible_agents])
        assert (view.to_move, list(view.dice_counts)) == (rules.mover, rules.counts)
        assert list(view.bids) == rules.bids
        assert legal_names(env) == rules.legal() != set()
        moves = sorted(rules.legal(), key=env.action_id)
        move = chooser.choice(moves if chooser.random() < 0.2 else moves[:4] + moves[-1:])
        done_before = set(rules.done)
        rewards, ended = step_and_collect(env, move)
        assert rewards == pytest.approx(rules.play(move))
        assert ended == dict.fromkeys(rules.done - done_before, "terminated")
    assert list(env.view().winners) == rules.winners
    assert not env.agents


@pytest.mark.parametrize(("raise_rule", "aces"), list(product(RAISE_RULES, ACES)))
@first_and_other_seeds(12, 170)
def test_bluffers_agrees_with_the_reference(raise_rule, aces, seeds):
    for seed in seeds:
        chooser = random.Random(seed)
        players = chooser.choice([2, 2, 3, 4])
        options = {
            "num_players": players,
            "num_dice": chooser.choice([2, 3, [chooser.randint(1, 4) for _ in range(players)]]),
            "num_sides": chooser.choice([2, 3, 6, 6, 12]),
            "single_round": chooser.random() < 0.2,
            "eliminated": chooser.choice(["wait", "terminate"]),
            "reward": chooser.choice(["win", "dense"]),
        }
        check_bluffers_game(seed, options | {"raise_rule": raise_rule, "aces": aces})


@pytest.mark.parametrize("spot_on", ["regain", "others_lose"])
def test_ranked_perudo_agrees_with_the_reference(spot_on):
    options = {"num_players": 4, "num_dice": 2, "reward": "rank", "eliminated": "terminate"}
    for seed in range(5):
        check_bluffers_game(seed, options | PERUDO | {"spot_on": spot_on})


@pytest.mark.parametrize("raise_rule", RAISE_RULES)
@first_and_other_seeds(1, 10)
def test_the_largest_bluffers_table_agrees_with_the_reference(raise_rule, seeds):
    options = {"num_players": 16, "num_dice": 10, "num_sides": 12, "raise_rule": raise_rule}
    for seed in seeds:
        check_bluffers_game(seed, options | {"single_round": True})


class EnginesLuck:
    """Reads off the engine what it rolled and drew, and checks how many there were."""

    def __init__(self, before, after):
        self.before, self.after = before, after

    def roll(self, kind, count):
        challenge = self.after.challenge
        if kind == "defence":
            counts = challenge.defence
        elif kind == "attack" and challenge.attack is not None:
            counts = challenge.attack
        else:
            counts = self.after.dice if count else {}
        assert sum(counts.values()) == count
        return list(Counter(counts).elements())

    def draw(self, bag, count):
        drawn = list((Counter(bag) - Counter(self.after.bag)).elements())
        assert len(drawn) == count
        return drawn


def check_dwarven_game(seed, options):
    env, chooser = make_env("dwarven", seed, **options), random.Random(seed)
    view = env.view()
    rules = Dwarven(view.to_move, EnginesLuck(None, view), **options)
    while rules.winners is None:
        assert (view.to_move, view.phase, view.turn) == (rules.mover, rules.phase, rules.turns)
        for pile in ("dice", "committed", "offered"):
            assert Counter(getattr(view, pile)) == Counter(getattr(rules, pile))
        assert legal_names(env) == rules.legal()
        moves = sorted(rules.legal())
        move = chooser.choices(moves, [8 if move == "spend bomb" else 1 for move in moves])[0]
        rewards, ended = step_and_collect(env, move)
        before, view = view, env.view()
        assert rewards == pytest.approx(rules.play(move, EnginesLuck(before, view)), abs=1e-6)
        piles = [view.bag, view.table, *view.gems]
        assert list(map(Counter, piles)) == list(
            map(Counter, [rules.bag, rules.table, *rules.gems])
        )
    how = "truncated" if rules.truncated else "terminated"
    assert ended == dict.fromkeys(range(rules.players), how)
    assert list(view.winners) == rules.winners
    return how


@pytest.mark.parametrize(
    ("finish_last_turn", "reward"), list(product((False, True), ("win", "dense", "rank")))
)
@first_and_other_seeds(7, 210)
def test_dwarven_agrees_with_the_reference(finish_last_turn, reward, seeds):
    endings = Counter()
    for seed in seeds[: 56 if reward == "rank" else None]:
        options = {"num_players": 2 + seed % 7, "max_turns": [200, 3, 12][seed % 3]}
        options |= {"finish_last_turn": finish_last_turn, "reward": reward}
        endings[check_dwarven_game(seed, options)] += 1
    assert min(endings["terminated"], endings["truncated"]) > endings.total() / 5


@pytest.mark.parametrize("bag", [{"red": 1}, {"black": 9, "green": 7}, {"blue": 100, "purple": 1}])
def test_dwarven_agrees_with_the_reference_with_another_bag(bag):
    tables = ({"bag": bag, "finish_last_turn": last, "reward": "dense"} for last in (False, True))
    assert {check_dwarven_game(*each) for each in enumerate(tables)} == {"terminated"}


quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)


@quick
@given(
    st.integers(0, 2**40), st.lists(st.integers(1, 10), min_size=2, max_size=7), st.integers(2, 12)
)
def test_each_call_costs_exactly_one_die_until_one_player_is_left(seed, dice, sides):
    env = make_env("bluffers", seed, num_players=len(dice), num_dice=dice, num_sides=sides)
    generator, calls = np.random.default_rng(seed), 0
    for agent in env.agent_iter(100_000):
        assert sum(len(env.view(each).dice) for each in env.possible_agents) == sum(dice) - calls
        assert env.observation_space(agent).contains(env.observe(agent))
        action = random_action(env, generator)
        calls += action == env.action_id("call")
        env.step(action)
    assert not env.agents
    assert np.count_nonzero(env.view().dice_counts) == 1


@quick
@given(st.integers(0, 2**40), st.integers(2, 8), st.booleans())
def test_gems_are_conserved_and_dwarven_games_end(seed, players, finish_last_turn):
    env = make_env("dwarven", seed, num_players=players, finish_last_turn=finish_last_turn)
    generator = np.random.default_rng(seed)
    for agent in env.agent_iter(100_000):
        view = env.view()
        assert sum(map(Counter, [view.table, *view.gems]), Counter(view.bag)) == BAG
        assert sum(sum(pile.values()) for pile in (view.dice, view.committed, view.offered)) <= 8
        assert env.observation_space(agent).contains(env.observe(agent))
        env.step(random_action(env, generator))
    assert not env.agents


@pytest.mark.parametrize("game", [bluffers, dwarven])
def test_the_batch_plays_the_games_that_the_environment_plays(game):
    games, env = game.batch(1, seed=5, num_players=3), game.env(num_players=3)
    env.reset(seed=5)
    generator, finished = np.random.default_rng(0), 0
    while finished < 3:
        assert np.array_equal(games.observations[0], env.last()[0]["observation"])
        assert np.array_equal(games.action_masks[0], env.action_masks())
        assert f"player_{games.seats[0]}" == env.agent_selection
        actions = games.random_actions(generator)
        rewards, terminated, truncated = games.step(actions)
        env.step(actions[0])
        assert rewards[0].tolist() == list(env.rewards.values())
        assert terminated[0] == all(env.terminations.values())
        if terminated[0] or truncated[0]:
            finished += 1
            env.reset()


@both_games
def test_only_the_actions_in_the_mask_are_accepted(name):
    env = make_env(name, num_players=3)
    games = env.game.batch(256, seed=0, num_players=3)
    engine, generator = games.engine, np.random.default_rng(0)
    for _ in range(60):
        for action in range(env.game.num_actions):
            engine.mark_illegal(engine.all_rows, checked := np.full(256, action))
            accepted = checked >= 0
            assert np.array_equal(accepted, games.action_masks[:, action])
        games.step(games.random_actions(generator))


def test_tied_leaders_share_the_win():
    gems = [{"black": 60}, {"blue": 12}, {"red": 5}]
    position = {"dice": ["axe"] * 8, "gems": gems, "table": {"purple": 4, "green": 3}}
    env = make_env("dwarven", position=position)
    play(env, "spend axe")
    assert list(env.rewards.values()) == [0.25, 0.25, -0.5]
