"""Mixtures, players and OpenSpiel's policies under the exploiters, and ours under OpenSpiel's."""

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import exploitability as spiel
from open_spiel.python.policy import TabularPolicy

from dice_envs import Mixture, make_game
from dice_envs.open_spiel import OpenSpielPlayer, as_policy, load_game
from dice_envs.players import AgentPlayer
from dice_training import SelfPlayPPO, exploitability, load_agent, score
from dice_training.games.bluffers.exploiters.round_exploiter import exploiters
from dice_training.games.results import Budget
from helpers import tiny_config

SMALL = {"num_dice": 1, "num_sides": 3, "single_round": True}
GAME = make_game("bluffers", **SMALL)
MIXTURE = Mixture([("bayesian", 2), ("bluffer", 1), Mixture(["random", "probabilistic"])])


def network():
    return SelfPlayPPO(tiny_config(env=SMALL)).learn(512).agent()


@pytest.mark.parametrize("make", [lambda: "bayesian", network, lambda: MIXTURE])
def test_open_spiels_exploitability_of_our_agents_equals_ours(make):
    agent, spiel_game = make(), load_game(GAME)
    ours = exploitability(GAME, agent)
    theirs = spiel.exploitability(spiel_game, as_policy(spiel_game, agent))
    assert ours.exact and ours.exploitability == pytest.approx(theirs, abs=1e-6)


def test_a_mixture_is_not_judged_as_the_mean_of_its_entries():
    entries = [load_agent(name, GAME) for name in ("probabilistic", "random")]

    class Mean:
        def probabilities(self, *seen):
            return np.mean([each.probabilities(*seen) for each in entries], axis=0)

    mixed, mean = (exploitability(GAME, each).exploitability for each in (Mixture(entries), Mean()))
    assert abs(mixed - mean) > 1e-3


@pytest.mark.parametrize("dice", [1, [2, 1]])
@pytest.mark.slow
def test_an_open_spiel_policy_that_differs_by_seat_gets_its_exact_figure(dice):
    game = make_game("bluffers", num_dice=dice, num_sides=2, single_round=True)
    policy = TabularPolicy(spiel_game := load_game(game))
    table = policy.legal_actions_mask * np.random.default_rng(0).random(
        policy.legal_actions_mask.shape
    )
    policy.action_probability_array = table / table.sum(axis=1, keepdims=True)
    ours = exploitability(game, policy)
    assert ours.exact
    assert ours.exploitability == pytest.approx(spiel.exploitability(spiel_game, policy), abs=1e-6)
    searched = exploitability(game, policy, games=40, method="search")
    assert not searched.exact and searched.details["games"] == 40


@pytest.mark.parametrize(
    "make",
    [
        lambda: Mixture(["random", "population"]),
        lambda: AgentPlayer(load_agent("random", make_game("bluffers", num_dice=2))),
        lambda: OpenSpielPlayer(lambda game, seat: pyspiel.make_uniform_random_bot(seat, 0)),
    ],
)
def test_what_has_no_probabilities_meets_the_exploiters_that_only_play_it(make):
    game = make_game("bluffers", num_dice=2)
    found = exploitability(game, make(), games=40)
    assert not found.exact and found.exploitability > 0
    assert (
        "bayesian bot" in found.details["tried"] and "belief search" not in found.details["tried"]
    )
    with pytest.raises(ValueError, match="needs the probabilities"):
        exploitability(game, make(), method="search")


def test_a_score_shows_a_mixtures_exact_figure_and_a_players_exploiter():
    (mixed,) = score(MIXTURE, "bluffers-1die", games=4, processes=1).agents
    assert mixed.exploiter["games"] == 0 and mixed.exploiter["exploitability"] > 0
    player = AgentPlayer(load_agent("random", make_game("bluffers")))
    assert score(player, "bluffers-2p", games=4, processes=1).agents[0].exploiter is None


def test_a_players_exploiter_has_a_tenth_of_a_scenarios_games(tmp_path):
    (suite := tmp_path / "suite.yaml").write_text(
        "{game: bluffers, env: {num_dice: 1}, games: 240, exploiter: {games: 96}, "
        "scenarios: {easy: {opponents: random}}}"
    )
    player = AgentPlayer(load_agent("random", make_game("bluffers", num_dice=1)))
    assert score(player, suite, processes=1).agents[0].exploiter["games"] == 24


def test_as_policy_refuses_what_has_no_probabilities():
    with pytest.raises(ValueError, match="no probabilities"):
        as_policy(load_game(GAME), "population")
    with pytest.raises(ValueError, match="load_game"):
        as_policy(pyspiel.load_game("kuhn_poker"), "random")


def test_the_search_also_misleads_a_memory():
    game = make_game("bluffers", num_dice=2, memory=True)

    class Trusting:
        """It plays well, except that it never calls a rival who has called a bid."""

        bot, rates = load_agent("bayesian", game), game.layout["memory"]

        def probabilities(self, observations, masks):
            weights = self.bot.probabilities(observations, masks)
            rivals = observations[:, self.rates].reshape(len(masks), 2, -1)[:, 1]
            fooled = (rivals[:, :4] > 0).any(axis=1) & masks[:, :-1].any(axis=1)
            weights[fooled] = masks[fooled] * (np.arange(masks.shape[1]) < masks.shape[1] - 1)
            return weights / weights.sum(axis=1, keepdims=True)

    found = exploiters(game, Trusting())
    assert [each.name.split()[-1] for each in found] == ["search", "probabilistic", "bayesian"]
    rates = [each.measure(Budget(games=24), np.random.default_rng(0)).win_rate for each in found]
    assert len(set(rates)) == 3 and min(rates) > 0.5
    assert len(exploiters(game, Trusting.bot)) == 1
