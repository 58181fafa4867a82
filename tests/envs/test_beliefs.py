import dataclasses
from collections import Counter

import numpy as np
import pytest

from dice_envs import bluffers, make_bot, make_game
from dice_envs.agents import choose
from dice_envs.runtime.engine import Engine
from helpers import make_env, play

PERUDO = {"aces": "perudo", "palifico": True, "spot_on": "regain"}


def test_the_posterior_is_what_play_gives():
    """Among many games, take those that look the same to seat 0, and count the others' hands."""
    game = make_game("bluffers", num_players=3, num_dice=[1, 2, 2], num_sides=3)
    bot, table, random = (
        make_bot("bluffer", game),
        Engine(game, 120_000, 0),
        np.random.default_rng(0),
    )
    table.start(table.all_rows)
    rows = table.all_rows[(table.states["to_move"] == 1) & (table.states["hands"][:, 0, 2] == 1)]
    for _ in range(2):
        actions = choose(bot, table, rows, random.random(len(rows)))
        table.step(rows, actions)
        rows = rows[actions == np.bincount(actions).argmax()]
    found = bluffers.beliefs(game, table.view(rows[0], 0), bot)
    dealt = [[table.view(row, seat).dice for seat in (1, 2)] for row in rows[:3000]]
    for seat, hands in enumerate(zip(*dealt, strict=True), 1):
        seen = {hand: count / len(dealt) for hand, count in Counter(hands).items()}
        assert found.hands(seat) == pytest.approx(seen, abs=0.03)
    assert min(found.hands(1).values()) < 0.05  # where 1/9 is the least before any bid
    twos = np.array([1 + sum(face < 3 for hand in hands for face in hand) for hands in dealt])
    assert found.chance_true(4, 2) == pytest.approx((twos >= 4).mean(), abs=0.03)
    assert found.hands(0) == {(2,): 1}


@pytest.mark.parametrize(
    "options", [{"num_players": 16}, {"num_players": 4, "num_dice": 2} | PERUDO]
)
def test_the_true_hands_always_stay_possible(options):
    game = make_game("bluffers", **options)
    bot, table, random = make_bot("bluffer", game), Engine(game, 1, 3), np.random.default_rng(0)
    table.start(table.all_rows)
    for _ in range(25):
        if (view := table.view(0, 0)).to_move is not None:
            found = bluffers.beliefs(game, view, "bluffer")
            for seat in range(game.num_players):
                assert found.hands(seat)[table.view(0, seat).dice] > 0
                assert sum(found.hands(seat).values()) == pytest.approx(1)
            table.step(table.all_rows, choose(bot, table, table.all_rows, random.random(1)))


def test_redrawn_dice_follow_the_beliefs():
    env = make_env("bluffers", position={"first_player": 1}, num_dice=2, num_sides=3)
    play(env, "bid 1x2")
    view = env.view("player_0")
    found, drawn = bluffers.beliefs(env, view, "bluffer"), Counter()
    for seed in range(600):
        env.redraw_hidden("player_0", seed, beliefs=found)
        drawn[env.view("player_1").dice] += 1 / 600
    assert drawn == pytest.approx(found.hands(1), abs=0.06)
    assert env.view("player_0") == view
    with pytest.raises(ValueError, match="as it is now"):
        env.redraw_hidden("player_1", beliefs=found)


def test_what_cannot_be_explained_or_does_not_fit_is_refused():
    env = make_env("bluffers", position={"first_player": 1})
    play(env, "bid 9x6")
    view = env.view("player_0")
    with pytest.raises(ValueError, match=r"would not bid 9x6.*tremble"):
        bluffers.beliefs(env, view, "probabilistic")
    assert len(bluffers.beliefs(env, view, "probabilistic", tremble=0.01).hands(1)) == 252
    for game, other in [
        (make_game("dwarven"), view),
        (make_game("bluffers", num_dice=2), view),
        (env, dataclasses.replace(view, bids=(bluffers.Bid(1, 99, 2),))),
    ]:
        with pytest.raises(ValueError, match="a view"):
            bluffers.beliefs(game, other, "random")
    with pytest.raises(ValueError, match="each of the 2 seats"):
        bluffers.beliefs(env, view, ["random"])
