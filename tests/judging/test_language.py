import csv
import io
import json
import shutil
import threading

import pytest

from dice_envs import AgentError, LanguagePlayer, make_game
from dice_training import play_match, play_tournament, read_replays, replay_arrays, save_replays
from helpers import ROOT, SAMPLES, both_games
from stand_in import chat_server, first_legal_move

SMALL = {"num_dice": 1}


def rambling(messages):
    return "I could call, or bid three fours."


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@both_games
def test_a_model_plays_and_is_told_what_happened(name):
    player = LanguagePlayer(first_legal_move, history=3)
    result = play_match(make_game(name), player, "random", 1, record=True)
    assert (result.invalid_replies, result.unfinished) == (0, 0)
    system, user, reply = result.replays[0].transcripts[0][-1]["messages"]
    assert system["content"].startswith("You are player_0. ")
    assert len(user["content"].split("\n\n")[0].splitlines()) == 1 + 3
    assert "player_0 (you)" in user["content"]
    assert reply["role"] == "assistant"


def test_a_model_plays_a_game_from_outside(own_game):
    result = play_match(own_game().Pig(target=10), LanguagePlayer(first_legal_move), "random", 2)
    assert (result.invalid_replies, result.unfinished) == (0, 0)


def test_a_refused_reply_is_answered_with_the_reason():
    def second_time_lucky(messages):
        if len(messages) == 2:
            return "Move: bid 99x2"
        assert "'bid 99x2' is not legal now" in messages[-1]["content"]
        return first_legal_move(messages)

    result = play_match(
        make_game("bluffers"), "random", LanguagePlayer(second_time_lucky), 1, record=True
    )
    moves = result.replays[0].transcripts[1]
    assert [share.invalid_replies for share in result.table] == [0, len(moves)]
    assert not any(move["fallback"] for move in moves)


def test_the_fallback_is_seeded_and_counted_whatever_the_concurrency():
    def match(concurrency):
        calls = []
        player = LanguagePlayer(lambda messages: calls.append(1), retries=2)
        result = play_match(
            make_game("bluffers"), player, "bluffer", 12, record=True, concurrency=concurrency
        )
        moves = [
            move
            for replay in result.replays
            for each in replay.transcripts.values()
            for move in each
        ]
        assert result.invalid_replies == len(calls) == 3 * len(moves)
        return result.summary(), [each.actions for each in result.replays]

    assert match(1) == match(5)


def test_every_output_shows_the_fallback_moves_of_every_seat(dice, tmp_path, monkeypatch):
    source = "from dice_envs import *\nmake = LanguagePlayer(lambda messages: '', name='mute')"
    (tmp_path / "mute_model.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    name, small = "mute (mostly fallback moves)", ["--games", 3, "--set", "env.num_dice=1"]
    command = ["eval", "bluffer", "--against", "mute_model:make", *small, "env.num_players=3"]
    (result,) = dice(*command, "--json").json()["results"]
    assert (result["agent"], result["opponent"], result["fallback_share"]) == ("bluffer", name, 0)
    assert [each["fallback_share"] for each in result["table"]] == [0, 1, 1]
    (row,) = csv.DictReader(io.StringIO(dice(*command, "--csv").out))
    assert [value for key, value in row.items() if "fallback" in key] == ["0.0", "1.0", "1.0"]
    shown = dice(*command).out.splitlines()[-3:]
    assert [line.split()[-1] for line in shown] == ["0.0%", "100.0%", "100.0%"]

    command = ["tournament", "mute_model:make", "bluffer", *small]
    summary = dice(*command, "--json").json()
    assert (summary["agents"], summary["fallback_shares"]) == ([name, "bluffer"], [1, 0])
    rows = csv.DictReader(io.StringIO(dice(*command, "--csv").out))
    assert [(row["fallback_share"], row["opponent_1_fallback_share"]) for row in rows] == [
        ("1.0", "0.0"),
        ("0.0", "1.0"),
    ]
    shown = dice(*command).out.splitlines()
    assert next(line for line in shown if line.startswith(name)).endswith("100.0%")

    players = ["bluffer", LanguagePlayer(rambling, name="mute")]
    tournament = play_tournament(make_game("bluffers", **SMALL), players, 2)
    for page in (tournament._repr_html_(), tournament.matches[0, 1]._repr_html_()):
        assert page.split(f"<td>{name}</td>")[1].split("</tr>")[0].endswith("<td>100.0%</td>")


@pytest.mark.parametrize(("period", "is_named"), [(1, True), (3, False)])
def test_the_name_says_so_only_when_most_moves_were_fallbacks(period, is_named):
    calls = []

    def complete(messages):
        calls.append(messages)
        return first_legal_move(messages) if len(calls) % period else ""

    result = play_match(make_game("bluffers"), LanguagePlayer(complete, 0, name="m"), "random", 2)
    assert result.fallback_share == (len(calls) // period) / len(calls)
    assert result.agent == "m" + " (mostly fallback moves)" * is_named


def test_eight_games_are_in_flight_at_once():
    everyone, arrived = threading.Barrier(8, timeout=60), threading.local()

    def complete(messages):
        if not vars(arrived):
            arrived.number = everyone.wait()
        return first_legal_move(messages)

    assert (
        play_match(
            make_game("bluffers"), LanguagePlayer(complete), "random", 16, concurrency=8
        ).games
        == 16
    )


def test_a_forfeit_loses_and_its_game_can_be_replayed(dice, tmp_path):
    player, path = LanguagePlayer(rambling, on_invalid="forfeit"), tmp_path / "games.jsonl"
    result = play_match(make_game("bluffers"), player, "probabilistic", 4, save_to=path)
    assert (result.win_rate, result.invalid_replies, result.unfinished) == (0, 8, 0)
    assert "player_0 forfeits.\nplayer_1 wins." in dice("replay", path).out
    arrays = replay_arrays(read_replays(path))
    assert arrays["terminated"].tolist() == [True, True]  # the bot opened in half of the games
    assert arrays["rewards"][[0, 1], arrays["seats"]].tolist() == [1, 1]
    assert arrays["action_masks"][[0, 1], arrays["actions"]].all()


@pytest.mark.parametrize(
    ("complete", "message"),
    [(lambda messages: {}["key"], "raised KeyError"), (lambda messages: {}, "the reply's text")],
)
def test_a_broken_connection_is_no_invalid_reply(complete, message):
    with pytest.raises(AgentError, match=f"'mine' .*{message}"):
        play_match(make_game("bluffers"), LanguagePlayer(complete, name="mine"), "random", 2)


@pytest.mark.parametrize("arguments", [["gpt"], [rambling, -1], [rambling, 1, "skip"]])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(ValueError, match="must be"):
        LanguagePlayer(*arguments)


def test_transcripts_keep_their_format_and_overwrite_nothing(tmp_path):
    sample = SAMPLES / "v2" / "model.transcripts.jsonl"
    beside = shutil.copy(sample, tmp_path)
    game = make_game("bluffers", **SMALL)
    replays = play_match(game, LanguagePlayer(rambling), "random", 1, record=True).replays
    save_replays(tmp_path / "model.jsonl", replays)
    old, new = lines(tmp_path / sample.name)
    assert (old["version"], old.keys(), old["moves"][0].keys()) == (
        new["version"],
        new.keys(),
        new["moves"][0].keys(),
    )
    with open(beside, "w") as file:
        file.write("my notes\n")
    with pytest.raises(ValueError, match="not a transcript file"):
        save_replays(tmp_path / "model.jsonl", replays)
    assert len(read_replays(tmp_path / "model.jsonl")) == 1


def test_the_example_talks_to_a_server_and_its_transcripts_are_saved(dice, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "examples")
    command = ["eval", "language_model:player", "--against", "bluffer", "--games", 4]
    with chat_server() as requests:
        (result,) = dice(*command, "--concurrency", 4, "--save", "g.jsonl", "--json").json()[
            "results"
        ]
    assert (result["agent"], result["invalid_replies"]) == ("stand-in", 0)
    assert {(each["path"], each["model"]) for each in requests} == {
        ("/v1/chat/completions", "stand-in")
    }
    games, transcripts = lines(tmp_path / "g.jsonl"), lines(tmp_path / "g.transcripts.jsonl")
    assert [each["actions"] for each in games] == [each["actions"] for each in transcripts]
    assert {each["match"]["number"]: each["seat"] for each in transcripts} == {
        number: number % 2 for number in range(4)
    }
    assert sum(len(each["moves"]) for each in transcripts) == len(requests)
