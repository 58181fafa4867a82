"""The coach's figures agree with each other, and use only what the mover may know."""

import numpy as np
import pytest

from dice_envs import make_game
from dice_envs.bluffers.inference import hand_of
from dice_envs.players import AgentPlayer
from dice_training import load_agent
from dice_training.play.coach import advise
from dice_training.play.session import Session


def at_table(name, *moves, **options):
    game = make_game(name, **options)
    session = Session(game, ["human"] * game.num_players, [None] * game.num_players, seed=0)
    for move in moves:
        session.play(game.action_id(move))
    return session


def advice_of(coach, session):
    def load(name):
        return load_agent(name, session.game)

    return advise(session, load(coach) if isinstance(coach, str) else coach, load)


def test_the_advice_does_not_depend_on_hidden_dice_or_the_rolls_to_come():
    session = at_table("bluffers", "bid 3x4", "bid 4x2", num_players=3, memory=True)
    advice = advice_of("pretrained-v1", session)
    for rival in {0, 1, 2} - {session.to_move}:
        session.states["hands"][0, rival] = hand_of([2, 2, 2])
    session.states["rng"] += 1
    assert advice_of("pretrained-v1", session) == advice


@pytest.mark.parametrize("bid", ["bid 2x3", "bid 3x3", "bid 4x3"])
def test_the_value_of_a_call_is_the_chance_that_the_bid_fails(bid):
    """With one round, whoever wins the call wins the game."""
    answer = advice_of("bayesian", at_table("bluffers", bid, num_dice=2, single_round=True))
    tips = {tip["move"]: tip for tip in answer["advice"]}
    assert tips["call"]["win_chance"] == pytest.approx(1 - answer["bid_holds"], abs=0.02)


def test_a_round_that_is_too_long_to_read_is_judged_by_the_movers_dice(monkeypatch):
    monkeypatch.setattr("dice_training.games.bluffers.table.browser.MOST_WORK", 0)
    session = at_table("bluffers", "bid 3x3", num_dice=2, single_round=True)
    answer, by_a_player = (advice_of(c, session) for c in ("bayesian", AgentPlayer("bayesian")))
    (call,) = (tip for tip in answer["advice"] if tip["move"] == "call")
    assert call["win_chance"] == pytest.approx(1 - answer["bid_holds"], abs=0.02)
    assert answer["bid_holds"] == by_a_player["bid_holds"]
    assert all("unseen dice as random" in each["notes"][-1] for each in (answer, by_a_player))


def test_a_players_one_move_is_not_shown_as_certain():
    answer = advice_of(AgentPlayer("random"), at_table("bluffers"))
    (tip,) = answer["advice"]
    assert "probability" not in tip
    assert answer["notes"][0] == f"Asked once, random chose {tip['move']}."


@pytest.mark.parametrize("options", [{}, {"max_turns": 20, "bag": {"black": 20, "red": 3}}])
def test_dwarven_moves_are_valued_by_pretrained(options):
    answer = advice_of("greedy", at_table("dwarven", **options))
    values = [tip["win_chance"] for tip in answer["advice"]]
    assert len(values) >= 3
    assert (np.diff(values) <= 0).all()
    assert answer["notes"] == ["These figures assume that everyone plays as pretrained does."]
