"""Saved games and scores count only for the agents that played them."""

import random
import shutil
import subprocess
import sys
import types
from functools import partial

import numpy as np
import pytest

from dice_envs import AgentPlayer, Bot, ChatClient, LanguagePlayer, Player, make_game
from dice_training import (
    load_agent,
    play_match,
    play_tournament,
    read_replays,
    read_transcripts,
    score,
)
from dice_training.evaluation.identity import evidence_of
from helpers import SAMPLES
from stand_in import chat_server, first_legal_move

GAME = make_game("bluffers", num_dice=2)
SUITE = SAMPLES / "v4" / "suite.yaml"
ASKED = []

SOURCE = """
import numpy as np
from dice_envs import Bot, Player

LATE = {late}
ASKED = []

def pick(masks, index):
    ASKED.append(len(masks))
    last = masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)
    is_late = masks.sum(axis=1) < LATE + index
    return np.eye(masks.shape[1])[np.where(is_late, last, masks.argmax(axis=1))]

class Seated(Player):
    def __init__(self, game, index):
        self.index = index

    def act(self, view, legal):
        ASKED.append(1)
        return legal[-1 if len(legal) < LATE + self.index {sign} 2 else 0]

class Paid:
    def __init__(self, game, index):
        self.index = index

    def probabilities(self, observations, masks):
        return pick(masks, self.index {sign} 2)

class Free(Bot):
    name = "free"

    def __init__(self, game, index):
        self.game, self.index = game, index

    def action_probabilities(self, observations, masks, weights):
        weights[:] = pick(masks, self.index {sign} 2)

def make(env):
    return Seated(None, 6)
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "games.jsonl"


def count_lines(path):
    return len(path.read_bytes().splitlines())


def edited(late, sign):
    module = types.ModuleType("edited")
    exec(SOURCE.format(late=late, sign=sign), vars(module))
    return module


@pytest.mark.parametrize("seed", range(3))
def test_every_saved_figure_is_that_of_a_fresh_call(seed, tmp_path):
    choose, reused = random.Random(seed).choice, 0
    kind = ["Seated", "Paid", "Free"][seed]
    for _ in range(30):
        module = edited(choose([2, 8]), choose("+-"))
        indices = choose([(1, 9), (9, 1), (1, 1)])
        labels, games = choose([None, "ab", "ba"]), choose([4, 8])
        what = choose(["match", "tournament", "score"])

        def figures(save_to):
            module.ASKED.clear()  # noqa: B023
            agents = [getattr(module, kind)(GAME, index) for index in indices]  # noqa: B023
            named = dict(zip(labels, agents, strict=True)) if labels else agents  # noqa: B023
            options = {"games": games, "save_to": save_to}  # noqa: B023
            calls = {
                "match": partial(play_match, GAME, *agents),
                "tournament": partial(play_tournament, GAME, named),
                "score": partial(score, named, SUITE, processes=1),
            }
            return calls[what](**options).summary(), sum(module.ASKED)  # noqa: B023

        (fresh, moves), (saved, fewer) = figures(None), figures(tmp_path / what)
        assert saved == fresh
        reused += fewer < moves
    assert reused


def test_a_command_sees_that_a_factorys_module_was_edited(
    dice, tmp_path, monkeypatch, path, caplog
):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    command, rates = ["eval", "mine:make", "--against", "bluffer", "--games", 40, "--json"], []
    for late in (2, 40):
        (tmp_path / "mine.py").write_text(SOURCE.format(late=late, sign="+"))
        monkeypatch.delitem(sys.modules, "mine", raising=False)
        rates.append(dice(*command, "--save", path).json()["results"])
        assert rates[-1] == dice(*command).json()["results"]
    assert rates[0] != rates[1]
    assert "other code or values" in caplog.text


@pytest.mark.slow
def test_the_evidence_is_the_same_in_another_process(tmp_path):
    script = (
        SOURCE.format(late=2, sign="+")
        + """
import openai, random, threading, torch
from dice_envs import make_game
from dice_training.evaluation.identity import evidence_of
player = Seated(None, 1)
player.words, player.random, player.lock = {"a", "b", "c", "d"}, random.Random(), threading.Lock()
player.client = openai.OpenAI(base_url="http://127.0.0.1:1/v1", api_key=str(random.random()))
torch.manual_seed(0)
player.net = torch.nn.Linear(2, 2)
Seated.parts = lambda self: (self.words, self.random, self.lock, self.client, self.net)
print(evidence_of(player, make_game("bluffers")))
"""
    )
    runs = [subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) for _ in "ab"]
    first, second = (run.communicate()[0] for run in runs)
    assert first == second
    assert b"unreadable=''" in first


class Budgeted(Player):
    remembers = False

    def __init__(self, budget, caution=0):
        self.budget, self.caution, self.spent = budget, caution, {"calls": 0}

    def act(self, view, legal):
        self.spent["calls"] += 1
        if self.budget and self.spent["calls"] > self.budget:
            raise RuntimeError("out of money")
        return legal[-self.caution]


class Forgiving(Budgeted):
    def act(self, view, legal):
        try:
            return super().act(view, legal)
        except RuntimeError:
            return legal[-1]


def test_the_evidence_has_all_that_can_change_a_move_and_no_more():
    def network(change):
        agent = load_agent("pretrained", GAME)
        agent.actor_layers[-1][1][0] += change
        return agent

    def answering(text):
        return LanguagePlayer(lambda messages: text)

    def digests(*agents):
        return {evidence_of(each, GAME).digest for each in agents}

    assert len(digests(Budgeted(1), Budgeted(None))) == len(digests(network(0), network(0))) == 1
    different = [
        *(Budgeted(1), Budgeted(1, 1), Forgiving(1), Forgiving(2), network(0), network(1e-4)),
        *(AgentPlayer(network(0)), AgentPlayer(network(1e-4)), answering("call"), answering("?")),
        *(LanguagePlayer(partial(max, key=key)) for key in (len, str)),
    ]
    assert len(digests(*different)) == len(different)


def test_a_second_server_is_asked_although_its_model_has_the_same_name(path):
    with chat_server() as first, chat_server() as second:
        clients = [ChatClient("m", url) for url in (first.url, second.url, first.url)]
        for client in clients:
            play_match(GAME, LanguagePlayer(client), "random", 2, save_to=path)
    assert len(first) == len(second) > 0


class Learner(Player):
    def __init__(self):
        self.moves = 0

    def act(self, view, legal):
        self.moves += 1
        return legal[self.moves % len(legal)]


class Chatty(Learner):
    """What it notes in `act` lasts only for the game."""

    def reset(self, game, seat):
        self.moves = 0

    def act(self, view, legal):
        ASKED.append(1)
        return super().act(view, legal)


@pytest.mark.parametrize("saved", [1, 5])
def test_a_player_that_learns_in_act_cannot_go_on(saved, path):
    play_match(GAME, Learner(), "bluffer", saved, save_to=path)
    with pytest.raises(ValueError, match=r"the memory of 'Learner'.*learn in act"):
        play_match(GAME, Learner(), "bluffer", 8, save_to=path)
    assert count_lines(path) == saved


def test_a_player_whose_notes_last_for_one_game_goes_on_even_as_the_same_object(path):
    ASKED.clear()
    whole, moves = play_match(GAME, Chatty(), "bluffer", 8).summary(), len(ASKED)
    play_match(GAME, player := Chatty(), "bluffer", 3, save_to=path)
    assert play_match(GAME, player, "bluffer", 8, save_to=path).summary() == whole
    assert len(ASKED) == 2 * moves


def test_later_matches_do_not_count_once_a_player_that_remembers_has_played_more(path):
    class Moody(Player):
        seen = 0

        def observe(self, mover, action, view):
            self.seen += 1

        def act(self, view, legal):
            return legal[self.seen % len(legal)]

    def tournament(games, **options):
        return play_tournament(GAME, [Moody(), "bluffer"], games, **options).summary()

    tournament(4, save_to=path)
    assert tournament(6, save_to=path) == tournament(6)


class Lowest(Player):
    def act(self, view, legal):
        ASKED.append(1)
        return legal[0]


def test_what_cannot_be_read_is_refused_unless_a_fingerprint_stands_for_it(path):
    class Opaque(Lowest):
        remembers, engine = False, None

        def act(self, view, legal):
            return legal[0] if self.engine else None

    class Vouched(Opaque):
        def fingerprint(self, game):
            return "engine 1"

    def match(player):
        player.engine = memoryview(b"weights")
        return play_match(GAME, player, "bluffer", 2, save_to=path)

    with pytest.warns(UserWarning, match="no later call can go on.*holds a memoryview"):
        match(Opaque())
    with pytest.raises(ValueError, match=r"cannot go on.*fingerprint\(game\)"):
        match(Opaque())
    assert match(Vouched()).summary() == match(Vouched()).summary()
    assert count_lines(path) == 4


class Late(Bot):
    """It calls once it has one die left, which its first six moves do not show."""

    name, calls_late = "late", False

    def action_probabilities(self, observations, masks, weights):
        is_late = self.calls_late & masks[:, -1] & ~masks[:, -2] & (masks.sum(axis=1) > 1)
        weights[np.arange(len(masks)), np.where(is_late, -1, masks.argmax(axis=1))] = 1


def test_the_games_of_the_release_count(path, caplog):
    shutil.copy(SAMPLES / "v4" / "matches.jsonl", path)
    whole = play_match(GAME, Lowest(), "bluffer", 4).summary()
    ASKED.clear()
    assert play_match(GAME, Lowest(), "bluffer", 4, save_to=path).summary() == whole
    assert (ASKED, "Only the players' names" in caplog.text) == ([], True)
    play_match(GAME, Late(GAME), "bluffer", 4, save_to=path)
    assert count_lines(path) == 8

    (changed := Late(GAME)).calls_late = True
    fresh = play_match(GAME, changed, "bluffer", 4).summary()
    assert play_match(GAME, changed, "bluffer", 4, save_to=path).summary() == fresh
    # Once a player has added to them, they are that player's.
    play_match(GAME, Lowest(), "bluffer", 6, save_to=path)
    highest = type("Lowest", (Player,), {"act": lambda self, view, legal: legal[-1]})
    fresh = play_match(GAME, highest(), "bluffer", 4).summary()
    assert play_match(GAME, highest(), "bluffer", 4, save_to=path).summary() == fresh != whole


def test_the_scores_of_the_release_count_unless_only_their_order_told_agents_apart(tmp_path):
    single, twins = (
        shutil.copy(SAMPLES / "v4" / f"{n}_score.jsonl", tmp_path) for n in ("player", "twins")
    )
    whole = score(Lowest(), SUITE, processes=1)
    ASKED.clear()
    assert (score(Lowest(), SUITE, processes=1, save_to=single), ASKED) == (whole, [])
    highest = type("Lowest", (Player,), {"act": lambda self, view, legal: legal[-1]})
    assert score(highest(), SUITE, processes=1, save_to=single) == score(
        highest(), SUITE, processes=1
    )
    with pytest.raises(ValueError, match="cannot tell apart the agents that are named 'Lowest'"):
        score(Lowest(), SUITE, processes=1, save_to=twins)


@pytest.mark.parametrize("end", [b"\r", b"\r\n"])
def test_a_file_with_other_line_ends_keeps_its_games(end, path, tmp_path):
    def model():
        return LanguagePlayer(first_legal_move)

    play_match(GAME, model(), "random", 3, save_to=path)
    score("bluffer", SUITE, processes=1, save_to=(scores := tmp_path / "score"))
    for file in (path, path.with_name("games.transcripts.jsonl"), scores):
        file.write_bytes(file.read_bytes().replace(b"\n", end))
    play_match(GAME, model(), "random", 5, save_to=path)
    score("bluffer", SUITE, processes=1, save_to=scores)
    assert (len(read_replays(path)), len(read_transcripts(path)), count_lines(scores)) == (5, 5, 1)


def test_games_that_have_lost_their_line_ends_are_not_cut_off(path):
    play_match(GAME, "bluffer", "random", 3, save_to=path)
    path.write_bytes(joined := path.read_bytes().replace(b"\n", b""))
    play_match(GAME, "bluffer", "random", 1, save_to=path)
    assert path.read_bytes().startswith(joined)


@pytest.mark.filterwarnings("error")
def test_files_that_differ_in_their_suffix_keep_their_own_transcripts(tmp_path):
    def match(name, games):
        play_match(GAME, LanguagePlayer(first_legal_move), "random", games, save_to=tmp_path / name)

    match("games.0", 3)
    (tmp_path / "games.transcripts.0").rename(tmp_path / "games.transcripts.jsonl")  # as in 0.2.0
    for name, games in [("games.1", 4), ("games.2", 2), ("games.2", 2), ("games.0", 4)]:
        match(name, games)
    assert [len(read_transcripts(tmp_path / f"games.{n}")) for n in "0"] == [4]
    assert [count_lines(tmp_path / f"games.transcripts.{n}") for n in "012"] == [1, 4, 2]
    assert [len(read_transcripts(tmp_path / f"games.{n}")) for n in "12"] == [4, 2]
