"""Mixtures and populations: loading them, and their draws in matches."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from pettingzoo.utils import BaseWrapper

import dice_envs
from dice_envs import AgentError, Mixture, Population, make_game
from dice_training import (
    SelfPlayPPO,
    exploitability,
    load_agent,
    play_match,
    play_tournament,
    read_replays,
)
from dice_training.agents.loading import load_opponent
from helpers import tiny_config
from marked import Marked, MarkedPlayer, Marks, marks_by_seat

GAME = make_game("bluffers", num_players=3, num_dice=3)
ONE, TWO, THREE = Marked(2), Marked(3), Marked(4)


def marks_by_place(result):
    """For each game, the faces that each place bid, from the agent round the table."""
    games = (marks_by_seat(replay) for replay in result.replays)
    return [[marks[(n + place) % 3] for place in range(3)] for n, marks in enumerate(games)]


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        *(([("random", 1), ("bayesian", bad)], "weight of 'bayesian'") for bad in (-1, np.nan)),
        *(([("random", bad)], "weight of 'random'") for bad in (np.inf, "1", None, True)),
        *((empty, "above 0") for empty in ([], {}, [("random", 0), ("bayesian", 0.0)])),
        *(([bad], "one opponent, its weight") for bad in ((2, "random"), ("a", 1, 2), (["a"], 1))),
        (("random", 2), "one opponent, its weight"),
        ("random", "takes a list"),
    ],
)
def test_bad_entries_are_refused_at_once(entries, cause):
    with pytest.raises(ValueError, match=cause):
        Mixture(entries)


def test_members_follow_the_weights_through_nested_mixtures():
    inner = Mixture({TWO: 1e308, THREE: 1e308, Marked(5): 0})
    pool = load_opponent(Mixture([(ONE, np.float32(1)), (inner, 3)]), GAME)
    games = GAME.batch(8000, seed=0)
    members = np.arange(8000, dtype=np.uint64)
    moves = pool.probabilities_of(members, games.observations, games.action_masks).argmax(axis=1)
    shares = np.bincount(moves % 6 + 1, minlength=7) / 8000
    assert shares[2:5] == pytest.approx([0.25, 0.375, 0.375], abs=0.02)
    assert shares[5] == 0


def test_an_opponent_for_training_is_an_agent_or_a_population():
    for spec in ("population", Mixture(["population", "pretrained"])):
        assert isinstance(load_opponent(spec, make_game("bluffers")), Population)
    assert isinstance(load_agent("population", GAME), Population)
    assert load_opponent(ONE, GAME) is ONE
    for spec in (MarkedPlayer(2), Mixture(["random", MarkedPlayer(2)]), "nobody", "os:getcwd"):
        with pytest.raises(ValueError, match=r"is a Player|there is no agent") as refusal:
            load_opponent(spec, GAME, allow_import=False)
        assert str(refusal.value).endswith(
            "expert, population, a run folder, a checkpoint, an ONNX model "
            "or a Stable-Baselines3 zip"
        )
    with pytest.raises(ValueError, match="there is no agent"):
        load_opponent(Mixture(["os:getcwd"]), GAME, allow_import=False)
    with pytest.raises(ValueError, match="made for num_players=3"):
        load_opponent(load_agent("population", GAME), make_game("bluffers"))


@pytest.mark.parametrize("pool", [Mixture([ONE, TWO]), Marks()], ids=["mixture", "population"])
@pytest.mark.parametrize("per_seat", [False, True])
def test_a_draw_lasts_its_game_and_its_pairs_however_the_match_is_played(pool, per_seat):
    def draws(env, agent=pool, seed=0, **settings):
        opponent = [pool, pool] if per_seat else pool
        return marks_by_place(play_match(env, agent, opponent, 30, seed, record=True, **settings))

    batched = draws(GAME)
    assert all(len(faces) == 1 for game in batched for faces in game)
    assert batched[0::3] == batched[1::3] == batched[2::3]
    assert any(game[1] != game[2] for game in batched) == per_seat
    assert any(game[0] != game[1] for game in batched)
    assert len({min(game[1]) for game in batched}) > 1
    assert draws(GAME, seed=1) != batched
    assert draws(BaseWrapper(GAME.env()), concurrency=2) == batched


def test_a_mixture_with_a_player_draws_as_one_of_agents_does():
    class Forgetful(MarkedPlayer):
        remembers = False

    pools = [Mixture([each, Mixture([THREE, Marks()])]) for each in (ONE, Forgetful(2))]
    agents, players = (play_match(GAME, TWO, pool, 30, record=True) for pool in pools)
    assert marks_by_place(players) == marks_by_place(agents)


def test_a_player_in_a_mixture_remembers_its_own_games_and_sees_one_seat():
    player = MarkedPlayer(2)
    result = play_match(GAME, TWO, Mixture([player, THREE]), 30, record=True)
    drawn = [n for n, game in enumerate(marks_by_place(result)) if game[1] == game[2] == {2}]
    assert 0 < len(drawn) < 30
    assert player.seats == [(n + 1) % 3 for n in drawn]
    assert len({replay.deal for replay in result.replays}) == 30
    player = MarkedPlayer(2)
    play_match(GAME, player, Mixture([player]), 3)
    assert player.seats == [0, 1, 2]
    with pytest.raises(ValueError, match="remembers"):
        play_match(GAME, TWO, Mixture([player, THREE]), 4, concurrency=2)


def test_a_model_in_a_mixture_has_its_replies_counted():
    model = dice_envs.LanguagePlayer(lambda messages: "hmm", retries=0)
    result = play_match(GAME, Mixture([model, ONE]), TWO, 18, record=True)
    moves = sum(len(each) for replay in result.replays for each in replay.transcripts.values())
    assert 0 < moves == result.invalid_replies == result.table[0].fallback_moves
    assert moves < result.table[0].moves


@pytest.mark.parametrize("env", [GAME, BaseWrapper(GAME.env())], ids=["batched", "in turn"])
def test_a_resumed_match_has_the_same_draws_and_counts_only_its_own_games(env, tmp_path):
    def play(opponent, games):
        result = play_match(env, TWO, opponent, games, record=True, save_to=file)
        return marks_by_place(result), len(file.read_text().splitlines())

    file, pool = tmp_path / "games.jsonl", Mixture([ONE, Marks()])
    play(pool, 4)
    assert play(pool, 12) == (marks_by_place(play_match(env, TWO, pool, 12, record=True)), 12)
    assert play(Mixture([(ONE, 2), Marks()]), 2)[1] == 14
    assert play([pool, pool], 2)[1] == 16


def test_a_failing_entry_is_named():
    flat = SimpleNamespace(name="flat", probabilities=lambda _, masks: masks[0] / masks[0].sum())
    with pytest.raises(AgentError, match=r"entry 'flat' failed .*shape"):
        play_match(GAME, ONE, Mixture([flat]), 4)


def test_tournaments_and_commands_take_the_population(dice, monkeypatch):
    result = play_tournament(GAME, ["random", "population", Mixture(["random"], name="pool")], 60)
    assert result.names == ["random", "population", "pool"]
    assert result.ratings[0].agent == "population"
    shown = dice("eval", "random", "--against", "population", "--games", 60, "--json").json()
    assert shown["results"][0]["interval"][1] < 0.5
    pools = SimpleNamespace(POOL=Mixture([ONE, TWO]), agent=lambda env: THREE)
    monkeypatch.setitem(sys.modules, "pools", pools)
    tables = ["--against", "pools:POOL", "--table", "pools:POOL", "pools:POOL"]
    small = ["--game", "bluffers", "--set", "env.num_dice=3", "--games", 18]
    dice("eval", "pools:agent", *tables, *small, "--save", "games.jsonl")
    games = map(marks_by_seat, read_replays("games.jsonl"))
    is_shared = [len(set().union(*marks) - {4}) == 1 for marks in games]
    assert all(is_shared[:18]) and not all(is_shared[18:])


@pytest.mark.slow
def test_the_terminal_seats_a_member_of_the_population(dice, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda *_: "quit")
    play = ["play", "bluffers", "--against", "population", "--seed", 1, "--seat"]
    assert " bids " in dice(*play, 0).out + dice(*play, 1).out


def test_what_needs_one_fixed_policy_refuses_a_population(dice):
    env = GAME.env()
    env.reset(seed=0)
    for spec in ("population", Mixture(["random"]), load_agent("population", GAME)):
        with pytest.raises(ValueError, match="needs the probabilities"):
            exploitability(GAME, spec, method="search")
        with pytest.raises(ValueError, match="one fixed policy"):
            dice_envs.bluffers.beliefs(env, env.view(), spec)
    assert "not a network" in dice("export", "population", "--out", "a.onnx", status=2).err
    assert "dice play" in dice("serve", "population", status=2).err


@pytest.mark.slow
def test_a_population_cannot_teach():
    with pytest.raises(ValueError, match="one fixed policy"):
        SelfPlayPPO(tiny_config(selfplay={"teacher": "population"})).learn(512)


def test_a_game_without_a_population_refuses_before_any_work(dice, tmp_path):
    for spec in ("population", Mixture(["random", ("population", 0)])):
        with pytest.raises(ValueError, match="Dwarven Dice has no population"):
            play_match(make_game("dwarven"), "random", spec)
    arguments = ["greedy", "--against", "random", "population", "--save", "games.jsonl"]
    assert "has no population" in dice("eval", *arguments, status=2).err
    assert not list(tmp_path.iterdir())
