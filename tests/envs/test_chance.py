import numpy as np
import pytest
from scipy import stats

from dice_envs import bluffers, dwarven, make_bot
from dice_envs.dwarven import pieces
from dice_envs.dwarven.odds import CHALLENGE_CHANCE
from dice_envs.dwarven.outcomes import list_outcomes
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.sampling import sample
from helpers import make_env

GAMES = 60_000


def assert_fits(counts, chances):
    chances = np.asarray(chances, float)
    assert stats.chisquare(counts, np.sum(counts) * chances / chances.sum()).pvalue > 1e-4


def copies(env, count=GAMES):
    """Many games in the position of `env`, each with its own luck."""
    engine = Engine(env.game, count, seed=1)
    luck = engine.states["rng"].copy()
    engine.states[:] = env._engine.states[0]
    engine.states["rng"] = luck
    return engine


@pytest.mark.parametrize("sides", [2, 6, 7, 12])
def test_bluffers_dice_are_fair_and_independent(sides):
    games = bluffers.batch(GAMES, seed=0, num_players=3, num_dice=[10, 1, 1], num_sides=sides)
    hands = games.engine.states["hands"][:, :3, 1 : sides + 1].astype(int)
    assert_fits(hands[:, 0].sum(axis=0), np.ones(sides))
    tops = stats.binom(10, 1 / sides)
    assert_fits(np.bincount(np.minimum(hands[:, 0, -1], 4)), [*tops.pmf(range(4)), tops.sf(3)])
    assert_fits(
        np.bincount(hands[:, 1].argmax(1) * sides + hands[:, 2].argmax(1)), np.ones(sides**2)
    )
    assert_fits(np.bincount(games.seats), np.ones(3))


def test_dwarven_dice_are_fair():
    games = dwarven.batch(GAMES, seed=0)
    assert_fits(games.engine.states["dice"].sum(axis=0), np.ones(6))
    assert_fits(np.bincount(games.seats), np.ones(3))


@pytest.mark.parametrize("move", ["spend axe", "spend bomb", "spend beer"])
def test_draws_and_rerolls_come_as_often_as_search_expects(move):
    table = {"black": 55, "blue": 8}
    env = make_env(
        "dwarven", position={"dice": ["head"] * 5 + ["axe", "bomb", "beer"], "table": table}
    )
    for _ in range(4):
        env.step(env.action_id("commit head"))
    engine, action = copies(env), env.action_id(move)
    outcomes, _, chances = list_outcomes(engine.states[:1], env.game, np.array([action]))
    engine.step(engine.all_rows, np.full(GAMES, action))
    field = "dice" if move == "spend beer" else "bag"
    counts = [(engine.states[field] == outcome).all(axis=1).sum() for outcome in outcomes[field]]
    assert sum(counts) == GAMES
    assert_fits(counts, chances)
    if move == "spend axe":
        assert chances == pytest.approx(np.array([5, 4, 6, 4, 3]) / 22)


@pytest.mark.parametrize("move", ["pass", "challenge +1 red"])
def test_a_search_sees_no_luck_in_the_next_players_roll(move):
    position = {"first_player": 0, "dice": ["head"] * 8, "gems": [{}, {"red": 2}, {}]}
    env = make_env("dwarven", position=position)
    action = np.array([env.action_id(move)])
    outcomes, _, chances = list_outcomes(copies(env).states[:1], env.game, action)
    assert chances @ outcomes["dice"] == pytest.approx([8 / 6] * 6)


def test_challenges_are_won_as_often_as_the_bots_expect():
    position = {"first_player": 0, "dice": ["head"] * 8, "gems": [{}, {"red": 2}, {}]}
    env = make_env("dwarven", position=position)
    engine, bot = copies(env), make_bot("raider", env)
    engine.step(engine.all_rows, np.full(GAMES, env.action_id("challenge +1 red")))
    while len(rows := np.flatnonzero(engine.states["phase"] == pieces.CHALLENGING)):
        engine.step(rows, bot.probabilities(*engine.observe(rows)).argmax(axis=1))
    won = np.count_nonzero(engine.states["gems_won"])
    assert_fits([won, GAMES - won], [CHALLENGE_CHANCE[8], 1 - CHALLENGE_CHANCE[8]])


@pytest.mark.parametrize("weights", [[0.5, 0, 0.2, 0.3, 0], [True, False, True, True, False]])
def test_sampling_follows_the_weights(weights):
    actions = sample(np.tile(weights, (GAMES, 1)), np.random.default_rng(0).random(GAMES))
    counts = np.bincount(actions, minlength=5)
    assert counts[1] == counts[4] == 0
    assert_fits(counts[[0, 2, 3]], np.array(weights)[[0, 2, 3]])
