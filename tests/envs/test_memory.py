"""`memory` and `history`, against a plain recount of what the views showed."""

import copy
import pickle
import random

import gymnasium
import numpy as np
import pytest
from scipy.stats import binom

from dice_envs import bluffers, make_bot, make_game
from dice_envs.agents import as_agent, reads_extra_sections
from dice_envs.bluffers.inference import opening_of, replay_bids
from dice_envs.runtime.engine import Engine
from helpers import finish, gym_id, make_env, play, positions

PERUDO = {"aces": "perudo", "palifico": True, "spot_on": "regain"}
BOTH = {"memory": True, "history": 12}
TABLES = [
    {},
    {"num_players": 4, "num_dice": [2, 3, 1, 2]} | PERUDO,
    {"num_players": 3, "num_dice": 3, "num_sides": 4, "aces": "plain", "raise_rule": "face_first"},
    {"num_players": 3, "aces": "wild_high", "raise_rule": "monotone", "spot_on": "others_lose"},
]


def games_with_records(options, seeds=range(3)):
    """After each move: the engine, all moves so far with their masks, and all showdowns."""
    game = make_game("bluffers", **options)
    engine = Engine(game, 1, 0)
    for seed in seeds:
        engine.start(engine.all_rows, seed=seed)
        chooser, moves, showdowns = random.Random(seed), [], []
        while (seat := engine.view(0, 0).to_move) is not None:
            mask = engine.observe(engine.all_rows)[1][0]
            legal = np.flatnonzero(mask).tolist()
            action = chooser.choice(legal[:8] + legal[-2:])
            engine.step(engine.all_rows, np.array([action]))
            moves.append((seat, action, mask))
            if action >= game.options.num_bids:
                showdowns.append(engine.view(0, 0).last_showdown)
            yield engine, moves, showdowns


def recount(game, moves, showdowns):
    counts, moves, sides = np.zeros((game.num_players, 16)), iter(moves), game.options.num_sides
    for shown in showdowns:
        is_wild = game.options.aces != "plain" and not shown.palifico
        total = sum(map(len, shown.dice))

        def held(seat, face, shown=shown, is_wild=is_wild):
            return sum(die == face or (is_wild and die == 1) for die in shown.dice[seat])

        def each(face, is_wild=is_wild):
            return (1 + (is_wild and face != 1)) / sides

        def band(seat, bid, edges, shown=shown, total=total):
            needed, unseen = bid.quantity - held(seat, bid.face), total - len(shown.dice[seat])
            return np.searchsorted(edges, binom.sf(needed - 1, unseen, each(bid.face)), "right")

        for before, bid in zip((None, *shown.bids), shown.bids, strict=False):
            seat, action, mask = next(moves)
            assert (seat, game.action_names[action]) == (bid.seat, "bid {1}x{2}".format(*bid))
            dice, own = len(shown.dice[seat]), held(seat, bid.face)
            counts[seat, 8 + band(seat, bid, (0.35, 0.6, 0.85))] += 1
            counts[seat, 12] += np.clip((own - dice * each(bid.face)) / dice**0.5, -1, 1)
            counts[seat, 13] += own == max(held(seat, face) for face in range(1, sides + 1))
            counts[seat, 14] += binom.sf(bid.quantity - 1, total, each(bid.face))
            if before:
                counts[seat, band(seat, before, (0.15, 0.35, 0.6))] += 1
                counts[seat, 15] += action >= sides and mask[action - sides]
        assert next(moves)[0] == shown.caller
        counts[shown.caller, 4 + band(shown.caller, shown.bid, (0.15, 0.35, 0.6))] += 1
    return counts


@pytest.mark.parametrize("options", TABLES)
def test_the_memory_counts_what_the_showdowns_showed(options):
    for engine, moves, showdowns in games_with_records(options | {"memory": True}):
        game, view = engine.game, engine.view(0, 1)
        if view.to_move is None or len(moves) == 1:
            counts = recount(game, moves, showdowns)
            assert np.array([*map(np.hstack, view.memory)]) == pytest.approx(counts, abs=1e-4)
            passes, calls, bids = counts[:, :4], counts[:, 4:8], counts[:, 8:12].sum(1)[:, None]
            rates = [(calls - passes) / (calls + passes + 1), counts[:, 8:] / (bids + 2)]
            rates = np.roll(np.hstack([*rates, bids / (bids + 8)]), -1, axis=0)
            seen = engine.observe_all(engine.all_rows)[0, 1, game.layout["memory"]]
            assert seen == pytest.approx(rates.ravel(), abs=1e-5)


@pytest.mark.parametrize("options", TABLES)
@pytest.mark.parametrize("length", [1, 7])
def test_the_history_has_the_last_moves_and_the_shown_hands(options, length):
    for engine, moves, showdowns in games_with_records(options | {"history": length}, [0, 1]):
        game, viewer = engine.game, len(moves) % engine.game.num_players
        players, sides, dice = game.num_players, game.options.num_sides, game.options.starting_dice
        expected = np.zeros((length, players + sides + 2))
        for row, (seat, action, _) in zip(expected, moves[::-1], strict=False):
            row[(seat - viewer) % players] = 1
            if action < game.options.num_bids:
                row[players + action % sides], row[-2] = 1, (action // sides + 1) / sum(dice)
            else:
                row[-1] = 1 if game.action_names[action] == "call" else -1
        hands = np.zeros((game.options.past_rounds, players, sides))
        for row, shown in zip(hands, showdowns[::-1], strict=False):
            for seat, hand in enumerate(shown.dice):
                row[(seat - viewer) % players] = [hand.count(face + 1) for face in range(sides)]
        seen = engine.observe_all(engine.all_rows)[0, viewer]
        assert np.allclose(seen[game.layout["history"]], expected.ravel())
        assert np.allclose(seen[game.layout["past_hands"]], hands.ravel() / max(dice))


def test_a_long_enough_history_recalls_the_whole_game():
    *_, (engine, moves, showdowns) = games_with_records({"num_dice": 3, "history": 64}, [0])
    view, names = engine.view(0, 0), engine.game.action_names
    assert view.past_moves == tuple((seat, names[action]) for seat, action, _ in moves)
    assert view.past_dice == tuple(shown.dice for shown in showdowns)
    assert engine.describe(0).count("An earlier round") == len(showdowns) > 2


@pytest.mark.parametrize("options", TABLES[:2])
def test_a_view_holds_all_that_the_new_sections_show_and_no_hidden_dice(options):
    """The view has no rival's hand, so a state that is rebuilt from it has none either."""
    for engine, *_ in games_with_records(options | BOTH, [0]):
        for seat in range(engine.game.num_players):
            if (view := engine.view(0, seat)).to_move is not None:
                rebuilt = opening_of(engine.game, view)
                list(replay_bids(rebuilt, view))
                seen = (each.observe_all(each.all_rows)[0, seat] for each in (engine, rebuilt))
                assert np.array_equal(*seen)
                assert engine.game.are_in_play(engine.states).all()
                other = copy.deepcopy(engine)
                other.redraw_hidden(seat, seed=seat)
                assert other.view(0, seat) == view


@pytest.mark.parametrize("options", TABLES[:2])
def test_the_plain_observation_is_a_prefix_of_the_same_games(options):
    plain, wide = (make_game("bluffers", **options, **more) for more in ({}, BOTH))
    (short, _), (long, _) = (
        positions(game, 16, 60, make_bot("bayesian", game)) for game in (plain, wide)
    )
    assert np.array_equal(long[:, : plain.observation_size], short)
    assert long[:, wide.layout["memory"]].any() and np.abs(long).max() <= 1


def test_an_agent_plays_at_any_table_that_shows_it_more():
    class Spy:
        game = make_game("bluffers", history=5)

        def probabilities(self, observations, masks):
            self.seen = observations
            return masks / masks.sum(axis=1, keepdims=True)

    spy, wide = Spy(), make_game("bluffers", **BOTH)
    seated = as_agent(spy, wide)
    seated.probabilities(*positions(wide))
    assert np.array_equal(spy.seen, positions(spy.game)[0])
    assert reads_extra_sections(seated, wide)
    assert not reads_extra_sections(
        as_agent(make_bot("bayesian", make_game("bluffers")), wide), wide
    )
    for other in ({"history": 4, "memory": True}, {"history": 9, "aces": "plain"}):
        with pytest.raises(ValueError, match="was made for"):
            as_agent(spy, make_game("bluffers", **other))


def test_beliefs_use_the_memory_that_the_rival_played_by():
    class Moody:
        """It opens on a face that it holds until it has a memory, and then on one that it lacks."""

        def probabilities(self, observations, masks):
            holds = observations[:, game.layout["hand"]] > 0
            remembers = observations[:, game.layout["memory"]].any(axis=1, keepdims=True)
            weights = np.zeros(masks.shape)
            weights[:, :6] = holds != remembers
            return weights / weights.sum(axis=1, keepdims=True)

    position = {"first_player": 1, "dice": [[2, 2], [3, 3]]}
    env = make_env("bluffers", position=position, num_dice=2, memory=True)
    game = env.game
    play(env, "bid 4x6", "call", "bid 1x4")
    assert (4,) not in bluffers.beliefs(env, env.view("player_0"), Moody()).hands(1)
    with pytest.raises(ValueError, match="a view"):
        bluffers.beliefs(make_game("bluffers", num_dice=2), env.view("player_0"), "random")


def test_the_text_tells_what_each_seat_has_done():
    position = {"first_player": 1, "dice": [[2, 2], [3, 3]]}
    env = make_env("bluffers", position=position, num_dice=2, **BOTH)
    play(env, "bid 1x3", "bid 4x6", "call")
    text = env.game.describe(env.view("player_0"))
    assert "An earlier round: player_1 1x3, player_0 4x6, player_1 call (player_0 had 2 2" in text
    assert "player_0 has made 1 bid: 0 on its best face, and 1 with under a 35% chance" in text
    assert "It challenged 1 of 1 such unlikely bids" in text


def test_a_gymnasium_learner_sees_the_bids_between_its_move_and_the_call():
    env = gymnasium.make(gym_id("bluffers"), num_players=4, opponents="probabilistic", **BOTH)
    env.reset(seed=0)
    inner = env.unwrapped
    unseen = []
    for _ in range(12):
        before, own = inner.view(), int(inner.action_masks().argmax())
        env.step(own)
        shown = inner.view().last_showdown
        if shown != before.last_showdown and shown.bids[: len(before.bids)] == before.bids:
            (seat, quantity, face), *later = shown.bids[len(before.bids) :]
            assert (seat, f"bid {quantity}x{face}") == (before.seat, inner.game.action_names[own])
            unseen += later
    assert unseen


def test_a_pickle_keeps_the_past():
    env = make_env("bluffers", **BOTH)
    play(env, "bid 1x3", "call")
    assert finish(pickle.loads(pickle.dumps(env))) == finish(env)


@pytest.mark.parametrize("options", [{"history": 4097}, {"history": -1}, {"history": True}])
def test_a_history_past_the_limit_is_refused(options):
    with pytest.raises(ValueError, match=r"history.*0 to 4096"):
        bluffers.env(**options)


@pytest.mark.slow
def test_the_longest_history_fits_the_largest_table():
    options = {"num_players": 16, "num_dice": 10, "num_sides": 12, "history": 4096} | PERUDO
    for engine, moves, showdowns in games_with_records(options, [0]):
        if len(showdowns) == 2:
            seen = engine.observe(engine.all_rows)[0][0]
            assert seen[engine.game.layout["past_hands"]].sum() * 10 == pytest.approx(
                319.5, abs=0.6
            )
            assert len(engine.view(0, 0).past_moves) == len(moves)
            break
