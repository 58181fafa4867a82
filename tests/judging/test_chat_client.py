"""`ChatClient` against a stand-in server that fails as real ones do."""

import base64
import copy
import itertools
import json
import multiprocessing
import os
import pickle
import subprocess
import threading
import traceback

import pytest

from dice_envs import AgentError, ChatClient, LanguagePlayer, Reply, make_game
from dice_training import play_match, read_replays, score
from helpers import DICE, SAMPLES
from stand_in import (
    DISCONNECT,
    HANG,
    chat_server,
    completion,
    failure,
    first_legal_move,
    good_answer,
)

QUESTION = [{"role": "user", "content": "Legal moves: call"}]
CUT_OFF = completion("Move: bid 2x6", "length")
PASSING_FAILURES = {
    "rate limit": failure(429, "Slow down"),
    "server error": failure(503, "Overloaded"),
    "error with status 200": (200, {"choices": None, "error": {"code": 502, "message": "No"}}, {}),
    "error in the choice": completion("Move: call", "error"),
    "no choices": (200, {"choices": []}, {}),
    "not JSON": (200, "<html>Bad gateway</html>", {}),
    "lost connection": DISCONNECT,
}
NO_MOVES = {
    "cut off": (CUT_OFF, {"content": "Move: bid 2x6", "finish_reason": "length"}),
    "filtered": (completion("2x6", "content_filter"), {"finish_reason": "content_filter"}),
    "empty": (completion(" \n"), {"content": " \n"}),
    "only reasoning": (completion(None, reasoning_content="2x6"), {"reasoning": "2x6"}),
    "refusal": (completion(None, refusal="I don't gamble."), {"refusal": "I don't gamble."}),
    "half a character": (completion("\ud83c"), {"content": "?"}),
}


def in_chunks(messages):
    text = first_legal_move(messages)
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Move: 9x9"}]}
    return completion([thought, *({"type": "text", "text": t} for t in (text[:-2], text[-2:]))])


def at_first(*responses):
    """A server's `respond` that gives these responses, and then good ones."""
    waiting = list(responses)
    return lambda messages: waiting.pop(0) if waiting else good_answer(messages)


@pytest.fixture(scope="module")
def shared_server():
    script = []
    with chat_server(lambda messages: script[-1](messages)) as requests:
        yield script, requests, os.environ["OPENAI_BASE_URL"]


@pytest.fixture
def serve(shared_server):
    """Sets how the server responds. Returns a client for it, and the requests that it gets."""
    script, requests, url = shared_server

    def serve(respond, **options):
        script.append(respond)
        requests.clear()
        return ChatClient("stand-in", url, **options), requests

    return serve


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that the client would have slept."""
    seconds = []
    monkeypatch.setattr("dice_envs.text.chat.sleep", seconds.append)
    return seconds


def one_game(client):
    game = make_game("bluffers", num_dice=1)
    return play_match(game, LanguagePlayer(client), "probabilistic", 1, record=True)


@pytest.mark.parametrize("name", PASSING_FAILURES)
def test_a_passing_failure_is_retried_until_the_retries_run_out(name, serve):
    client, requests = serve(at_first(*[PASSING_FAILURES[name]] * 2), retries=2)
    assert client(QUESTION).content.endswith("Move: call")
    assert len(requests) == 3
    client, _ = serve(lambda messages: PASSING_FAILURES[name], retries=1)
    with pytest.raises(AgentError, match=r"'stand-in' raised ChatError: .*attempts: 2"):
        one_game(client)


def test_a_silent_server_times_out(serve):
    client, _ = serve(at_first(HANG), timeout=0.2, retries=100)
    assert client(QUESTION).content.endswith("Move: call")
    with pytest.raises(RuntimeError, match=r"timed out after 0\.01 s"):
        serve(lambda messages: HANG, timeout=0.01, retries=0)[0](QUESTION)


def test_the_defaults_outlast_a_rate_limit_of_a_minute(serve, waits):
    limit = failure(429, "Slow down")
    client, _ = serve(lambda messages: limit if sum(waits) < 60 else good_answer(messages))
    assert client(QUESTION).finish_reason == "stop"
    waits.clear()
    serve(at_first(failure(429, "Slow down", Retry_After=5)))[0](QUESTION)
    assert 5 <= sum(waits) <= 6.25


@pytest.mark.parametrize(
    ("response", "message", "attempts"),
    [
        (failure(401, "Wrong key"), "401.*Wrong key", 1),
        (failure(429, "insufficient_quota"), "quota", 1),
        (failure(429, "Slow down", Retry_After=86_400), "wait 86400 s", 1),
        ((200, {"choices": None, "error": {"code": 404, "message": "No model"}}, {}), "No mod", 1),
        (DISCONNECT, "no connection to http://127.0.0.1", 3),
    ],
)
def test_a_lasting_failure_is_reported_soon(response, message, attempts, serve):
    client, requests = serve(lambda messages: response)
    with pytest.raises(RuntimeError, match=message):
        client(QUESTION)
    assert len(requests) == attempts


@pytest.mark.parametrize("name", NO_MOVES)
def test_a_reply_without_a_whole_answer_is_asked_for_again_and_recorded(name, serve):
    response, recorded = NO_MOVES[name]
    result = one_game(serve(at_first(response))[0])
    move = result.replays[0].transcripts[0][0]
    assert (result.invalid_replies, result.fallback_share) == (1, 0)
    assert move["move"] != "bid 2x6"
    assert move["messages"][2].items() >= recorded.items()


def test_content_in_chunks_is_joined_and_its_reasoning_is_kept_apart(serve):
    client, requests = serve(in_chunks, temperature=0, stop=("\n\n",))
    expected = Reply(first_legal_move(QUESTION), "Move: 9x9", "", "stop")
    assert copy.deepcopy(client)(QUESTION) == expected
    assert (requests[0]["temperature"], requests[0]["stop"]) == (0, ["\n\n"])


def test_a_server_without_a_system_role_gets_the_rules_from_the_user():
    with chat_server(at_first(completion("")), takes_system_role=False) as requests:
        url = os.environ["OPENAI_BASE_URL"]
        with pytest.raises(AgentError, match="system_role=False"):
            one_game(ChatClient("stand-in", url))
        assert one_game(ChatClient("stand-in", url, system_role=False)).invalid_replies == 1
    assert requests[-1]["messages"][0]["content"].startswith("You are player_0. Bluffer's Dice")


@pytest.mark.parametrize(
    "options", [{"base_url": None}, {"timeout": 0}, {"retries": -1}, {"stream": True}]
)
def test_a_client_with_bad_settings_or_no_address_is_refused(options, shared_server, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(ValueError, match=next(iter(options))):
        ChatClient("stand-in", **{"base_url": shared_server[2]} | options)


PLAYER = """
import os
from dice_envs import ChatClient, LanguagePlayer

def make(env):
    return LanguagePlayer(ChatClient("stand-in", os.environ["STAND_IN"]))
"""


@pytest.mark.slow
def test_a_match_that_meets_every_failure_and_is_killed_plays_and_saves_each_deal_once(
    dice, serve, monkeypatch, tmp_path
):
    (tmp_path / "flaky_model.py").write_text(PLAYER)
    monkeypatch.syspath_prepend(tmp_path)
    path, transcripts = tmp_path / "games.jsonl", tmp_path / "games.transcripts.jsonl"
    command = ["eval", "flaky_model:make", "--against", "probabilistic", "--set", "env.num_dice=2"]
    command += ["--games", "40", "--concurrency", "8", "--save", str(path), "--json"]
    faults = [HANG, *PASSING_FAILURES.values(), *(each for each, _ in NO_MOVES.values())]
    turns, enough = itertools.count(), threading.Event()

    def lines(file):
        return file.read_bytes().split(b"\n")[:-1] if file.exists() else []

    def respond(messages):
        if (turn := next(turns)) < len(faults):
            return faults[turn]
        if len(lines(path)) < 12:
            return in_chunks(messages)
        enough.set()
        return HANG

    monkeypatch.setenv("STAND_IN", serve(respond)[0].base_url)
    with subprocess.Popen([*DICE, *command]) as process:
        try:
            while not enough.wait(0.1):
                assert process.poll() is None
        finally:
            process.kill()
    before = lines(path)
    assert len(before) >= 12  # One table was waiting for its first reply all along.
    for file in (path, transcripts):
        with file.open("ab") as torn:
            torn.write(lines(file)[0][:150])

    _, requests = serve(at_first(*faults[1:]))
    (result,) = dice(*command).json()["results"]
    games, said = ([json.loads(line) for line in lines(file)] for file in (path, transcripts))
    assert lines(path)[: len(before)] == before
    assert sorted(each["match"]["number"] for each in games) == list(range(40))
    assert len({(each.deal, *each.players) for each in read_replays(path)}) == result["games"] == 40
    assert [each["match"] for each in said] == [each["match"] for each in games]

    def replies(games):
        messages = (m for game in games for move in game["moves"] for m in move["messages"])
        return sum(message["role"] == "assistant" for message in messages)

    assert len(requests) == replies(said[len(before) :]) + len(PASSING_FAILURES)
    moves = [move for game in said for move in game["moves"]]
    assert result["invalid_replies"] == sum(move["invalid_replies"] for move in moves) >= 6
    assert result["fallback_share"] == sum(move["fallback"] for move in moves) / len(moves)
    wins = sum(game["players"][game["winners"][0]] == "stand-in" for game in games)
    assert result["win_rate"] == wins / 40


KEY = "sk-not-a-real-key-0123456789"
HELLO = [{"role": "user", "content": "Legal moves: call"}]


def test_the_environments_key_goes_only_where_the_environment_sends_it(monkeypatch):
    with chat_server() as stranger, chat_server() as named:
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("OPENAI_ORG_ID", KEY)
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Secret: {KEY}")
        for url, key in [(stranger.url, None), (stranger.url, ""), (None, ""), (None, None)]:
            ChatClient("m", url, key)(HELLO)
        ChatClient("m", f"{named.url}/")(HELLO)
        urls = [
            "https://api.openai.com/v1",
            "https://api.openai.com.test/v1",
            "http://api.openai.com",
        ]
        gets_it = [KEY in str(ChatClient("m", url)._credentials.headers) for url in urls]
    assert [KEY in str(each["headers"]) for each in stranger] == [False, False]
    assert [KEY in each["headers"]["Authorization"] for each in named] == [False, True, True]
    assert gets_it == [True, False, False]


@pytest.mark.parametrize("way", ["environment", "api_key", "header", "address"])
def test_no_key_is_in_a_pickle_a_traceback_or_a_saved_file(way, monkeypatch, tmp_path):
    def quote_the_key(messages):
        headers = f"{requests[-1]['headers']['Authorization']} {requests[-1]['headers']['X-Key']}"
        return completion(headers) if len(requests) < 30 else failure(401, headers)

    with chat_server(quote_the_key) as requests:
        monkeypatch.setenv("OPENAI_API_KEY", KEY if way == "environment" else "")
        client = ChatClient(
            "m",
            requests.url.replace("//", f"//me:{KEY}@" if way == "address" else "//"),
            f"{KEY}\n" if way == "api_key" else None,
            extra_headers={"X-Key": KEY} if way == "header" else None,
        )
        player = LanguagePlayer(pickle.loads(pickle.dumps(client)))
        with pytest.raises(AgentError, match="401") as stopped:
            play_match(
                make_game("bluffers", num_dice=1), player, "random", 99, save_to=tmp_path / "g"
            )
    sent = requests[0]["headers"]
    secret = (sent["X-Key"] or sent["Authorization"]).split()[-1]
    assert KEY in (secret, base64.b64decode(secret + "=" * 3, b"-_").decode("latin-1")[3:])
    texts = [path.read_text() for path in tmp_path.glob("g*")]
    trace = traceback.TracebackException.from_exception(
        stopped.value.__cause__, capture_locals=True
    )
    texts += [str(pickle.dumps(player)), repr(vars(client)), "".join(trace.format())]
    assert len(texts) == 5
    assert not [text for text in texts if secret in text or KEY in text]


def test_a_client_that_the_release_pickled_keeps_only_a_key_of_its_own(monkeypatch):
    state = {
        "model": "m",
        "timeout": 9.0,
        "retries": 0,
        "system_role": True,
        "_has_connected": False,
    }
    with chat_server() as stranger, chat_server():
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        for key in (KEY, "its-own"):
            (client := object.__new__(ChatClient)).__setstate__(
                state | {"base_url": stranger.url, "parameters": {"seed": 1}, "_api_key": key}
            )
            client(HELLO)
    assert [each["headers"]["Authorization"] for each in stranger] == [
        "Bearer none",
        "Bearer its-own",
    ]


def ask_in_a_worker(client, text):
    return client([{"role": "user", "content": text}]).content


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_have_the_key_and_connections_of_their_own():
    context = multiprocessing.get_context("fork")
    with chat_server(lambda messages: completion(messages[0]["content"]), keep_alive=True) as seen:
        ChatClient("m")(HELLO)
        with context.Pool(3) as pool:  # They are running before the key is given.
            client, texts = ChatClient("m", api_key=KEY + "-late"), [*map(str, range(30))]
            assert pool.starmap(ask_in_a_worker, [(client, text) for text in texts]) == texts
    assert {each["headers"]["Authorization"] for each in seen[1:]} == {f"Bearer {KEY}-late"}
    assert seen[0]["port"] not in {each["port"] for each in seen[1:]}


@pytest.mark.slow
def test_the_workers_of_a_score_have_the_key():
    with chat_server() as requests:
        players = [LanguagePlayer(ChatClient(model, api_key=KEY)) for model in "ab"]
        score(players, SAMPLES / "v4" / "suite.yaml", processes=2)
    assert {each["headers"]["Authorization"] for each in requests} == {f"Bearer {KEY}"}


def test_the_extras_of_the_openai_library_have_their_effect(serve):
    extras = {"extra_body": {"top_k": 5}, "extra_headers": {"X-Team": "a"}, "extra_query": {"v": 1}}
    client, requests = serve(good_answer, temperature=0, **extras)
    client(HELLO)
    (request,) = requests
    assert (request["top_k"], request["headers"]["X-Team"], request["path"][-4:]) == (
        5,
        "a",
        "?v=1",
    )
    assert not request.keys() & extras.keys()
    with pytest.raises(ValueError, match="one whole reply"):
        serve(good_answer, extra_body={"stream": True})
