"""Mixed tables, tables that a network was not trained for, and tables inside wrappers."""

import csv
import io
import tracemalloc
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from pettingzoo.utils import wrappers

from dice_envs import AgentPlayer, ReplyError, TextInterface, bluffers, make_game
from dice_training import (
    exploitability,
    load_agent,
    play_match,
    play_tournament,
    read_replays,
    solve,
)
from dice_training.evaluation.ratings import rate
from helpers import SAMPLES, gym_id

SMALL = {"num_dice": 1, "num_sides": 3}
# The win rate, its interval and the rates by seat.
PINNED = [
    0.7811538461538462,
    0.7733627266792145,
    0.7887502912493716,
    0.7821370874682668,
    0.7678282944841911,
    0.7934933087217351,
]


def without_aces(game, mask):
    return mask * np.array([not name.endswith("x1") for name in game.action_names])


class NoAceBids(wrappers.BaseWrapper):
    def observe(self, agent):
        seen = super().observe(agent)
        return seen | {"action_mask": without_aces(self.game, seen["action_mask"])}


def names_of_moves(replays):
    return {replay.game.action_name(action) for replay in replays for action in replay.actions}


@pytest.mark.parametrize("middle", ["random", AgentPlayer("random")], ids=["agents", "player"])
def test_a_mixed_table_rotates_on_paired_rolls_and_gives_each_share(middle):
    names, game = (
        ["bluffer", "bayesian", "random", "probabilistic"],
        make_game("bluffers", num_players=4, num_dice=2),
    )
    result = play_match(game, names[0], [names[1], middle, names[3]], 120, record=True)
    assert [each.players for each in result.replays[:4]] == [
        list(np.roll(names, n)) for n in range(4)
    ]
    assert len({each.deal for each in result.replays[:4]}) == 1
    assert len({each.deal for each in result.replays}) == 30
    winners = [each.players[each.winners[0]] for each in result.replays]
    assert [share.agent for share in result.table] == names
    for share in result.table:
        assert share.interval[0] <= share.win_rate == winners.count(share.agent) / 120
    assert result.opponent == "bayesian, random, probabilistic"
    with pytest.raises(ValueError, match="set num_players=3"):
        play_match(game, "random", ["random", middle])


def test_eval_seats_a_mixed_table(dice):
    command = ["eval", "greedy", "--table", "raider", "random", "greedy", "--games", 8]
    (result,) = dice(*command, "--json").json()["results"]
    assert [share["agent"] for share in result["table"]] == ["greedy", "raider", "random", "greedy"]
    (row,) = csv.DictReader(io.StringIO(dice(*command, "--csv").out))
    assert float(row["opponent_1_win_rate"]) == result["table"][1]["win_rate"]
    assert "round the table" in dice(*command).out
    assert "2 other seats, not 3" in dice(*command, "--set", "env.num_players=3", status=2).err


def test_matches_take_whatever_load_agent_takes():
    run = SAMPLES / "v1" / "bluffers_run"
    assert play_match(bluffers.env(num_players=3), "pretrained", ["expert", "random"], 3).games == 3
    game = load_agent(run).game
    assert play_tournament(game, [run, "random"], 2).names == [str(run), "random"]
    assert exploitability(game, run, 0.01, method="bound").agent == str(run)


def test_seeds_give_the_same_results_across_batches():
    result = play_match(
        make_game("bluffers", num_players=3, num_dice=1), "bluffer", "random", 13_000, 7
    )
    assert [result.win_rate, *result.interval, *result.by_seat] == pytest.approx(PINNED, abs=1e-12)


def test_a_huge_match_starts_in_little_memory():
    def stop(games):
        raise KeyboardInterrupt

    game = make_game("bluffers", **SMALL)
    play_match(game, "random", "random", 2)
    tracemalloc.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            play_match(game, "random", "random", 10**8, progress=stop)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_eval_saves_before_it_prints(dice, monkeypatch):
    def closed(value):
        raise BrokenPipeError

    monkeypatch.setattr("dice_training.cli.output.print_json", closed)
    dice("eval", "bluffer", "--games", 2, "--json", "--save", "games.jsonl", status=1)
    assert len(read_replays("games.jsonl")) == 8


def test_an_agent_that_finished_no_game_has_no_rating(dice):
    command = ["tournament", "greedy", "random", "--set", "env.max_turns=2", "--games", 3]
    assert dice(*command, "--json").json()["ratings"][0] == {
        "agent": "greedy",
        "rating": None,
        "interval": None,
    }
    assert dice(*command).out.splitlines()[3].split()[:3] == ["greedy", "-", "-"]
    assert next(csv.DictReader(io.StringIO(dice(*command, "--csv").out)))["rating_low"] == ""


def test_the_unrated_leave_the_others_ratings_alone():
    matches = play_tournament(make_game("bluffers"), ["random", "bluffer", "bayesian"], 20).matches
    nothing = {"shares": np.zeros(20), "finished": np.zeros(20, bool)}
    matches |= {pair: replace(match, **nothing) for pair, match in matches.items() if 0 in pair}
    ratings, intervals = rate(matches, 3, 2, seed=0)
    alone, _ = rate({(0, 1): matches[1, 2], (1, 0): matches[2, 1]}, 2, 2, seed=0)
    assert np.isnan([ratings[0], *intervals[0]]).all()
    assert ratings[1:] == pytest.approx(alone)


@pytest.mark.parametrize(
    ("agent", "setting", "note"),
    [
        ("pretrained-v0", "num_players=7", "the number of players is 7 here, not 6"),
        ("pretrained-v1", "aces=plain", "aces is plain here, not wild"),
        (SAMPLES / "v2" / "by_face_run", "num_sides=8", "sides is 8 here"),
    ],
)
def test_a_by_face_network_plays_at_other_tables_with_a_note(agent, setting, note, dice):
    ran = dice("eval", agent, "--against", "bluffer", "--set", f"env.{setting}", "--games", 8)
    assert "trained for other rules" in ran.err
    assert note in ran.err


def test_a_network_for_six_is_strong_at_a_table_of_seven():
    with pytest.warns(UserWarning, match="trained for other rules"):
        result = play_match(bluffers.env(num_players=7), "pretrained-v0", "probabilistic", 140)
    assert result.interval[0] > 1 / 7


def test_a_plain_network_stays_at_its_table(dice):
    run = SAMPLES / "v1" / "bluffers_run"
    assert "was made for" in dice("eval", run, "--set", "env.num_players=5", status=2).err
    with pytest.raises(ValueError, match=r"train\(make_config\("):
        load_agent("pretrained-v1", make_game("dwarven", num_players=7))


@pytest.mark.parametrize("concurrency", [1, 2])
def test_matches_play_through_a_wrapper(concurrency, tmp_path):
    env = wrappers.OrderEnforcingWrapper(NoAceBids(bluffers.env(num_dice=2)))
    path = tmp_path / "games.jsonl"
    play_match(env, "random", AgentPlayer("random"), 40, save_to=path, concurrency=concurrency)
    bare = play_match(env.unwrapped, "random", "random", 40, record=True)
    assert names_of_moves(bare.replays) - names_of_moves(read_replays(path)) >= {"bid 2x1"}
    assert not any(name.endswith("x1") for name in names_of_moves(read_replays(path)))


def test_what_a_wrapper_plays_is_what_counts():
    class AlwaysCalls(wrappers.BaseWrapper):
        def step(self, action):
            can_call = action is not None and self.action_masks()[-1]
            super().step(self.action_id("call") if can_call else action)

    tournament = play_tournament(AlwaysCalls(bluffers.env()), ["random", "bluffer"], 4)
    assert {match.style["call_rate"] for match in tournament.matches.values()} == {1}


def test_games_that_a_wrapper_sets_up_are_played_and_not_recorded():
    class Rigged(wrappers.BaseWrapper):
        def reset(self, seed=None, options=None):
            super().reset(seed, {"dice": [[1] * 5, [2]]})

    env = Rigged(bluffers.env())
    assert list(play_match(env, "bayesian", "bayesian", 4).shares) == [1, 0, 1, 0]
    with pytest.raises(ValueError, match="cannot be replayed"):
        play_match(env, "bayesian", "bayesian", 4, record=True)


def test_what_cannot_honour_a_wrapper_refuses_it_unless_it_changes_nothing():
    env = NoAceBids(bluffers.env(**SMALL))
    for judge in (solve, lambda env: exploitability(env, "random")):
        with pytest.raises(ValueError, match="cannot honour the wrapper NoAceBids"):
            judge(env)
    single = gymnasium.make(gym_id("bluffers"), **SMALL)
    with pytest.raises(ValueError, match="cannot honour the wrapper TimeLimit"):
        play_match(gymnasium.wrappers.TimeLimit(single, 2), "random", "random")
    stock = wrappers.OrderEnforcingWrapper(wrappers.AssertOutOfBoundsWrapper(env.unwrapped))
    assert exploitability(stock, "random").exact
    rates = {
        play_match(each, "random", "random", 99).win_rate for each in (stock, single, env.game)
    }
    assert len(rates) == 1


def test_the_text_interface_speaks_through_wrappers():
    class Masked(gymnasium.Wrapper):
        def action_masks(self):
            return without_aces(self.unwrapped.game, self.unwrapped.action_masks())

    class MaskedInInfo(gymnasium.Wrapper):
        def step(self, action):
            *outcome, info = super().step(action)
            return *outcome, {"action_mask": without_aces(self.unwrapped.game, info["action_mask"])}

    single = gymnasium.make(gym_id("bluffers"))
    for env in (NoAceBids(bluffers.env()), gymnasium.wrappers.TimeLimit(Masked(single), 9)):
        env.reset(seed=0)
        text = TextInterface(env)
        assert "x1" not in text.prompt().splitlines()[-1]
        with pytest.raises(ReplyError, match="not legal"):
            text.parse("nine aces")
    with pytest.raises(ValueError, match="cannot honour the wrapper MaskedInInfo"):
        TextInterface(MaskedInInfo(single))
