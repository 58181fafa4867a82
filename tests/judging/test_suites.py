"""The held-out opponents, the shipped suites, and users' suite files."""

import re

import pytest

from dice_envs import make_game
from dice_training import exploitability, load_agent, load_config, play_match, score
from dice_training.config import shipped_configs
from dice_training.games.record import NEWEST_VERSION
from dice_training.games.registry import RECORDS, record_of
from dice_training.scores.baselines import baselines_of
from dice_training.scores.suites import digest_of, load_suite, shipped_suites, suite_for
from helpers import ROOT

HELD_OUT = [(game.name, name) for game, record in RECORDS.items() for name in record.held_out]
SUITES = shipped_suites()
# For each suite, the digests of its scenarios and of the moves in their first games. These never
# change. If this test fails, undo the change, or make it under a new name and a new version.
PINNED = {
    "bluffers-1die-v1": ("fa2783c18bf7b4a4", "0d257f382804b80b"),
    "bluffers-2p-v1": ("03226369faf4e967", "a6885c26443d56c1"),
    "bluffers-3p-v1": ("9eeca054b1516874", "3920116aadddbd7f"),
    "bluffers-4p-v1": ("69b471b7edfd6b84", "5d6a64723bf802e5"),
    "bluffers-5p-v1": ("6e726b0420d22892", "d34ccc7db186fd1f"),
    "bluffers-6p-v1": ("56d23f7d74eb109f", "2cba00cf680744b3"),
    "bluffers-all-v1": ("bafa0c380342320f", "40adde10161979fd"),
    "perudo-4p-v1": ("7e63e5841ca1efbf", "767ad31a0b1fb5b4"),
    "dwarven-2p-v1": ("3963fd23a46acec2", "4e0c4256a9a5a27a"),
    "dwarven-3p-v1": ("bcff768bf25abd57", "d93a1f40221e7f0f"),
    "dwarven-4p-v1": ("00e722bb10a071d1", "00f9eda87065b1cb"),
    "dwarven-5p-v1": ("af96e716b235c738", "3c22b10b4bcef3e0"),
    "dwarven-all-v1": ("8486bbf3f76a7fa2", "010df83bbc95f8f9"),
}
ODD_RULES = {
    "bluffers": [
        {"num_players": 3, "num_dice": [1, 3, 2], "num_sides": 2, "spot_on": "regain"},
        {"num_players": 4, "num_dice": 2, "palifico": True, "raise_rule": "face_first"},
        {"num_players": 16, "num_dice": 1, "num_sides": 12, "spot_on": "others_lose"},
        {"num_dice": 10, "aces": "wild_no_bid", "raise_rule": "monotone", "single_round": True},
    ],
    "dwarven": [{"num_players": 8, "finish_last_turn": True, "reward": "dense"}, {"max_turns": 3}],
}


def first_moves(suite):
    """Those of an agent whose probabilities are exact, so that no rounding can change a move."""
    agent = next(iter(record_of(suite.game).held_out))
    return [
        replay.actions
        for each in suite.scenarios
        for replay in play_match(
            each.game, agent, each.opponents, 6, suite.seed_of(each), record=True
        ).replays
    ]


@pytest.mark.parametrize("name", SUITES)
def test_a_suites_games_never_change(name):
    assert (SUITES[name].digest(), digest_of(first_moves(SUITES[name]))) == PINNED[name]


@pytest.mark.parametrize("name", SUITES)
def test_a_suite_has_baselines_from_the_best_bot_and_the_newest_network(name):
    bot, network, *_ = baselines = baselines_of(SUITES[name])
    assert bot["agent"] == list(SUITES[name].game.bots)[-1]
    assert network["agent"] == f"pretrained-v{NEWEST_VERSION}"
    for each in baselines:
        assert each["interval"][0] < each["score"] < each["interval"][1]
        assert 0 < each["exploiter"]["win_rate"] <= 1


def test_every_pinned_suite_still_ships_and_seats_only_held_out_opponents():
    assert SUITES.keys() == PINNED.keys()
    for suite in SUITES.values():
        tables = [each.opponents for each in suite.scenarios]
        names = {name for each in tables for name in ([each] if isinstance(each, str) else each)}
        assert names == record_of(suite.game).held_out.keys()
        assert not names & suite.game.bots.keys()
        assert suite.game.num_players == 2 or any(len({*e}) > 1 for e in tables if type(e) is list)


def test_no_shipped_config_names_a_held_out_opponent():
    names = "|".join(name for _, name in HELD_OUT)
    for path in [*shipped_configs().values(), *ROOT.glob("configs/sweeps/*.yaml")]:
        assert not re.search(rf"\b({names})\b", path.read_text())


@pytest.mark.parametrize(("game", "name"), HELD_OUT)
def test_a_held_out_opponent_beats_random_and_plays_any_rules(game, name):
    assert play_match(make_game(game, num_players=2), name, "random", 40).interval[0] > 0.6
    for options in ODD_RULES[game]:
        assert play_match(make_game(game, **options), name, name, 2).table[0].moves > 0


@pytest.mark.parametrize(
    ("game", "name", "bot"),
    [
        ("bluffers", "counter", "probabilistic"),
        ("bluffers", "sampler", "probabilistic"),
        ("dwarven", "miser", "raider"),
        ("dwarven", "simulator", "raider"),
    ],
)
def test_some_held_out_opponents_beat_a_good_bot(game, name, bot):
    assert play_match(make_game(game, num_players=3), name, bot, 300).interval[0] > 1 / 3


def test_the_profiler_learns_who_bids_what_they_lack():
    game = make_game("bluffers")
    profiler, leans = load_agent("profiler", game), {}
    for rival in ("counter", "trapper"):
        found = []
        for seed in range(20):
            play_match(game, profiler, rival, 1, seed)
            found.append(profiler._surplus[1] / profiler._dice[1])
        leans[rival] = sum(found) / len(found)
    assert leans["counter"] > leans["trapper"] + 0.05


def test_a_held_out_opponent_names_its_game(dice):
    assert dice("eval", "hound", "--against", "miser", "--games", 3, "--json").json()["results"]
    error = dice("eval", "hound", "--game", "bluffers", status=2).err
    assert "hound plays Dwarven Dice, not Bluffer's Dice" in error


def test_each_table_has_its_suite():
    assert suite_for(load_config("perudo").make_game()).name == "perudo-4p-v1"
    assert suite_for(make_game("dwarven", reward="dense")).name == "dwarven-3p-v1"
    assert load_suite("Bluffers-6p").name == "bluffers-6p-v1"
    borrowed = suite_for(make_game("bluffers", num_players=9))
    assert (borrowed.name, borrowed.is_standard) == ("bluffers-custom", False)
    assert {each.game.num_players for each in borrowed.scenarios} == {9}


def test_the_suites_are_listed(dice):
    assert [each["name"] for each in dice("score", "--list", "--json").json()] == list(SUITES)
    for text in (dice("score", "--list").out, dice("score", "x", "--suite", "y", status=2).err):
        assert all(name in text for name in SUITES)
    assert all(name in (ROOT / "docs" / "scores.md").read_text() for name in SUITES)


def test_the_manuals_suite_reads_alike_however_it_is_saved(tmp_path):
    text = re.search(r"```yml\n(.*?)```", (ROOT / "docs" / "scores.md").read_text(), re.S)[1]
    (clean := tmp_path / "clean.yaml").write_text(text)
    typed = text.replace("bayesian", "Bayesian").replace("1200", "'1.2e3'").replace("\n", "\r\n")
    (saved := tmp_path / "saved.yaml").write_bytes(typed.encode("utf-8-sig"))
    assert load_suite(saved).digest() == load_suite(clean).digest()
    result = score("random", clean, games=3, exploiter_games=0, processes=1)
    assert result.agents[0].score is not None
    assert not result.suite["standard"]


GOOD = "game: bluffers\nscenarios:\n  a: {opponents: random}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the suite is empty"),
        ("game: bluffers", "'scenarios' is missing"),
        ("game: bluffers\nscenarios: []", "scenarios should name at least one"),
        (GOOD.replace("game: bluffers", ""), "'game' is missing; choose one of"),
        (GOOD.replace("bluffers", "bluffer"), "did you mean 'bluffers'"),
        (GOOD + "  a: {opponents: bluffer}", "line 4: the key 'a' repeats line 3"),
        (GOOD + "gams: 3", "unknown key 'gams' (did you mean 'games'?)"),
        (GOOD + "  b: {oponents: x}", "'scenarios.b.oponents' (did you mean 'opponents'?)"),
        (GOOD + "exploiter: {seconds: 3}", "'exploiter.seconds' (use games, env)"),
        (GOOD + "games: 0", "games should be greater than or equal to 1"),
        (GOOD + "games: 1.5", "games should be a whole number"),
        (GOOD + "  b: {opponents: [3]}", "name one agent, or list one for each other seat"),
        (GOOD + "  b: {opponents: bayesain}", "did you mean 'bayesian'"),
        (GOOD + "  b: {opponents: [random], env: {num_players: 3}}", "2 other seats, not 1"),
        (GOOD + "env: {num_dice: 99}", "scenarios.a: num_dice must be"),
        (GOOD + "seed: !!python/object/apply:os.getcwd []", "is not allowed"),
    ],
)
def test_a_bad_suite_file_is_refused_with_the_place(text, message, dice, tmp_path):
    (tmp_path / "mine.yaml").write_text(text)
    error = dice("score", "random", "--suite", "mine.yaml", status=2).err
    assert message in error
    assert "mine" in error


@pytest.mark.slow
def test_a_users_game_takes_a_suite_of_their_own(own_game, dice, tmp_path):
    assert "has no shipped suite" in dice("score", "random", "--game", "own_game:Pig", status=2).err
    (tmp_path / "pig.yaml").write_text(GOOD.replace("bluffers", "own_game:Pig") + "games: 20")
    result = dice("score", "random", "--suite", "pig.yaml", "--json").json()
    low, high = result["agents"][0]["interval"]
    assert (result["suite"]["name"], result["provenance"]["game"]) == ("pig-v1", "pig")
    assert low < 0 < high


def test_the_one_die_suites_exploiter_is_exact(dice):
    (found,) = dice("score", "bayesian", "--suite", "bluffers-1die", "--games", 2, "--json").json()[
        "agents"
    ]
    exact = exploitability(SUITES["bluffers-1die-v1"].game, "bayesian", method="exact")
    assert found["exploiter"]["interval"] == pytest.approx([exact.best_response_win_rate] * 2)
