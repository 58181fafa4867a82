"""Saved games as data: deals, Minari's episodes, reopened positions, and transcripts."""

import dataclasses
import json
import runpy
import shutil
import sys

import minari
import numpy as np
import pytest

from dice_envs import LanguagePlayer, make_game
from dice_training import (
    export_minari,
    play_match,
    read_replays,
    read_transcripts,
    replay_arrays,
    save_replays,
)
from helpers import ROOT, SAMPLES, both_games, watch_replays
from stand_in import first_legal_move

TABLES = [
    ("bluffers", {"num_dice": 2, "reward": "dense", "eliminated": "terminate"}),
    ("dwarven", {"max_turns": 4}),
]
every_table = pytest.mark.parametrize(("name", "options"), TABLES, ids=["out early", "truncated"])


def games_of(name, count=3, **options):
    game = make_game(name, **{"num_players": 3} | options)
    return play_match(game, "random", "random", count, record=True).replays


@pytest.fixture(autouse=True)
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    return tmp_path / "datasets"


def test_games_with_the_same_rolls_have_one_deal():
    replays = games_of("bluffers", 6, num_players=2)
    arrays = replay_arrays(replays)
    firsts = np.unique(arrays["games"], return_index=True)[1]
    assert arrays["deals"][firsts].tolist() == [replay.deal for replay in replays]
    openings = arrays["observations"][firsts]
    assert (openings[::2] == openings[1::2]).all() and len(set(arrays["deals"])) == 3


@every_table
def test_any_position_reopens_and_goes_on_as_the_game_did(name, options):
    (replay,) = games_of(name, 1, **options)
    arrays = replay_arrays([replay])
    for move, action in enumerate(replay.actions):
        env = replay.env(move=move)
        seen, _, *ended, _ = env.last()
        assert env.agent_selection == f"player_{arrays['seats'][move]}" and not any(ended)
        assert np.array_equal(seen["observation"], arrays["observations"][move])
        env.step(action)
    assert list(env.view().winners) == replay.winners
    end = replay.env(len(replay.actions)).snapshot()
    assert (end.state, end.bookkeeping) == (env.snapshot().state, env.snapshot().bookkeeping)
    assert "player_0" in replay.env(1, render_mode="ansi").render()
    with pytest.raises(ValueError, match=f"move must be .* {len(replay.actions)}"):
        replay.env(len(replay.actions) + 1)


def seat_by_seat(replay):
    """What PettingZoo's loop gives each seat: its observations, its actions and its rewards."""
    env, moves, steps = replay.env(), iter(replay.actions), {}
    for agent in env.agent_iter():
        seen, reward, terminated, truncated, _ = env.last()
        action = None if terminated or truncated else next(moves)
        steps.setdefault(int(agent[-1]), []).append((seen, action, reward, truncated))
        env.step(action)
    return steps


@every_table
@pytest.mark.filterwarnings("error::UserWarning")
def test_minari_gets_the_episode_that_each_seat_lived(name, options):
    replays = games_of(name, **options)
    export_minari(replays, "dice/random-v0")
    dataset = minari.load_dataset("dice/random-v0")
    notes = list(dataset.storage.get_episode_metadata(range(len(dataset))))
    assert [note["game"] for note in notes] == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    for episode, note in zip(dataset.iterate_episodes(), notes, strict=True):
        replay, seat = replays[note["game"]], episode.infos["seat"][0]
        seen, actions, rewards, truncations = zip(*seat_by_seat(replay)[seat], strict=True)
        assert (note["player"], episode.infos["deal"][0]) == (replay.players[seat], replay.deal)
        assert episode.actions.tolist() == [*actions[:-1]]
        assert np.array_equal(episode.observations[:-1], [at["observation"] for at in seen[:-1]])
        assert np.array_equal(episode.infos["action_mask"], [at["action_mask"] for at in seen])
        assert episode.rewards == pytest.approx([sum(rewards[:2]), *rewards[2:]])
        assert episode.truncations.tolist() == [*truncations[1:]]
        assert np.flatnonzero(episode.terminations ^ episode.truncations) == [len(episode) - 1]
    env = dataset.recover_environment()
    assert env.unwrapped.game.differences(replays[0].game) == []
    assert episode.observations[-1] in env.observation_space


def test_a_forfeit_is_paid_but_is_no_action():
    (replay,) = games_of("bluffers", 1, num_players=2)
    opener = replay.movers()[0]
    early = dataclasses.replace(replay, actions=[replay.actions[0], -1], winners=[opener])
    at_once = dataclasses.replace(replay, actions=[-1], winners=[1 - opener])
    (episode,) = export_minari([at_once, early], "forfeits-v0")
    assert (episode.infos["seat"][0], episode.rewards.tolist()) == (opener, [1])
    assert early.env(1).agent_selection == f"player_{1 - opener}"


def test_the_command_exports_to_minari_and_overwrites_nothing(dice, datasets, monkeypatch):
    save_replays("g.jsonl", games_of("bluffers", 2, num_players=2))
    assert dice("replay", "g.jsonl", "--minari", "mine-v0").out == "mine-v0\n"
    for name, message in [
        ("mine-v0", "exists"),
        ("mine", "looks like"),
        ("../up-v0", "looks like"),
    ]:
        assert message in dice("replay", "g.jsonl", "--minari", name, status=2).err
    assert minari.load_dataset("mine-v0").total_episodes == 4

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("dice_training.storage.episodes._seat_episodes", interrupt)
    dice("replay", "g.jsonl", "--minari", "cut-v0", status=130)
    monkeypatch.setitem(sys.modules, "h5py", None)
    error = dice("replay", "g.jsonl", "--minari", "new-v0", status=2).err
    assert error.startswith("dice: h5py is missing") and error.endswith('".[minari]"\n')
    assert [path.name for path in datasets.iterdir()] == ["mine-v0"]


@both_games
def test_a_transcript_has_its_seats_reward_and_the_numbers_of_its_moves(name, tmp_path):
    game = make_game(name, **({"max_turns": 6} if name == "dwarven" else {}), reward="dense")
    play_match(game, LanguagePlayer(first_legal_move), "random", 2, save_to=tmp_path / "g.jsonl")
    transcripts = read_transcripts(tmp_path / "g.jsonl")
    assert [each["seat"] for each in transcripts] == [0, 1]
    for each in transcripts:
        replay = each["replay"]
        paid = sum(reward for _, _, reward, _ in seat_by_seat(replay)[each["seat"]])
        assert each["reward"] == pytest.approx(paid, abs=1e-5)
        made = [game.action_names[replay.actions[number]] for number in each["move_numbers"]]
        assert made == [move["move"] for move in each["moves"]]


def test_transcripts_of_both_formats_read_alike(tmp_path):
    new = SAMPLES / "v2" / "model.jsonl"
    old = shutil.copy(new, tmp_path)
    shutil.copy(SAMPLES / "v1" / "model.transcripts.jsonl", tmp_path)
    assert read_transcripts(old) == read_transcripts(new)
    (transcript,) = read_transcripts(old)
    assert (transcript["move_numbers"], transcript["reward"]) == ([1, 3], -1)


def test_reading_a_current_transcript_plays_its_game_only_to_check_it(monkeypatch):
    plays = watch_replays(monkeypatch)
    assert len(read_transcripts(SAMPLES / "v2" / "model.jsonl")) == len(plays) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 3}, "newer"), ({"actions": [0]}, "its game is not in"), ({"seat": 9}, "damaged")],
)
def test_a_bad_transcript_is_passed_over(change, message, tmp_path):
    games, file = shutil.copy(SAMPLES / "v2" / "model.jsonl", tmp_path), "model.transcripts.jsonl"
    with pytest.raises(ValueError, match=f"there is no .*{file}"):
        read_transcripts(games)
    line = (SAMPLES / "v2" / file).read_text()
    (tmp_path / file).write_text(line + json.dumps(json.loads(line) | change), "utf-8-sig")
    with pytest.warns(UserWarning, match=f"line 2.*{message}"):
        assert [each["replay"] for each in read_transcripts(games)] == read_replays(games)


def test_the_fine_tuning_example_rewards_moves_and_punishes_refused_replies(tmp_path):
    example = runpy.run_path(str(ROOT / "examples" / "fine_tuning_data.py"))
    replies = iter(["Hm.", "Hm."])
    model = LanguagePlayer(lambda messages: next(replies, None) or example["stand_in"](messages))
    play_match(make_game("bluffers"), model, "probabilistic", 1, save_to=tmp_path / "g.jsonl")
    (transcript,) = read_transcripts(tmp_path / "g.jsonl")
    refused, *others = example["rows_of"](transcript)
    assert refused["completion"] == [{"role": "assistant", "content": "Hm."}]
    assert [message["role"] for message in refused["prompt"]] == ["system", "user"]
    assert refused["reward"] == -1
    rewards = [row["reward"] for row in others]
    assert -1 < min(rewards) < max(rewards) <= 0


@pytest.mark.parametrize(
    "option", [{"single_round": True}, {"opener": "winner"}, {"reward": "dense"}]
)
def test_games_that_differ_in_any_option_are_not_of_one_kind(option):
    games = [make_game("bluffers"), make_game("bluffers", **option)]
    replays = [play_match(game, "random", "random", 1, record=True).replays[0] for game in games]
    with pytest.raises(ValueError, match=f"game 2 is unlike the first: {min(option)}="):
        replay_arrays(replays)


def test_an_export_that_loses_its_id_to_another_leaves_that_dataset(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    replays = play_match(
        make_game("bluffers", num_dice=1), "random", "random", 2, record=True
    ).replays

    def overtaken():
        export_minari(replays, "dice/race-v0")
        yield from replays

    with pytest.raises(ValueError, match="exists already"):
        export_minari(overtaken(), "dice/race-v0")
    assert minari.load_dataset("dice/race-v0").total_episodes == 4
    assert list(minari.list_local_datasets()) == ["dice/race-v0"]
