import csv
import io
import math

import numpy as np
import pytest
from omegaconf import OmegaConf

from dice_envs import AgentError, make_bot, make_game
from dice_training import play_match, play_tournament
from dice_training.evaluation.matches import MatchResult
from dice_training.evaluation.ratings import rate
from dice_training.intervals import win_interval
from helpers import both_games


def simulated_match(generator, groups, seats, strength, luck):
    """With chance `luck`, a set of rolls decides its games for one seat, whoever sits there."""
    by_skill = generator.random((groups, seats)) < strength
    by_rolls = generator.integers(seats, size=(groups, 1)) == np.arange(seats)
    shares = np.where(generator.random((groups, 1)) < luck, by_rolls, by_skill)
    return shares.ravel().astype(float), np.repeat(np.arange(groups), seats)


@pytest.mark.parametrize(
    ("groups", "seats", "strength", "luck"),
    [(500, 2, 0.6, 0), (500, 2, 0.6, 0.7), (300, 4, 0.3, 0.5), (50, 3, 0.5, 0), (500, 2, 0.98, 0)],
)
def test_intervals_cover_the_truth_about_95_percent_of_the_time(groups, seats, strength, luck):
    generator, truth = np.random.default_rng(0), luck / seats + (1 - luck) * strength
    intervals = [
        win_interval(*simulated_match(generator, groups, seats, strength, luck))
        for _ in range(2000)
    ]
    most = 0.98 if strength > 0.95 else 0.97  # Few losses get the exact interval, which is wider.
    assert 0.935 < np.mean([low <= truth <= high for low, high in intervals]) < most


def test_pairing_narrows_the_interval_and_a_clean_sweep_still_has_one():
    shares, groups = simulated_match(np.random.default_rng(0), 1000, 2, 0.5, 0.75)
    paired, unpaired = (np.ptp(win_interval(shares, each)) for each in (groups, np.arange(2000)))
    assert paired == pytest.approx(unpaired / 2, rel=0.15)
    low, high = win_interval(np.ones(20), np.arange(20) // 2)
    assert 0.6 < low < 0.85
    assert high == 1


@pytest.mark.parametrize(("name", "players"), [("bluffers", 2), ("bluffers", 5), ("dwarven", 3)])
def test_an_agent_against_itself_gets_an_even_share(name, players):
    game = make_game(name, num_players=players)
    exact = play_match(game, game.default_bot, game.default_bot, 300)
    assert exact.win_rate == pytest.approx(1 / players)  # the same rolls and the same moves
    assert sum(exact.by_seat) == pytest.approx(1)
    noisy = play_match(game, "random", "random", 6000)
    # Twice the margin, since one seed in twenty falls outside a 95% interval.
    even = (1 - noisy.unfinished / 6000) / players
    assert noisy.win_rate == pytest.approx(even, abs=np.ptp(noisy.interval))


@pytest.mark.parametrize(
    ("name", "agent", "opponent"),
    [
        ("bluffers", "bayesian", "population"),
        ("bluffers", "bluffer", ["profiler", "random"]),
        ("dwarven", "random", "raider"),
    ],
)
def test_a_longer_match_begins_with_the_games_of_a_shorter_one(name, agent, opponent):
    game = make_game(name, num_players=3)
    short, long = (play_match(game, agent, opponent, n, 3, record=True) for n in (20, 40))
    assert [each.to_json() for each in short.replays] == [
        each.to_json() for each in long.replays[:20]
    ]


def test_unfinished_games_are_counted_apart_and_win_nothing():
    result = play_match(make_game("dwarven", max_turns=2), "greedy", "random", 31)
    assert (result.games, result.unfinished, result.win_rate) == (31, 31, 0)


def test_style_counts_what_an_agent_does():
    class Reckless:
        def probabilities(self, observations, action_masks):
            last_legal = action_masks.shape[1] - 1 - action_masks[:, ::-1].argmax(axis=1)
            return np.eye(action_masks.shape[1])[last_legal]

    game = make_game("bluffers", num_dice=1, aces="plain")
    style = play_match(game, Reckless(), Reckless(), 20_000).style
    assert style == pytest.approx(
        {"bluff_rate": 1, "call_rate": 1, "right_call_rate": 35 / 36}, abs=0.005
    )


def _raises(masks):
    raise KeyError("oops")


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (_raises, "raised KeyError"),
        (lambda masks: masks * np.nan, "NaN"),
        (lambda masks: masks[:, 1:], "shape"),
        (lambda masks: None, "shape"),
        (lambda masks: np.ones(masks.shape) / masks.shape[1], "illegal action"),
        (lambda masks: masks * 0.0, "sum to 0"),
    ],
)
def test_a_faulty_agent_is_named_with_its_position(answer, message):
    class Faulty:
        def probabilities(self, observations, action_masks):
            return answer(action_masks)

    with pytest.raises(AgentError, match=rf"(?s)'Faulty' .*{message}.*\(you\) has 5 dice"):
        play_match(make_game("bluffers"), "random", Faulty(), 10)


def test_agents_for_different_games_are_refused(tiny_run, dice):
    with pytest.raises(ValueError, match="Dwarven Dice, not Bluffer's Dice"):
        play_match(make_game("bluffers"), make_bot("random", make_game("dwarven")), "random")
    assert "not 'greedy'" in dice("tournament", tiny_run, "greedy", status=2).err


@pytest.mark.parametrize("players", [2, 4])
def test_ratings_recover_known_strengths(players):
    generator, strengths, matches = np.random.default_rng(0), [0.5, 1, 2], {}
    for one, others in [(a, b) for a in range(3) for b in range(3) if a != b]:
        chance = strengths[one] / (strengths[one] + (players - 1) * strengths[others])
        shares, groups = simulated_match(generator, 2000, players, chance, 0)
        finished = np.ones(len(shares), bool)
        matches[one, others] = MatchResult(*[None] * 8, shares, finished, groups, [])
    ratings, intervals = rate(matches, 3, players, seed=0)
    truth = 400 * math.log10(2) * np.array([-1, 0, 1])
    assert ratings == pytest.approx(truth, abs=8)
    assert np.ptp(intervals, axis=1) == pytest.approx(8, abs=4)


def test_a_tournament_ranks_the_bots():
    result = play_tournament(
        make_game("bluffers"), ["random", "bayesian", "bluffer", "random"], 200
    )
    assert [rating.agent for rating in result.ratings][:2] == ["bayesian", "bluffer"]
    assert result.names[3] == "random (2)"
    assert result.cross_table()[1][0] > 0.95


@both_games
def test_eval_prints_a_table_json_or_csv(name, dice):
    arguments = ["eval", "random", "--game", name, "--set", "env.num_players=4", "--games", "1e1"]
    results = dice(*arguments, "--json").json()["results"]
    assert [result["opponent"] for result in results] == list(make_game(name).bots)
    assert results[0].keys() >= {"games", "win_rate", "interval", "unfinished", "by_seat", "style"}
    rows = list(csv.DictReader(io.StringIO(dice(*arguments, "--csv").out)))
    assert [float(row["win_rate"]) for row in rows] == [result["win_rate"] for result in results]
    assert "an even share is 25.0%" in dice(*arguments).out


def test_a_tournament_takes_all_the_checkpoints_of_a_run(tiny_run, dice):
    result = dice(
        "tournament", tiny_run, "bluffer", "--all-checkpoints", "--games", 10, "--json"
    ).json()
    assert [name[-4:] for name in result["agents"]] == ["2048", "4096", "ffer"]
    assert "Elo" in dice("tournament", tiny_run, "--games", 10).out


def test_a_users_agent_plays_and_its_name_stays_text(dice, tmp_path, monkeypatch):
    source = "import dice_envs\ndef make(env):\n  bot = dice_envs.make_bot('random', env)\n"
    (tmp_path / "my_bot.py").write_text(source + "  bot.name = '=1+1'\n  return bot\n")
    monkeypatch.syspath_prepend(tmp_path)
    out = dice("tournament", "my_bot:make", "bluffer", "--games", 4, "--csv").out
    assert [row[:2] for row in csv.reader(io.StringIO(out))][1] == ["'=1+1", "bluffer"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["eval", "random"], "--game"),
        (["eval", "probabilstic"], "did you mean 'probabilistic'"),
        (["eval", "greedy", "--games", "0"], "games must be"),
        (["eval", "greedy", "--seed", "-1"], "seed must be"),
        (["eval", "greedy", "--set", "seed=1"], "env.num_players"),
        (["eval", "nowhere:make", "--game", "dwarven"], "No module named 'nowhere'"),
        (["eval", "."], "not a run"),
        (["tournament", "greedy"], "at least two"),
        (["report", "nowhere"], "not a run"),
        (["replay", "nowhere"], "No such file"),
        (["bench", "engine"], "did you mean 'engines'"),
    ],
)
def test_a_mistake_gets_a_short_message(arguments, message, dice):
    assert message in dice(*arguments, status=2).err


@pytest.mark.parametrize(
    "command",
    [
        "train bluffers_quick ppo.learning_rate=1e-3",
        "eval bluffer env.num_players=3",
        "eval bluffer --against random env.num_players=3",
        "eval bluffer --set env.num_dice=1 --json env.num_players=3",
        "tournament bluffer random env.num_players=3",
        "play env.num_players=3",
    ],
)
def test_a_setting_without_its_flag_gets_a_hint(command, dice):
    assert f"as in: --set {command.split()[-1]}\n" in dice(*command.split(), status=2).err


def test_the_hint_about_settings_comes_only_where_it_helps(dice, tmp_path):
    assert "has no --set" in dice("replay", "games.jsonl", "seat=1", status=2).err
    (tmp_path / "rate=0.1").mkdir()
    assert "--set" not in dice("eval", "rate=0.1", status=2).err


def test_any_sequence_or_mapping_lists_the_agents():
    game = make_game("bluffers", num_players=3, num_dice=1)
    listed = OmegaConf.create({"table": ["bluffer", "random"], "named": {"a": "bluffer"}})
    assert play_match(game, "random", listed.table, 3).opponent == "bluffer, random"
    assert play_tournament(game, listed.table, 3).names == ["bluffer", "random"]
    listed.named.b = "random"
    assert play_tournament(game, listed.named, 3).names == ["a", "b"]
