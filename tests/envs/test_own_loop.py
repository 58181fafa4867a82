"""Players in a PettingZoo loop of the user's own."""

import copy
import pickle

import numpy as np
import pyspiel
import pytest

from dice_envs import AgentPlayer, LanguagePlayer, Mixture
from dice_envs.agents import RandomBot
from dice_envs.open_spiel import OpenSpielPlayer
from dice_envs.runtime import view_sources
from dice_training import load_agent, play_match
from helpers import both_games, make_env

PLAYERS = {
    "adaptive": lambda env: load_agent("adaptive", env),
    "agent": lambda env: AgentPlayer("bayesian"),
    "language": lambda env: LanguagePlayer(lambda messages: "Move: call"),
    "mixture": lambda env: load_agent(Mixture(["population", AgentPlayer("bluffer")]), env),
    "open_spiel": lambda env: OpenSpielPlayer(lambda _, s: pyspiel.make_uniform_random_bot(s, 0)),
}


class Spy(RandomBot):
    def action_probabilities(self, observations, masks, weights):
        self.seen = observations[0].copy()
        super().action_probabilities(observations, masks, weights)


def legal_names(env):
    return [env.action_name(action) for action in np.flatnonzero(env.action_masks())]


def moves_in_own_loop(env, player, seed, sets_observation):
    env.reset(seed=seed)
    player.reseed(seed)
    player.reset(env.game, 1)
    moves = []
    while (mover := env.view().to_move) is not None:
        if sets_observation:
            player.observation = env.last()[0]["observation"]
        legal = legal_names(env)
        moves.append(player.act(env.view(), legal) if mover == 1 else legal[0])
        env.step(env.action_id(moves[-1]))
        player.observe(mover, moves[-1], env.view("player_1"))
    return moves


@pytest.mark.parametrize("kind", PLAYERS)
def test_every_kind_of_player_needs_only_views(kind):
    env = make_env("bluffers")
    first, second = PLAYERS[kind](env), PLAYERS[kind](env)
    for seed in range(4 if kind == "mixture" else 1):
        expected = moves_in_own_loop(env, first, seed, sets_observation=True)
        assert moves_in_own_loop(env, second, seed, sets_observation=False) == expected


@pytest.mark.parametrize("kind", PLAYERS)
def test_a_player_that_was_not_reset_says_so(kind):
    env = make_env("bluffers")
    with pytest.raises(RuntimeError, match=r"reset\(game, seat\) before"):
        PLAYERS[kind](env).act(env.view(), legal_names(env))


@both_games
def test_the_agent_sees_the_views_moment_and_nothing_left_from_a_table(name):
    env = make_env(name, **{"max_turns": 3} if name == "dwarven" else {})
    player = AgentPlayer(spy := Spy(env.game))
    play_match(env, player, "random", games=1)
    view, legal, vector = env.view(), legal_names(env), env.last()[0]["observation"]
    env.step(env.action_id(legal[0]))
    player.reset(env.game, view.seat)
    player.act(view, legal)
    assert np.array_equal(spy.seen, vector)
    player.observation = vector / 2
    player.act(view, legal)
    assert np.array_equal(spy.seen, vector / 2)


def test_wrong_arguments_are_explained():
    env, player = make_env("bluffers"), AgentPlayer("random")
    with pytest.raises(ValueError, match=r"env\.unwrapped\.game"):
        player.reset(env, 0)
    player.reset(env.game, 0)
    for view in (copy.copy(env.view()), env.last()[0]):
        with pytest.raises(ValueError, match=r"view\(\) returned"):
            player.act(view, legal_names(env))
    with pytest.raises(ValueError, match="names of the legal moves"):
        player.act(env.view(), [0, 1])


def test_a_view_holds_no_secret_and_its_source_goes_with_it():
    hands = ([[1], [2]], [[1], [5]])
    views = [
        make_env("bluffers", position={"dice": each, "first_player": 0}).view() for each in hands
    ]
    assert pickle.dumps(views[0]) == pickle.dumps(views[1])
    keys = set(map(id, views))
    assert keys <= view_sources._SOURCES.keys()
    views.clear()
    assert not keys & view_sources._SOURCES.keys()
