"""Dwarven Dice with another bag. test_rules.py compares it with the reference rules."""

import pickle
import shlex

import numpy as np
import pytest
from fastapi.testclient import TestClient

from dice_envs import check_game, make_game
from dice_envs.dwarven.outcomes import list_outcomes, read_positions
from dice_envs.runtime.engine import Engine
from dice_training import load_agent, play_match
from dice_training.games.dwarven.training import start_at_random
from dice_training.games.dwarven.turn_search import TurnSearchAgent
from dice_training.play.app import create_app
from helpers import make_env, tiny_config
from reference.dwarven import BAG

SMALL = {"black": 20, "blue": 4, "red": 2, "purple": 1, "green": 1}
ODD = {"blue": 100, "green": 7}


def later_positions(bag):
    engine = Engine(make_game("dwarven", bag=bag), 500, seed=0)
    engine.start(engine.all_rows)
    start_at_random(engine, engine.all_rows)
    return engine


def test_equal_bags_make_equal_games():
    assert make_game("dwarven", bag=BAG).options == make_game("dwarven").options
    game = make_game("dwarven", bag={"green": 7, "red": 0, "blue": np.int64(100)})
    assert game.options.full_bag == (0, 100, 0, 0, 7)
    assert len({game.options, pickle.loads(pickle.dumps(game.with_options(bag=ODD))).options}) == 1


def test_it_keeps_the_contract():
    check_game(make_game("dwarven", bag={"black": 12, "green": 9}), games=3)


@pytest.mark.parametrize("bag", [SMALL, ODD])
def test_random_starts_share_out_this_bag_and_bots_read_them_back(bag):
    engine = later_positions(bag)
    game, states, rows = engine.game, engine.states, engine.all_rows
    assert game.are_in_play(states).all()
    assert not make_game("dwarven").are_in_play(states).any()
    left = states["bag"].sum(axis=1)
    assert (left.min(), left.max()) == (1, sum(bag.values()))

    observations, read = engine.observe_seats(rows, np.zeros_like(rows))[0], np.zeros_like(states)
    assert np.abs(observations).max() == 1
    read_positions(observations, game.rules, read)
    assert all(np.array_equal(read[pile], states[pile]) for pile in ("bag", "table", "gems"))


def test_the_search_draws_from_this_bag():
    env = make_env("dwarven", position={"dice": ["axe"] * 8}, bag=ODD)
    actions = np.array([env.action_id("spend axe")])
    after, _, chances = list_outcomes(env._engine.states, env.game, actions)
    assert dict(zip(after["table"].argmax(axis=1), chances, strict=True)) == pytest.approx(
        {1: 100 / 107, 4: 7 / 107}
    )


def test_the_text_and_set_up_positions_follow_the_bag():
    env = make_env("dwarven", position={"table": {"green": 6}}, bag=ODD, render_mode="ansi")
    assert "a bag of 100 blue gems (5 points each) and 7 green (20)." in env.game.rules_text()
    assert "Bag: 100 blue, 1 green" in env.render()
    with pytest.raises(ValueError, match="from 0 to 0"):
        env.reset(options={"table": {"black": 1}})
    assert (
        "60 black gems (1 point each), 12 blue (5), 6 red (10), 4 purple (15) and 3 green (20)."
        in make_game("dwarven").rules_text()
    )


def test_an_earlier_network_refuses_it_with_a_command_that_works(dice):
    with pytest.raises(ValueError, match=r"default rules.*make_config.*'black': 20"):
        load_agent("pretrained-v2", make_game("dwarven", bag=SMALL))
    refusal = dice("eval", "pretrained-v2", "--game=dwarven", "--set", f"env.bag={SMALL}", status=2)
    command = shlex.split(refusal.err.partition("with: dice ")[2])
    assert "black: 20" in dice(*command, "--dry-run").out


def test_the_browsers_table_takes_it():
    client = TestClient(create_app((), seed=0), base_url="http://127.0.0.1:8000")
    rules = {"game": "dwarven", "options": {"bag": SMALL}}
    table = client.post("/api/tables", json=rules | {"players": ["human", "greedy"]}).json()
    assert table["views"][0]["bag"] == table["options"]["bag"] == SMALL
    assert table["coach"] == "expert"
    verdict = client.post("/api/rules", json=rules).json()
    assert (verdict["refusals"], verdict["warnings"], verdict["rival"]) == ({}, {}, "pretrained")


@pytest.mark.slow
def test_a_run_keeps_its_bag_and_can_be_searched_with(tmp_path):
    from dice_training import train

    config = tiny_config("dwarven", env={"bag": SMALL}, total_steps=1024)
    run = train(config, tmp_path / "run", progress=False).path
    agent = load_agent(run)
    assert agent.game.options.bag == SMALL
    assert play_match(agent.game, TurnSearchAgent(agent), "greedy", 3, seed=0).unfinished == 0
    with pytest.raises(ValueError, match="made for bag="):
        load_agent(run, make_game("dwarven"))
