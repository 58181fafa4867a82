import io
import json
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from dice_envs import make_game
from dice_training import play_match, read_replays, replay_arrays, save_replays
from helpers import SAMPLES, both_games, watch_replays


@both_games
def test_saved_games_replay_to_the_same_results(name, tmp_path):
    match = play_match(make_game(name, num_players=3), "random", "random", 12, record=True)
    save_replays(tmp_path / "g.jsonl", match.replays[:5])
    save_replays(tmp_path / "g.jsonl", match.replays[5:])
    replays = read_replays(tmp_path / "g.jsonl")
    shares = [(n % 3 in r.winners) / max(1, len(r.winners)) for n, r in enumerate(replays)]
    assert shares == match.shares.tolist()

    arrays = replay_arrays(replays)
    rows = sum(len(replay.actions) for replay in replays)
    assert {len(array) for array in arrays.values()} == {rows}
    assert arrays["action_masks"][np.arange(rows), arrays["actions"]].all()
    ends = arrays["terminated"] | arrays["truncated"]
    assert arrays["games"][ends].tolist() == list(range(12))
    assert arrays["rewards"][ends][np.arange(12), np.arange(12) % 3] == pytest.approx(
        (3 * match.shares - 1) / 2
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda game: json.dumps(game)[:-9], "damaged"),
        (lambda game: "[]", "not a dice-envs replay"),
        (lambda game: game | {"version": 2}, "newer"),
        (lambda game: game | {"actions": [60]}, "move 1: .*not legal"),
        (lambda game: game | {"actions": [0.5]}, "move 1: .*whole number"),
        (lambda game: game | {"actions": game["actions"][:-1]}, "stop before"),
        (lambda game: game | {"actions": [*game["actions"], 0]}, "after the end"),
        (lambda game: game | {"winners": []}, "give the win to"),
        (lambda game: game | {"players": ["one"]}, "2 names"),
        (lambda game: game | {"deal": None}, "damaged"),
    ],
)
def test_a_bad_replay_is_passed_over_with_its_line(damage, message, tmp_path):
    line = (
        play_match(make_game("bluffers"), "random", "random", 1, record=True).replays[0].to_json()
    )
    bad = damage(json.loads(line))
    (tmp_path / "g.jsonl").write_text(
        f"{line}\n\n{bad if isinstance(bad, str) else json.dumps(bad)}"
    )
    with pytest.warns(UserWarning, match=f"line 3.*{message}"):
        assert [replay.to_json() for replay in read_replays(tmp_path / "g.jsonl")] == [line]
    (tmp_path / "g.jsonl").write_text(bad if isinstance(bad, str) else json.dumps(bad))
    with pytest.raises(ValueError, match=f"line 1.*{message}"):
        read_replays(tmp_path / "g.jsonl")


@pytest.mark.parametrize("kept", [5, 150, -20])
def test_a_half_written_line_locks_nothing(kept, dice, tmp_path, monkeypatch):
    save = ["eval", "bluffer", "--against", "random", "--games", 3, "--save", "g.jsonl"]
    dice(*save)
    replays = read_replays("g.jsonl")
    lines = (whole := (tmp_path / "g.jsonl").read_bytes())[:kept].count(b"\n")
    (tmp_path / "g.jsonl").write_bytes(whole[:kept])
    dice(*save)
    assert (tmp_path / "g.jsonl").read_bytes() == whole
    (tmp_path / "g.jsonl").write_bytes(whole[:kept])
    save_replays("g.jsonl", replays)
    played = watch_replays(monkeypatch)
    shown = dice("replay", "g.jsonl", "--number", lines + 3)
    assert shown.out.startswith(f"Game {lines + 3} of {lines + 3}")
    assert f"dice: warning: g.jsonl, line {lines + 1} is damaged" in shown.err
    assert [replay.to_json() for replay in played] == [replays[-1].to_json()]


def test_a_replay_file_reads_as_editors_save_it(tmp_path):
    text, path = (SAMPLES / "v1" / "games.jsonl").read_text(), tmp_path / "g.jsonl"
    path.write_bytes(text.replace("\n", "\r\n\r\n").rstrip().encode("utf-8-sig"))
    save_replays(path, read_replays(path))
    clean = [replay.to_json() for replay in read_replays(SAMPLES / "v1" / "games.jsonl")]
    assert len(clean) == len(text.splitlines())
    assert [replay.to_json() for replay in read_replays(path)] == 2 * clean
    path.write_bytes(text.encode("utf-16"))
    for use in (read_replays, lambda path: save_replays(path, [])):
        with pytest.raises(ValueError, match="UTF-8"):
            use(path)


def test_arrays_need_little_more_memory_than_they_hold():
    replays = play_match(make_game("bluffers"), "bluffer", "bluffer", 100, record=True).replays
    replay_arrays(replays[:1])
    tracemalloc.start()
    arrays = replay_arrays(replays)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.1 * sum(array.nbytes for array in arrays.values())


def test_games_are_never_added_to_another_kind_of_file(dice, tmp_path):
    (tmp_path / "notes.txt").write_text("mine\n")
    dice("eval", "greedy", "--save", "notes.txt", status=2)
    assert (tmp_path / "notes.txt").read_text() == "mine\n"


def test_the_command_steps_through_a_game_or_converts_it(dice):
    options = ["--set", "env.num_dice=2", "--games", 2, "--save", "g.jsonl"]
    dice("eval", "bluffer", "--against", "random", *options)
    replay = read_replays("g.jsonl")[1]
    out = dice("replay", "g.jsonl", "--number", 2, "--seat", 1).out
    assert out.endswith(f"player_{replay.winners[0]} wins.\n")
    assert "player_0 has 2 dice\n" in out
    dice("replay", "g.jsonl", "--number", 2, "--gif", "g.gif")
    assert Image.open("g.gif").n_frames == len(replay.actions) + 1
    dice("replay", "g.jsonl", "--arrays", "g.npz")
    assert np.load("g.npz")["games"][-1] == 1


@pytest.mark.parametrize(
    ("name", "replies"),
    [
        ("bluffers", "hint\nrules\nnonsense\nbluff!\ntwo sixes\n"),
        ("dwarven", "hint\nnonsense\npass\nroll\n"),
    ],
)
def test_a_game_can_be_played_in_the_terminal(name, replies, dice, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(replies * 300))
    bot = make_game(name).default_bot
    out = dice("play", name, "--against", bot, "--coach", bot, "--seed", 1, "--save", "g.jsonl").out
    assert "100.0% " in out
    assert "That is not a move of this game." in out
    (replay,) = read_replays("g.jsonl")
    assert out.endswith("You win!\n" if 0 in replay.winners else "You lose.\n")
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    assert "You left" in dice("play", name, "--against", bot, bot, "--coach", bot).out
