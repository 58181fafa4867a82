"""Bluffer's Dice against the reference rules, under every pair of its options' values.

`GAMES_PER_PAIR=2000 NUMBA_BOUNDSCHECK=1 pytest tests/envs/test_option_pairs.py` is the long run.
"""

import math
import os
import random
from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest

from dice_envs import make_game
from dice_envs.runtime.engine import Engine
from reference.bluffers import Bluffers

GAMES_PER_PAIR = int(os.environ.get("GAMES_PER_PAIR", "10"))
GAMES_PER_TABLE = 5
VALUES = {
    "num_players": (2, 3, 5),
    "num_dice": (1, 2, 3, "by seat"),
    "num_sides": (2, 3, 6),
    "raise_rule": ("quantity_first", "monotone", "face_first"),
    "aces": ("wild", "wild_high", "wild_no_bid", "plain", "perudo"),
    "single_round": (False, True),
    "eliminated": ("wait", "terminate"),
    "reward": ("win", "dense", "rank"),
    "uneven_starts": (0, 0.5),
    "palifico": (False, True),
    "spot_on": ("off", "regain", "others_lose"),
    "opener": ("loser", "winner"),
}


def contradicts(options):
    return options.get("aces") == "perudo" and options.get("raise_rule") in VALUES["raise_rule"][1:]


def pairs_in(options):
    return combinations(options.items(), 2)


def tables(chooser):
    """Options, drawn so that each pair of values comes up in GAMES_PER_PAIR games at least."""
    games = Counter()
    for first, second in combinations(VALUES, 2):
        for pair in product(*([(key, value) for value in VALUES[key]] for key in (first, second))):
            while games[pair] < GAMES_PER_PAIR and not contradicts(dict(pair)):
                options = {key: chooser.choice(values) for key, values in VALUES.items()}
                options |= {"single_round": chooser.random() < 0.1} | dict(pair)
                if not contradicts(options):
                    games.update(dict.fromkeys(pairs_in(options), GAMES_PER_TABLE))
                    yield options


def choose_move(chooser, rules, game):
    """Mostly modest bids, so that many claims are right."""
    bids = sorted(rules.legal() - {"call", "spot on"}, key=game.action_id)
    endings = sorted(rules.legal().difference(bids))
    if endings and (not bids or chooser.random() < 0.4):
        return chooser.choice(endings)
    return chooser.choice(bids if chooser.random() < 0.2 else bids[: 2 * rules.sides])


def check_game(game, seed, seen, most_rounds=math.inf):
    engine, chooser = Engine(game, 1, seed), random.Random(seed)
    rows, state, seats = engine.all_rows, engine.states[0], range(game.num_players)
    engine.start(rows)
    view, options = engine.view(0, 0), game.option_values()
    del options["uneven_starts"], options["memory"], options["history"]
    rules = Bluffers(view.to_move, counts=view.dice_counts, **options)
    while rules.winners is None:
        if rules.rounds == most_rounds:
            return
        if not rules.bids:
            rules.deal([engine.view(0, seat).dice for seat in seats])
        assert (view.to_move, list(view.dice_counts)) == (rules.mover, rules.counts)
        assert (list(view.bids), view.palifico) == (rules.bids, rules.in_palifico)
        assert rules.bids or game.are_in_play(engine.states).all()
        (observation,), (mask,) = engine.observe(rows)
        assert np.abs(observation).max() <= 1
        assert np.count_nonzero(observation[game.layout["bids"]]) == len(rules.bids)
        assert {game.action_names[action] for action in np.flatnonzero(mask)} == rules.legal()
        actions = np.arange(game.num_actions)
        engine.mark_illegal(np.zeros_like(actions), actions)
        assert np.array_equal(actions >= 0, mask)

        move, before = choose_move(chooser, rules, game), view
        rewards = engine.step(rows, np.array([game.action_id(move)]))[0]
        assert np.abs(rewards - rules.play(move)).max() < 1e-6
        view = engine.view(0, 0)
        assert set(np.flatnonzero(state["out"])) == rules.done or rules.winners
        if not rules.bids:
            shown = view.last_showdown
            assert (shown.matching, list(shown.dice)) == (rules.shown, rules.hands)
            assert (shown.spot_on, shown.palifico) == (move == "spot on", before.palifico)
            seen.update(palifico=shown.palifico, regained=shown.regained)
            seen.update(several_losers=len(shown.losers) > 1)
    assert (list(view.winners), view.to_move) == (rules.winners, None)


def test_every_pair_of_options_agrees_with_the_reference():
    chooser, seen = random.Random(0), Counter()
    for options in tables(chooser):
        if options["num_dice"] == "by seat":
            counts = [chooser.randint(1, 4) for _ in range(options["num_players"])]
            options = options | {"num_dice": counts}
        game = make_game("bluffers", **options)
        for _ in range(GAMES_PER_TABLE):
            seen["games"] += 1
            check_game(game, seen["games"], seen)
    print(dict(seen))
    assert min(seen.values()) >= GAMES_PER_PAIR


@pytest.mark.parametrize("spot_on", ["regain", "others_lose"])
def test_the_largest_table_agrees_under_perudo(spot_on):
    options = {"num_players": 16, "num_dice": [10, 2] * 8, "num_sides": 12}
    options |= {"aces": "perudo", "palifico": True, "spot_on": spot_on, "reward": "rank"}
    seen = Counter()
    check_game(make_game("bluffers", **options), 0, seen, most_rounds=8)
    assert seen["palifico"] > 0
