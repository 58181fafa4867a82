"""A match that stops goes on from its replay file."""

import json
import shutil
import threading

import numpy as np
import pytest
from pettingzoo.utils import wrappers

from dice_envs import AgentError, AgentPlayer, Bot, LanguagePlayer, Player, make_bot, make_game
from dice_training import play_match, play_tournament, read_replays, save_replays
from helpers import SAMPLES
from stand_in import first_legal_move

GAME = make_game("bluffers", num_dice=2)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "games.jsonl"


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def model(fails_at=None, **options):
    """It gives no move when it holds a six. Its `calls` are the requests that it has had."""
    calls = []

    def complete(messages):
        calls.append(messages)
        if fails_at and len(calls) >= fails_at:
            raise ConnectionError
        return "Hmm." if " 6\n" in messages[1]["content"] else first_legal_move(messages)

    player = LanguagePlayer(complete, **options)
    player.calls = calls
    return player


class Paid:
    def __init__(self, fails_at=None):
        self.batches, self.fails_at = [], fails_at

    def probabilities(self, observations, action_masks):
        self.batches.append(len(observations))
        if len(self.batches) == self.fails_at:
            raise ConnectionError
        return make_bot("random", GAME).probabilities(observations, action_masks)


class Shifts(wrappers.BaseWrapper):
    """It plays the legal move after the one that was chosen, so a saved move would shift again."""

    def step(self, action):
        legal = np.flatnonzero(self.action_masks()).tolist()
        super().step(action if action is None else legal[(legal.index(action) + 1) % len(legal)])


@pytest.mark.parametrize(
    ("env", "concurrency", "on_invalid"),
    [
        (GAME, 1, "random"),
        (GAME.with_options(num_players=3), 4, "forfeit"),
        (Shifts(GAME.env(num_dice=2)), 2, "random"),
    ],
    ids=["in turn", "side by side", "wrapped"],
)
def test_a_stopped_match_ends_as_an_unbroken_one_does(env, concurrency, on_invalid, path, caplog):
    def match(fails_at=None, **options):
        player = model(fails_at, on_invalid=on_invalid)
        result = play_match(
            env, player, "bluffer", 18, record=True, concurrency=concurrency, **options
        )
        return result.summary(), [each.to_json() for each in result.replays], len(player.calls)

    *whole, calls = match()
    assert whole[0]["fallback_share"] > 0
    with pytest.raises(AgentError):
        match(calls // 2, save_to=path)
    saved, said = len(lines(path)), lines(path.with_name("games.transcripts.jsonl"))
    paid = sum(m["invalid_replies"] + (not m["fallback"]) for each in said for m in each["moves"])
    assert match(save_to=path) == (*whole, calls - paid)
    assert f"{saved} of the 18 games" in caplog.text
    assert match(save_to=path) == (*whole, 0)
    assert sorted(each.to_json() for each in read_replays(path)) == sorted(whole[1])


def test_agents_go_on_with_the_draws_that_they_had_and_are_not_asked_twice(path):
    whole = play_match(GAME, unbroken := Paid(), "random", 60)
    with pytest.raises(AgentError):
        play_match(GAME, Paid(fails_at=len(unbroken.batches) // 2), "random", 60, save_to=path)
    assert 0 < len(lines(path)) < 60
    rest, none = Paid(), Paid()
    for agent in (rest, none):
        assert play_match(GAME, agent, "random", 60, save_to=path).summary() == whole.summary()
    assert sum(unbroken.batches) > sum(rest.batches) > sum(none.batches) == 0
    assert len(lines(path)) == 60


def test_a_player_that_remembers_learns_again_from_the_saved_games(path):
    class Moody(Player):
        seen = asked = 0

        def observe(self, mover, action, view):
            self.seen += 1

        def act(self, view, legal):
            self.asked += 1
            return legal[self.seen % len(legal)]

    first, second, unbroken = Moody(), Moody(), Moody()
    play_match(GAME, first, "bluffer", 5, save_to=path)
    longer = play_match(GAME, second, "bluffer", 12, save_to=path)
    assert longer.summary() == play_match(GAME, unbroken, "bluffer", 12).summary()
    assert (first.asked + second.asked, second.seen) == (unbroken.asked, unbroken.seen)
    assert play_match(GAME, Moody(), "bluffer", 3, save_to=path).games == 3


class Network(Bot):
    name = "network"

    def __init__(self, tilt):
        super().__init__(GAME)
        self.tilt = tilt

    def action_probabilities(self, observations, masks, weights):
        weights[:] = masks * np.exp(self.tilt * np.arange(masks.shape[1]))
        weights /= weights.sum(axis=1, keepdims=True)


def test_other_matches_in_the_file_are_kept_and_not_counted(path):
    matches = [
        (GAME, model(), "random", 0),
        (GAME, model(), "random", 1),
        (GAME, model(), "bluffer", 0),
        (GAME, "random", model(), 0),
        (GAME, model(name="other"), "random", 0),
        (GAME, model(retries=0), "random", 0),
        (GAME.with_options(aces="plain"), model(), "random", 0),
        (Shifts(GAME.env(num_dice=2)), model(), "random", 0),
        *((GAME, Network(tilt), "random", 0) for tilt in (0, 0.01)),
        *((GAME, AgentPlayer(Network(tilt)), "random", 0) for tilt in (0.02, 0.03)),
    ]
    for _ in range(2):
        for env, agent, opponent, seed in matches:
            play_match(env, agent, opponent, 2, seed, save_to=path)
        assert len(read_replays(path)) == 2 * len(matches)


def test_a_tournament_goes_on_and_keeps_apart_players_of_one_name(path):
    def tournament(fails_at=None, **options):
        players = [model(fails_at), LanguagePlayer(lambda messages: ""), "random"]
        return play_tournament(GAME, players, 4, **options).summary(), len(players[0].calls)

    whole, calls = tournament()
    with pytest.raises(AgentError):
        tournament(calls - 1, save_to=path)
    assert tournament(save_to=path)[0] == whole
    assert tournament(save_to=path) == (whole, 0)
    assert len(lines(path)) == 6 * 4


def test_games_that_the_first_release_saved_are_counted(path):
    shutil.copy(SAMPLES / "v1" / "games.jsonl", path)
    game, old = make_game("bluffers"), lines(path)
    result = play_match(game, "bluffer", "probabilistic", 4, record=True, save_to=path)
    assert [each.actions for each in result.replays[:2]] == [each["actions"] for each in old[:2]]
    assert lines(path)[:4] == old
    assert len(read_replays(path)) == 4 + 2


def test_games_that_name_no_match_get_their_counts_from_the_transcripts(path):
    whole = play_match(GAME, model(), "random", 8, record=True)
    save_replays(path, whole.replays)
    assert (
        play_match(GAME, again := model(), "random", 8, save_to=path).summary() == whole.summary()
    )
    assert whole.fallback_share > 0 == len(again.calls)
    save_replays(path, play_match(GAME, Network(0), "random", 2, record=True).replays)
    play_match(GAME, Network(1), "random", 2, save_to=path)
    assert len(lines(path)) == 8 + 2 + 2


@pytest.mark.parametrize(("lost", "tail"), [(1, b""), (40, b""), (40, b"\0" * 9)])
def test_a_torn_last_line_goes_and_so_does_its_transcript(lost, tail, path):
    files = path, path.with_name("games.transcripts.jsonl")
    play_match(GAME, model(), "random", 4, save_to=path)
    whole = [lines(file) for file in files]
    path.write_bytes(path.read_bytes()[:-lost] + tail)
    play_match(GAME, model(), "random", 4, save_to=path)
    assert [lines(file) for file in files] == whole


@pytest.mark.parametrize(
    "damage", [{"actions": [999]}, {"players": ["a", "b"]}, {"deal": "00"}, {"winners": None}]
)
def test_a_damaged_game_is_played_again(damage, path):
    whole = play_match(GAME, "bluffer", "random", 3, save_to=path)
    first, *rest = lines(path)
    text = "".join(f"{json.dumps(each)}\r\n" for each in (first | damage, *rest))
    path.write_bytes(text.encode("utf-8-sig"))
    with pytest.warns(UserWarning, match="line 1.*played again"):
        assert play_match(GAME, "bluffer", "random", 3, save_to=path).summary() == whole.summary()
    assert path.read_text(encoding="utf-8").count("\n") == 4


def test_a_second_match_is_kept_out_of_the_file(path):
    def meanwhile(games):
        with pytest.raises(ValueError, match="another match is saving"):
            play_match(GAME, "random", "random", 2, save_to=path)

    play_match(GAME, "bluffer", "random", 2, save_to=path, progress=meanwhile)
    assert len(lines(path)) == 2


def test_games_are_saved_while_a_call_is_slow_and_ctrl_c_does_not_wait_for_it(path):
    first, released, ended = threading.Lock(), threading.Event(), []

    def complete(messages):
        if first.acquire(blocking=False):
            released.wait()
        return first_legal_move(messages)

    def interrupt_at_the_last(games):
        ended.append(games)
        if len(ended) == 9:
            assert len(lines(path)) == 9
            raise KeyboardInterrupt

    options = {"concurrency": 3, "save_to": path, "progress": interrupt_at_the_last}
    try:
        with pytest.raises(KeyboardInterrupt):
            play_match(GAME, LanguagePlayer(complete), "random", 10, **options)
    finally:
        released.set()


TIRED = """
import os
from dice_envs import Player

class Tired(Player):
    def act(self, view, legal):
        return legal[99 if os.environ["TIRED"] else 0]
"""


@pytest.mark.parametrize(
    ("command", "finished", "total"),
    [
        (["eval", "bluffer", "--against", "random", "tired:Tired"], 1, 2),
        (["tournament", "bluffer", "random", "tired:Tired"], 1, 6),
    ],
)
def test_a_command_prints_the_matches_that_finished_and_goes_on(
    command, finished, total, dice, monkeypatch, tmp_path, path
):
    (tmp_path / "tired.py").write_text(TIRED)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("TIRED", "yes")
    command = [*command, "--games", 4, "--save", path]
    stopped = dice(*command, "--json", status=2)
    assert (len(stopped.json()["results"]), stopped.json()["complete"]) == (finished, False)
    assert f"only {finished} of {total} matches finished" in stopped.err
    assert dice(*command, "--csv", status=2).out.splitlines()[1].startswith("bluffer,random,4,")
    assert "random" in dice(*command, status=2).out
    monkeypatch.setenv("TIRED", "")
    whole = dice(*command, "--json").json()
    assert (whole["results"][:finished], whole["complete"]) == (stopped.json()["results"], True)
    assert len(lines(path)) == 4 * total
