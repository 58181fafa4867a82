"""How a solved strategy plays after a bid of its own seat that it would never have made."""

import lzma
import pickle

import numpy as np
import pytest

from dice_envs import make_bot, make_game
from dice_envs.bluffers import beliefs
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.sampling import sample
from dice_training import load_agent, solve
from dice_training.games.bluffers.solvers.forced_call import ForcedCall
from dice_training.games.bluffers.solvers.strategy import CALL, StrategyAgent, Table
from dice_training.games.record import COACH_TREMBLE
from helpers import SAMPLES, make_env, play


def rounds_of(agent, stand_in, count=3000):
    """Observations and masks from rounds in which the agent's seat sometimes leaves its path.

    Low bids fill in for some moves. The third array says whether the mover has left the path.
    """
    table, random, seen = Engine(agent.game, count, 0), np.random.default_rng(0), []
    table.start(live := table.all_rows)
    has_left = np.zeros((count, 2), bool)
    while len(live):
        (observations, masks), seats = table.observe(live), table.movers(live)
        seen.append((observations, masks, has_left[live, seats]))
        own = agent.probabilities(observations, masks)
        low = masks * 0.5 ** masks.cumsum(axis=1)
        actions = sample(
            np.where(stand_in(live, seats)[:, None], low, own), random.random(len(live))
        )
        has_left[live, seats] |= own[np.arange(len(live)), actions] == 0
        table.step(live, actions)
        live = live[actions < agent.game.options.num_bids]
    return [np.concatenate(part) for part in zip(*seen, strict=True)]


def by_the_tables(agent, observation, mask):
    """What the strategy's entry for this position says, or else its fallback."""
    game = agent.game
    dice = game.options.starting_dice
    ladder, table = agent._ladders[dice], agent.tables[dice]
    key = sum(1 << rung for rung, bid in enumerate(ladder) if observation[game.layout["bids"]][bid])
    counts = np.rint(observation[game.layout["hand"]] * dice[0]).astype(int)
    (hand,) = agent._hand_indices(counts[None], np.array(dice[:1]))
    rows, weights = np.flatnonzero(table.keys == key), np.zeros(len(mask))
    rungs = table.rungs[rows]
    weights[np.where(rungs == CALL, -1, ladder[rungs])] = table.weights[rows, hand]
    if weights.any():
        return weights / weights.sum()
    return agent.fallback.probabilities([observation], [mask])[0]


@pytest.mark.parametrize("name", ["expert", "solved"])
def test_a_strategy_keeps_to_its_tables_on_its_path_and_calls_no_certain_bid_off_it(name):
    if name == "expert":
        agent = load_agent("expert", make_game("bluffers"))
    else:
        agent = solve(make_game("bluffers", num_dice=1)).agent
    random = np.random.default_rng(1)
    observations, masks, off = rounds_of(
        agent, lambda rows, seats: (seats == rows % 2) | (random.random(len(rows)) < 0.2)
    )
    found = agent.probabilities(observations, masks)
    assert min(off.sum(), (~off).sum()) > 1000
    is_certain = observations[:, agent.game.layout["bid_odds"].start] == 1
    assert np.allclose(found.sum(axis=1), 1) and not (found * ~masks).any()
    assert not found[off & is_certain & masks[:, :-1].any(axis=1), -1].any()
    deepest = np.argsort(np.abs(observations[:, agent.game.layout["bids"]]).sum(axis=1) * ~off)
    for row in [*deepest[-300:], *np.flatnonzero(~off)[::30]]:
        expected = by_the_tables(agent, observations[row], masks[row])
        assert np.allclose(found[row], expected, atol=1e-6)


def test_expert_does_not_call_a_likely_bid_after_an_opening_that_it_never_makes():
    env = make_env("bluffers", position={"first_player": 0, "dice": [[2, 2, 3, 3, 5], [4] * 5]})
    play(env, "bid 1x2", "bid 1x4")
    seen = env.last()[0]["observation"][None], env.action_masks()[None]
    assert seen[0][0, env.game.layout["bid_odds"].start] == pytest.approx(0.868, abs=1e-3)
    assert load_agent("expert", env).probabilities(*seen)[0, -1] == 0


def test_forced_calls_follow_only_forced_raises_and_a_fallback_of_your_own_plays_everywhere():
    game = make_game("bluffers", num_dice=2)
    empty = {(2, 2): Table(np.zeros(0, np.int64), np.zeros(0, np.int8), np.zeros((0, 21), "u2"))}
    forced = StrategyAgent(game, empty, fallback=ForcedCall(game))
    observations, masks, off = rounds_of(
        forced.fallback, lambda rows, seats: (seats == rows % 2) | (rows % 4 < 2), 500
    )
    bots = [forced, forced.fallback, make_bot("random", game)]
    found, calls, uniform = (bot.probabilities(observations, masks) for bot in bots)
    assert np.array_equal(found[~off], calls[~off]) and found[off, -1].sum() < calls[off, -1].sum()
    own = StrategyAgent(game, empty, fallback=bots[2])
    assert np.array_equal(own.probabilities(observations, masks), uniform)


def test_an_expert_that_a_release_pickled_plays_sensibly_off_its_path_too():
    stored = lzma.decompress((SAMPLES / "released" / "0.1.0" / "objects.pickle.xz").read_bytes())
    expert = pickle.loads(pickle.loads(stored)["bluffers expert"])
    env = make_env("bluffers", position={"first_player": 0, "dice": [[6], [4]]})
    play(env, "bid 2x2", "bid 2x3")
    seen = env.last()[0]["observation"][None], env.action_masks()[None]
    assert env.action_name(expert.probabilities(*seen).argmax()) == "call"


def test_off_its_path_expert_weighs_its_moves_by_the_coachs_beliefs():
    expert, random, checked = (
        load_agent("expert", make_game("bluffers")),
        np.random.default_rng(0),
        0,
    )
    for seed in range(40):
        env, has_left = make_env("bluffers", seed), [False, False]
        while not env.view().last_showdown:
            view, mask = env.view(), env.action_masks()
            (policy,) = expert.probabilities([env.last()[0]["observation"]], [mask])
            if has_left[view.seat]:
                found = beliefs(env, view, expert, COACH_TREMBLE)
                bids = (divmod(bid, 6) for bid in range(len(mask) - 1))
                right = [found.chance_true(quantity + 1, face + 1) for quantity, face in bids]
                right = mask * [*right, 1 - found.chance_true(*view.bids[-1][1:])]
                assert right[policy.argmax()] == pytest.approx(right.max(), abs=1e-4)
                assert (right[policy > 0] > right[-1] - 1e-4).all()
                checked += 1
            weights = policy if view.seat else mask * 0.5 ** mask.cumsum()
            action = sample(weights[None], random.random(1))[0]
            has_left[view.seat] |= policy[action] == 0
            env.step(action)
    assert checked > 30


def test_expert_does_not_call_a_timid_bidders_bid_that_its_own_beliefs_make_certain():
    env = make_env("bluffers", position={"first_player": 0, "dice": [[1, 2, 6], [6, 6, 1, 6]]})
    play(env, "bid 1x1", "bid 3x6", "bid 4x3", "bid 4x6", "bid 5x3", "bid 5x6")
    seen = env.last()[0]["observation"][None], env.action_masks()[None]
    assert load_agent("expert", env).probabilities(*seen)[0, -1] == 0
