import io
import mimetypes
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from fastapi.testclient import TestClient

from dice_envs import make_game
from dice_training import read_replays
from dice_training.play.app import create_app, create_replay_app
from dice_training.play.assets import STATIC
from dice_training.play.tables import Roster
from helpers import SAMPLES

TABLE = {"game": "bluffers", "players": ["human", "bluffer"]}


def connect(*agents, **settings):
    return TestClient(create_app(agents, seed=0, **settings), base_url="http://127.0.0.1:8000")


def step(client, table, chooser):
    route, body = "advance", {"moves_made": table["moves_made"]}
    if table["legal"]:
        route, body = "moves", body | {"action": chooser.choice(list(table["legal"].values()))}
    return client.post(f"/api/tables/{table['id']}/{route}", json=body).raise_for_status().json()


def my_turn(client):
    table = client.post("/api/tables", json=TABLE).json()
    return table if table["legal"] else step(client, table, None)


@pytest.mark.parametrize(
    ("route", "request_", "status"),
    [
        ("moves", {"json": {"action": 999}}, 422),
        ("moves", {"json": {"action": -1}}, 422),
        ("moves", {"json": {"action": "59"}}, 422),
        ("moves", {"json": {"action": 59, "extra": 1}}, 422),
        ("moves", {"json": {"action": 59, "moves_made": 7}}, 409),
        ("advance", {"json": {}}, 409),
        ("moves", {"content": b"{nonsense", "headers": {"content-type": "application/json"}}, 422),
        ("moves", {"content": b" " * 5000}, 413),
        ("moves", {"content": [b"{", b"}"]}, 411),
        ("moves", {"json": {"action": 59}, "headers": {"origin": "http://127.0.0.1:9"}}, 403),
        ("moves", {"json": {"action": 59}, "headers": {"origin": "null"}}, 403),
        ("moves", {"json": {"action": 59}, "headers": {"host": "elsewhere.invalid"}}, 400),
    ],
)
def test_a_bad_request_gets_a_clear_4xx_and_changes_nothing(route, request_, status):
    client = connect()
    table = my_turn(client)
    if "json" in request_:
        request_ = request_ | {"json": {"moves_made": table["moves_made"]} | request_["json"]}
    response = client.post(f"/api/tables/{table['id']}/{route}", **request_)
    assert response.status_code == status
    assert isinstance(response.json()["detail"], str)
    assert client.get(f"/api/tables/{table['id']}").json() == table


def test_only_the_servers_own_agents_can_be_chosen(tiny_run):
    client, small = connect(str(tiny_run)), {"options": {"num_dice": 2}}
    assert client.post(
        "/api/tables", json=TABLE | small | {"players": ["human", str(tiny_run)]}
    ).is_success
    for change in [
        {"players": ["human", str(tiny_run / "best")], **small},
        {"players": ["human", "dice_envs:make_bot"]},
        {"players": ["human", "human"]},
        {"players": ["human", str(tiny_run)]},
        {"options": {"num_dice": 99}},
        {"options": {"self": 1}},
        {"game": "chess"},
    ]:
        assert client.post("/api/tables", json=TABLE | change).status_code == 422
    coach = f"/api/tables/{my_turn(client)['id']}/coach"
    assert client.get(coach, params={"agent": str(tiny_run / "best")}).status_code == 422


def test_the_coach_advises_only_the_players_own_seat():
    client, chooser = connect(), random.Random(0)
    table = my_turn(client)
    coach = f"/api/tables/{table['id']}/coach?agent=probabilistic"
    tips = client.get(coach).json()["advice"]
    assert all(tip["move"] in table["legal"] and 0 < tip["win_chance"] < 1 for tip in tips)
    assert sum(tip["probability"] for tip in tips) == 1
    while table["legal"]:
        table = step(client, table, chooser)
    assert client.get(coach).json() == {"advice": [], "bid_holds": None}


def test_the_lobby_is_told_just_the_agents_that_a_table_would_refuse(tiny_run):
    client = connect(str(tiny_run))
    names = client.get("/api/setup").json()["games"]["bluffers"]["agents"]
    for options, run_fits in [({"num_dice": 2}, True), ({"num_sides": 9}, False)]:
        rules = {"game": "bluffers", "options": options}
        answer = client.post("/api/rules", json=rules).json()
        tables = {n: client.post("/api/tables", json=rules | {"players": [n, n]}) for n in names}
        refused = {name: table.json()["detail"] for name, table in tables.items() if table.is_error}
        assert answer["refusals"] == refused
        assert (str(tiny_run) not in refused) == run_fits == (answer["rival"] == str(tiny_run))
        assert tables[answer["rival"]].json()["rules"] == answer["rules"]
    assert client.post("/api/rules", json=rules | {"options": {"num_dice": 0}}).status_code == 422


def test_a_table_says_when_a_network_was_trained_for_another():
    def log(*players, **options):
        table = {"game": "bluffers", "players": players, "options": options}
        shown = connect().post("/api/tables", json=table).json()
        assert shown["last_move"] == []
        return shown["log"]

    assert log("human", *["pretrained"] * 6) == []
    (note,) = log("human", "pretrained", "pretrained", num_sides=8)
    assert note.startswith(
        "pretrained was trained for other rules, so it may be weak: the number of sides"
    )


def test_a_replay_shows_the_seat_that_is_asked_for():
    app = create_replay_app(read_replays(SAMPLES / "v1" / "games.jsonl"), seat=1)
    client = TestClient(app, base_url="http://127.0.0.1")
    for query, seats in {"": [1], "?seat=0": [0], "?seat=all": [0, 1]}.items():
        views = client.get(f"/api/replays/1/1{query}").json()["views"]
        assert [view["seat"] for view in views] == seats
    for query in ("?seat=-1", "?seat=some"):
        assert client.get(f"/api/replays/1/1{query}").status_code == 422


def test_files_have_their_types_even_where_the_system_calls_them_plain_text(monkeypatch, own_game):
    types = {".js": "text/javascript", ".css": "text/css"}
    mimetypes.init()
    for suffix in (*types, ".html"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    own_game()
    client = connect()
    assert client.get("/").headers["content-type"].startswith("text/html")
    games = client.get("/api/setup").json()["games"]
    names = [path.name for path in STATIC.iterdir() if path.suffix in types]
    names += [game + suffix for game in games for suffix in types]
    for name in names:
        response = client.get(f"/static/{name}").raise_for_status()
        assert response.headers["content-type"].startswith(types[name[name.rindex(".") :]])
        names += {*re.findall(r'from "\./(.+?)"', response.text)} - {*names}
    assert "dwarven.actions.js" in names
    assert client.get("/static/dwarven.record.js").status_code == 404


def test_tables_are_capped_and_expire(monkeypatch):
    client = connect(most_tables=2, idle_seconds=100)
    first, second = (client.post("/api/tables", json=TABLE).json()["id"] for _ in range(2))
    assert client.post("/api/tables", json=TABLE).status_code == 429
    assert client.delete(f"/api/tables/{second}").is_success
    assert client.post("/api/tables", json=TABLE).is_success
    now = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: now() + 101)
    expired = client.get(f"/api/tables/{first}")
    assert expired.status_code == 404
    assert "unused" in expired.json()["detail"]
    assert "restarted" in connect().get(f"/api/tables/{first}").json()["detail"]
    assert client.post("/api/tables", json=TABLE).is_success


def test_tables_at_once_all_finish_correctly(site, tmp_path):
    address = site(save_to=tmp_path / "g.jsonl")
    assert_all_finish(address, [TABLE] * 4, tmp_path / "g.jsonl")


@pytest.mark.slow
def test_the_command_serves_fifty_tables_at_once(server, tmp_path):
    address = server("serve", "--save", tmp_path / "g.jsonl", "--seed", 0)
    kinds = [TABLE] * 4 + [{"game": "dwarven", "players": ["greedy", "human"]}]
    assert_all_finish(address, kinds * 10, tmp_path / "g.jsonl")


def assert_all_finish(address, kinds, replay_file):
    def play_out(table):
        chooser = random.Random(str(table["views"]))
        while table["views"][0]["to_move"] is not None:
            table = step(client, table, chooser)
        return table["game"], table["moves_made"], table["views"][0]["winners"]

    with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
        tables = [client.post("/api/tables", json=kind).json() for kind in kinds]
        with ThreadPoolExecutor(len(kinds)) as pool:
            results = list(pool.map(play_out, tables))
    saved = [(r.game.name, len(r.actions), r.winners) for r in read_replays(replay_file)]
    assert sorted(saved) == sorted(results)
    assert len(saved) == len(kinds)


@pytest.mark.parametrize("name", ["plain_only", "plain_only_player", "needs_memory"])
def test_an_agent_of_ones_own_gets_the_observation_that_it_was_made_for(name, dice, monkeypatch):
    agent = f"own_code:{name}"
    client, chooser = connect(agent), random.Random(0)
    table = client.post("/api/tables", json=TABLE | {"players": ["human", agent, "pretrained"]})
    table = table.json()
    assert table["options"]["memory"]
    while table["views"][0]["to_move"] is not None:
        table = step(client, table, chooser)
    assert client.get(f"/api/tables/{my_turn(client)['id']}/coach?agent={agent}").json()["advice"]
    monkeypatch.setattr("sys.stdin", io.StringIO("hint\n1x2\ncall\n"))
    played = dice("play", "bluffers", "--against", agent, "--coach", agent, "--seed", 0)
    assert "player_1 bids" in played.out


@pytest.mark.parametrize("agent", ["own_code:blurts", "own_code:blurts_as_a_player"])
def test_an_agents_failure_tells_the_browser_nothing_of_its_dice(agent, capsys):
    client = connect(agent)
    table = client.post("/api/tables", json=TABLE | {"players": ["human", agent]}).json()
    while table["legal"]:
        table = step(client, table, random.Random(0))
    turn = {"moves_made": table["moves_made"]}
    response = client.post(f"/api/tables/{table['id']}/advance", json=turn)
    assert response.json() == {"detail": "an agent failed; the server's output says why"}
    assert "my secret" in capsys.readouterr().err


def test_a_move_that_is_sent_twice_is_played_once_and_answered_twice():
    client = connect()
    table = my_turn(client)
    first, again = (step(client, table, random.Random(0)) for _ in range(2))
    assert first == again
    assert again["moves_made"] == table["moves_made"] + 1


def test_a_table_of_bluffers_dice_has_memory_unless_told_otherwise():
    table = {"game": "bluffers", "players": ["human", "pretrained"]}
    for options, memory in (({}, True), ({"memory": False}, False)):
        shown = connect().post("/api/tables", json=table | {"options": options}).json()
        assert shown["options"]["memory"] == bool(shown["views"][0]["memory"]) == memory


@pytest.mark.parametrize("asked", [{}, {"memory": True}, {"history": 4}])
def test_a_saved_game_has_the_sections_that_the_user_asked_for(asked, dice, monkeypatch, tmp_path):
    client, options = connect(save_to=tmp_path / "g.jsonl"), {"num_dice": 1} | asked
    defaults = client.get("/api/setup").json()["games"]["bluffers"]["defaults"]
    table = client.post("/api/tables", json=TABLE | {"options": defaults | options}).json()
    while table["views"][0]["to_move"] is not None:
        table = step(client, table, random.Random(0))
    monkeypatch.setattr("sys.stdin", io.StringIO("call\n2x6\n"))
    settings = [f"env.{key}={value}" for key, value in options.items()]
    bots = ["--against", "random", "--coach", "random"]
    dice("play", "bluffers", *bots, "--save", tmp_path / "g.jsonl", "--set", *settings)
    saved = [replay.game.changed_options() for replay in read_replays(tmp_path / "g.jsonl")]
    assert saved == [options] * 2


@pytest.mark.slow
def test_adaptive_remembers_later_games_while_an_earlier_one_is_unfinished():
    roster, game = Roster([], False), make_game("bluffers", num_players=3, num_dice=2)
    players, noted = ["adaptive", "bluffer", "bluffer"], []
    unfinished = roster.open_table(game, players, 0, game)
    for seed in range(1, 4):
        roster._load.cache_clear()  # as when the lobby has loaded many agents for other options
        session = roster.open_table(game, players, seed, game)
        rivals = session.seated_players[0]._rivals.values()
        noted.append(sum(len(rival._moves) for rival in rivals))
        while session.to_move is not None:
            session.let_agent_move()
    assert 0 == noted[0] < noted[1] < noted[2]
    assert unfinished.seated_players[0] is not session.seated_players[0]
