"""A game from outside the package, by way of examples/own_game.py."""

import io
import os
import pickle
import runpy
import subprocess
import sys

import gymnasium
import pettingzoo
import pytest
from fastapi.testclient import TestClient
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test

import dice_envs
from dice_envs import ContractError, TextInterface, check_game, make_game, register_game
from dice_training import GameRecord, load_agent, make_config, play_match, register_record
from dice_training.games.registry import RECORDS
from dice_training.play.app import create_app
from helpers import ROOT, TINY, finish

SOURCE = (ROOT / "examples" / "own_game.py").read_text()
PIG = "own_game:Pig"
TINY_RUN = ["total_steps=1024", "evaluation.games=4", *(f"ppo.{k}={v}" for k, v in TINY.items())]


def test_pig_is_short_and_passes_every_checker(own_game):
    pig = own_game().Pig
    assert len(SOURCE.splitlines()) <= 150
    check_game(pig)
    check_game(pig(num_players=5, target=30, max_turns=4))
    api_test(pettingzoo.make("aec", "dice_envs/pig_dice-v0", num_players=3), num_cycles=300)
    check_env(gymnasium.make("dice_envs/PigDice-v0", render_mode="rgb_array").unwrapped)


@pytest.mark.parametrize(
    ("name", "options"),
    [("bluffers", {"num_players": 3, "eliminated": "terminate"}), ("dwarven", {"max_turns": 30})],
)
def test_our_games_pass_the_same_check(name, options):
    check_game(make_game(name, **options), games=4)


LAST_LINE = "vector[rules.at.turn] = game.turn / rules.max_turns"
FAULTS = [
    (LAST_LINE, "vector[rules.at.turn] = game.rng % 6 / 6", "leaks the rolls to come"),
    ("action == ROLL or game.at_stake > 0", "game.at_stake < 9", "the mask is empty"),
    (LAST_LINE, "vector[rules.at.turn] = below(game, 6) / 6", "observing a game changes"),
    (LAST_LINE, "vector[rules.at.turn + 1] = 1", "outside its vector"),
    ("game.won[game.to_move] = True", "rewards[2] = 1", "outside its rewards"),
    ("game.at_stake += die", "return 1.0", "play returns a value"),
    ("game.at_stake = game.turn = 0", "game.turn = 0", "must set every field"),
    ("game.scores[:] = 0", "game.score = 0", "start of game 1: .*score"),
]


@pytest.mark.parametrize(  # each compiles a game of its own
    ("sound", "faulty", "message"),
    [FAULTS[0], *(pytest.param(*fault, marks=pytest.mark.slow) for fault in FAULTS[1:])],
)
def test_a_planted_fault_fails_the_check(sound, faulty, message, tmp_path):
    assert sound in SOURCE
    source = SOURCE.replace(sound, faulty).replace("@dice_envs.register_game\n", "")
    (tmp_path / "faulty.py").write_text(source)
    with pytest.raises(ContractError, match=message):
        check_game(runpy.run_path(str(tmp_path / "faulty.py"))["Pig"])


def test_a_leak_of_hidden_dice_fails_the_check():
    class Leaky(dice_envs.bluffers.BluffersDice):
        def view(self, state, seat):
            view = super().view(state, seat)
            return type(view)(**vars(view) | {"dice": super().view(state, 0).dice})

    with pytest.raises(ContractError, match="seat 1 observes leaks what redraw_hidden changes"):
        check_game(Leaky)


def test_the_defaults_give_text_pictures_forfeits_and_copies(own_game):
    env = own_game().Pig.env(render_mode="rgb_array", illegal_action="forfeit", num_players=3)
    env.reset(seed=0)
    text = TextInterface(env)
    assert "roll one die" in text.rules()
    assert text.prompt().endswith("is to move.\nLegal moves: roll")
    assert text.parse("Roll!") == 0
    assert env.render().shape == (528, 800, 3)
    twin = pickle.loads(pickle.dumps(env))
    env.step(env.action_id("hold"))
    assert sorted(env.rewards.values()) == [-0.5, 0.25, 0.25]
    twin.redraw_hidden("player_0", 1)
    assert finish(twin)


def test_versions_stand_side_by_side_and_never_share_a_name(own_game):
    class Rival(own_game().Pig):
        pass

    class Later(Rival):
        version = 1

    with pytest.raises(ContractError, match="pig-v0 is already own_game:Pig"):
        register_game(Rival)
    assert register_game(register_game(Later)) is Later
    assert [make_game(name).version for name in ("pig", "pig-v0", "pig-v1")] == [0, 0, 1]
    assert type(gymnasium.make("dice_envs/PigDice-v1").unwrapped.game) is Later
    with pytest.raises(ValueError, match="version 0 of Pig, not version 1"):
        play_match(Later(), dice_envs.make_bot("random", make_game("pig")), "random")


def test_an_unfinished_class_is_told_what_it_lacks(own_game):
    class Empty(dice_envs.Game):
        name = "empty"

    class Uncompiled(own_game().Pig):
        is_legal = staticmethod(lambda game, rules, action: True)

    with pytest.raises(ContractError, match="must define state_fields, is_legal, observation_sec"):
        register_game(Empty)
    with pytest.raises(ContractError, match=r"is_legal needs @dice_envs.jit.kernel"):
        check_game(Uncompiled)


@pytest.mark.slow
def test_pig_trains_to_beat_random(own_game, dice):
    dice("train", ROOT / "examples" / "pig.yaml")
    (result,) = dice("eval", "runs/pig", "--against", "random", "--json").json()["results"]
    assert result["interval"][0] > 0.7


def test_it_trains_and_plays_and_no_stored_file_imports_it(own_game, dice, monkeypatch):
    dice("train", ROOT / "examples" / "pig.yaml", "--set", *TINY_RUN)
    dice("eval", "runs/pig", "--games", 2, "--save", "g.jsonl")
    for command in [
        ["eval", "runs/pig", "--games", 2],
        ["train", "runs/pig", "--resume"],
        ["replay", "g.jsonl"],
    ]:
        own_game.forget()
        assert "--trust-code or --game own_game:Pig" in dice(*command, status=2).err
        assert "own_game" not in sys.modules
        dice(*command, "--trust-code")
        own_game.forget()
        dice(*command, "--game", PIG)
    monkeypatch.setattr("sys.stdin", io.StringIO("hint\nroll\nhold\n" * 2000))
    assert dice("play", PIG, "--seed", 0).out.endswith(("You win!\n", "You lose.\n"))


@pytest.mark.slow
def test_the_other_commands_take_it(own_game, dice, tmp_path):
    dice("train", ROOT / "examples" / "pig.yaml", "--set", *TINY_RUN)
    dice("eval", "runs/pig", "--games", 2, "--save", "g.jsonl")
    assert "hold_at_20" in dice("tournament", "runs/pig", "hold_at_20", "--games", 4).out
    dice("report", "runs/pig", "--games", 4, "--seconds", 0.05)
    dice("export", "runs/pig", "--out", "a.onnx", "a.zip")
    dice("replay", "g.jsonl", "--gif", "g.gif")
    for name in ("runs/pig/report.html", "a.onnx", "a.zip", "g.gif"):
        assert (tmp_path / name).stat().st_size


def test_what_it_lacks_gets_a_message_and_the_lobby_still_works(own_game, dice):
    assert "Pig has no expert" in dice("eval", "expert", "--game", PIG, status=2).err
    assert "not Pig" in dice("solve", "--game", PIG, status=2).err
    for key in ("by_round", "shaping", "uneven_starts"):
        with pytest.raises(ValueError, match=f"selfplay.{key} .*remove it"):
            make_config({"game": PIG, "selfplay": {key: True if key == "by_round" else 0.5}})
    client = TestClient(create_app(), base_url="http://127.0.0.1")
    assert client.get("/api/setup").json()["games"]["pig"]["agents"] == ["random", "hold_at_20"]
    assert "table.text" in client.get("/static/pig.js").text
    request = {"game": "pig", "players": ["human", "random"]}
    assert "at_stake" in client.post("/api/tables", json=request).json()["text"]
    own_game.forget()
    assert client.post("/api/tables", json=request | {"game": PIG}).status_code == 422
    assert "own_game" not in sys.modules


def test_a_record_gives_it_defaults_and_an_expert(own_game, monkeypatch):
    pig = own_game().Pig
    monkeypatch.setitem(RECORDS, pig, None)  # so that it is removed afterwards
    record = GameRecord(
        config_defaults={"ppo": {"ent_coef": 0.5}}, expert=lambda game, _: game.make_bot("random")
    )
    register_record(pig, record)
    assert make_config({"game": "pig"}).ppo.ent_coef == 0.5
    assert load_agent("expert", pig()).name == "random"


@pytest.mark.parametrize("first", ["plugin", pytest.param("dice_envs", marks=pytest.mark.slow)])
def test_an_installed_game_is_registered_and_a_broken_one_breaks_nothing(first, tmp_path):
    (tmp_path / "plugin.py").write_text(SOURCE.replace("@dice_envs.register_game\n", ""))
    (info := tmp_path / "plugin-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[dice_envs.games]\nbad = gone:Game\npig = plugin:Pig\n")
    script = f"import {first}, dice_envs; print(dice_envs.make_game('pig').id, *dice_envs.GAMES)"
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, env=environment)
    assert done.stdout.split() == [b"pig-v0", b"bluffers", b"dwarven", b"pig"]
    assert b"gone:Game is left out" in done.stderr
