import copy
import io
import runpy
import threading
import warnings

import gymnasium
import numpy as np
import pytest
from fastapi.testclient import TestClient

from dice_envs import AgentError, AgentPlayer, Player, bluffers, make_bot, make_game
from dice_envs.sb3 import DiceVecEnv
from dice_training import exploitability, load_agent, play_match, play_tournament, read_replays
from dice_training.play.app import create_app
from dice_training.play.session import Session
from helpers import ROOT, both_games, gym_id


class Diarist(Player):
    """Calls when it can. It notes all that it receives, with a list for each game."""

    def __init__(self):
        self.games, self.spawns = [], []

    def reset(self, game, seat):
        self.seat = seat
        self.games.append([])

    def observe(self, mover, action, view):
        assert view.seat == self.seat
        self.games[-1].append((mover, action, view))

    def act(self, view, legal):
        assert view.seat == view.to_move == self.seat
        self.games[-1].append((None, tuple(legal), view))
        return "call" if "call" in legal else legal[0]

    def spawn(self):
        self.spawns.append(type(self)())
        return self.spawns[-1]

    def moves(self, game):
        return [entry for entry in self.games[game] if entry[0] is not None]


class Lowest(Player):
    def act(self, view, legal):
        return legal[0]


@pytest.fixture
def examples(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")


def test_a_player_is_told_of_every_move_and_showdown_at_a_table_of_six():
    game, diarist = make_game("bluffers", num_players=6), Diarist()
    result = play_match(game, diarist, "bayesian", 6, record=True)
    assert len(diarist.games) == 6
    for seat, replay in enumerate(result.replays):
        views = [engine.view(0, seat) for engine, _ in replay.positions()]
        names = map(game.action_name, replay.actions)
        moves = zip([view.to_move for view in views[:-1]], names, views[1:], strict=True)
        assert diarist.moves(seat) == list(moves)
        showdowns = [view.last_showdown for _, name, view in diarist.moves(seat) if name == "call"]
        assert len(showdowns) == 30 - sum(views[-1].dice_counts)
    assert sum(not diarist.moves(seat)[-9][2].dice for seat in range(6)) > 2  # also once it is out


def test_a_rivals_hidden_dice_change_nothing_that_a_player_receives():
    def received(learners_dice):
        diarist = Diarist()
        opponents = [Lowest(), Lowest(), diarist, Lowest(), Lowest()]
        env = gymnasium.make(gym_id("bluffers"), num_players=6, seat=0, opponents=opponents)
        env.reset(seed=0, options={"first_player": 3, "dice": [learners_dice, *[[2, 3]] * 5]})
        before_the_call = list(diarist.games[0])
        env.step(env.unwrapped.action_id("bid 2x2"))
        return before_the_call + diarist.games[0][4:8], diarist.games[0][8]

    (hidden, shown), (other_hidden, other_shown) = received([1, 1]), received([5, 6])
    assert [entry[0] for entry in hidden] == [None, 3, 4, 5, 0, 1, 2, None]
    assert hidden == other_hidden
    assert shown[1] == "call" and shown != other_shown


def test_a_player_that_remembers_never_meets_the_same_rolls_twice():
    game, diarist = make_game("bluffers", num_dice=10, num_sides=12), Diarist()
    play_tournament(game, [diarist, "random", "bluffer"], 10)
    first_rolls = [
        next(view.last_showdown.dice for _, name, view in diarist.moves(n) if name == "call")
        for n in range(40)
    ]
    assert len({frozenset(hands) for hands in first_rolls}) == len(diarist.games) == 40
    paired = play_match(make_game("bluffers", num_dice=1), Lowest(), Lowest(), 10, record=True)
    assert (paired.win_rate, len({each.deal for each in paired.replays})) == (0.5, 5)


def test_other_seats_and_tables_get_spawns():
    diarist = Diarist()
    play_match(make_game("dwarven", max_turns=3), diarist, diarist, 6)
    assert [len(each.games) for each in (diarist, *diarist.spawns)] == [6, 6, 6]


def test_concurrency_splits_a_player_that_remembers_only_if_it_agrees():
    game, diarist, played = make_game("bluffers"), Diarist(), []
    with pytest.raises(ValueError, match=r"'Diarist' remembers.*splittable = True"):
        play_match(game, "random", diarist, 7, concurrency=3)
    with pytest.raises(ValueError, match="'Diarist' remembers"):
        play_tournament(game, [Lowest(), "random", diarist], concurrency=2, progress=played.append)
    assert not played
    diarist.splittable = True
    play_match(game, diarist, "random", 7, concurrency=3)
    assert [len(each.games) for each in (diarist, *diarist.spawns)] == [3, 2, 2]


def test_a_player_that_cannot_be_copied_is_told_to_spawn():
    locked, selfish = Lowest(), Lowest()
    locked.lock, selfish.spawn = threading.Lock(), lambda: selfish
    assert play_match(make_game("bluffers"), locked, "random", 2).games == 2
    for player in (locked, selfish):
        with pytest.raises(AgentError, match=r"'Lowest' .* define spawn\(\)"):
            play_match(make_game("bluffers"), player, player, 2)


@both_games
def test_an_agent_does_as_well_wrapped_as_a_player(name):
    game = make_game(name)
    bot, games = game.default_bot, 30
    direct, wrapped = (play_match(game, each, bot, games) for each in (bot, AgentPlayer(bot)))
    assert wrapped.summary() == direct.summary()  # it draws nothing, so the games are the same


@pytest.mark.slow
def test_an_agent_that_draws_does_as_well_wrapped_as_a_player():
    game = make_game("bluffers", num_dice=2)
    direct = play_match(game, "bluffer", "bayesian", 20_000)
    low, high = play_match(game, AgentPlayer("bluffer"), "bayesian", 1000).interval
    assert low < direct.win_rate < high


@pytest.mark.slow
def test_the_profiler_wins_more_with_its_memory():
    example = runpy.run_path(str(ROOT / "examples" / "opponent_model.py"))
    learning, forgetful = (
        play_match(bluffers.env(), example[name](), "probabilistic", 100, seed=1)
        for name in ("Profiler", "Forgetful")
    )
    assert learning.interval[0] > max(0.5, forgetful.interval[1])


@pytest.mark.parametrize("concurrency", [1, 3])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda: 1 / 0, "raised ZeroDivisionError"),
        *(
            (lambda m=move: m, "not a legal move")
            for move in ("bid 99x9", 9999, -1, None, True, [])
        ),
    ],
)
def test_a_faulty_player_stops_the_match_and_loses_no_game(fault, message, concurrency, tmp_path):
    class Faulty(Diarist):
        splittable = True

        def act(self, view, legal):
            return fault() if len(self.games) == 3 else super().act(view, legal)

    path, game = tmp_path / "games.jsonl", make_game("bluffers")
    with pytest.raises(AgentError, match=rf"(?s)'Faulty' .*{message}.*\(you\) has 5") as caught:
        play_match(game, Faulty(), "random", 50, record=True, save_to=path, concurrency=concurrency)
    assert 2 <= len(read_replays(path)) == len(caught.value.replays) <= 2 * concurrency


def test_a_faulty_agent_is_asked_no_more_and_loses_no_game(tmp_path):
    game, calls = make_game("bluffers"), []

    class Paid:
        def probabilities(self, observations, action_masks):
            calls.append(len(observations))
            if calls[-1] < 100:
                raise TimeoutError
            return make_bot("random", game).probabilities(observations, action_masks)

    with pytest.raises(AgentError, match=r"(?s)'Paid' raised TimeoutError.*has \d di"):
        play_match(game, Paid(), "random", 400, save_to=tmp_path / "games.jsonl")
    assert sum(size < 100 for size in calls) == 1
    assert len(read_replays(tmp_path / "games.jsonl")) > 200


def test_an_agent_that_reads_an_idle_env_is_warned_of_and_a_simulator_is_not():
    class Peeking:
        def __init__(self, env, simulates):
            self.env, self.simulates = env, simulates
            env.reset(seed=0)

        def probabilities(self, observations, action_masks):
            self.env.view()
            if self.simulates:
                self.env.reset()
                self.env.step(0)
            return action_masks / action_masks.sum(axis=1, keepdims=True)

    env = bluffers.env()
    with pytest.warns(UserWarning, match="'Peeking' reads an env .* dice_envs.Player") as caught:
        play_match(env, Peeking(env, simulates=False), "random", 10)
    assert len(caught) == 1
    with warnings.catch_warnings(action="error"):
        play_match(env, Peeking(bluffers.env(), simulates=True), "random", 10)


def test_what_is_no_player_and_what_takes_none_say_so():
    game = make_game("bluffers")
    with pytest.raises(ValueError, match=r"give an instance, Lowest\(\)"):
        play_match(game, Lowest, "random")
    with pytest.raises(ValueError, match="needs the probabilities"):
        exploitability(game, Lowest(), method="search")


@pytest.mark.parametrize("kind", ["native", "sync", "sb3"])
def test_players_oppose_the_learners_of_a_vector_environment(kind):
    diarist, options = Diarist(), {"num_players": 3, "num_dice": 2}
    if kind == "sb3":
        env = DiceVecEnv("bluffers", 3, opponents=[diarist, "random"], seed=0, **options)
        env.reset()
    else:
        mode = "sync" if kind == "sync" else None
        env = gymnasium.make_vec(
            gym_id("bluffers"), 3, mode, opponents=[diarist, "random"], **options
        )
        env.reset(seed=0)
    for _ in range(30):
        env.step(np.argmax(env.call("action_masks") if kind == "sync" else env.action_masks(), 1))
    assert len(diarist.spawns) == 2
    for player in (diarist, *diarist.spawns):
        assert len(player.games) > 2
        moves = player.moves(0)
        assert [mover for mover, *_ in moves[1:]] == [view.to_move for *_, view in moves[:-1]]


def test_a_copy_of_an_environment_with_players_goes_on_alike():
    env = gymnasium.make(gym_id("bluffers"), opponents=AgentPlayer("bluffer"), num_players=3)
    env.reset(seed=0)

    def rest(env):
        seen = [env.step(env.unwrapped.action_masks().argmax())]
        while not seen[-1][2]:
            seen.append(env.step(env.unwrapped.action_masks().argmax()))
        return [step[0].tobytes() for step in seen]

    assert rest(copy.deepcopy(env)) == rest(env)


def test_a_player_plays_a_game_from_outside(own_game):
    diarist = Diarist()
    result = play_match(own_game().Pig(target=10), diarist, "hold_at_20", 4)
    assert [diarist.moves(n)[-1][2].winners == (n % 2,) for n in range(4)] == list(result.shares)


def test_the_commands_take_a_players_class(dice, examples, monkeypatch):
    spec = "opponent_model:Profiler"
    assert spec in dice("tournament", spec, "own_bot:Doubter", "bluffer", "--games", 2).out
    dice("eval", spec, "--against", "bluffer", "--games", 2, "--save", "games.jsonl")
    assert f"player_0: {spec}" in dice("replay", "games.jsonl").out
    monkeypatch.setattr("sys.stdin", io.StringIO("hint\n" + "call\n1x1\n" * 20))
    out = dice("play", "bluffers", "--against", spec, "--coach", "own_bot:Doubter", "--seed", 0).out
    assert "Asked once, " in out
    assert out.endswith(("You win!\n", "You lose.\n"))


def test_at_the_servers_tables_a_player_remembers_and_never_coaches_its_rival(examples):
    spec = "own_bot:Doubter"
    client = TestClient(create_app([spec], seed=0), base_url="http://127.0.0.1")
    table = client.post("/api/tables", json={"game": "bluffers", "players": [spec] * 2}).json()
    assert client.get(f"/api/tables/{table['id']}/coach?agent={spec}").status_code == 422
    while table["views"][0]["to_move"] is not None:
        turn = {"moves_made": table["moves_made"]}
        table = client.post(f"/api/tables/{table['id']}/advance", json=turn).json()
    assert "wins" in table["log"][-1]

    game, diarist = make_game("bluffers"), Diarist()
    agents = [diarist, load_agent("random", game)]
    first, second = (Session(game, ["a", "b"], agents, seed) for seed in (0, 1))
    for session in (first, second):
        while session.to_move is not None:
            session.let_agent_move()
    Session(game, ["a", "b"], agents)
    assert [len(each.games) for each in (diarist, *diarist.spawns)] == [2, 1]
    assert len(diarist.spawns[0].moves(0)) == len(second.actions)
