"""A subclass of a shipped game, with a rule of its own."""

import warnings

import numpy as np
import pytest

from dice_envs import register_game
from dice_envs.bluffers import BluffersDice
from dice_envs.jit import kernel
from dice_training import SelfPlayPPO, exploitability, load_agent, make_config, solve
from dice_training.games.registry import record_of
from helpers import positions

is_usually_legal = BluffersDice.is_legal


class SmallSteps(BluffersDice):
    name = "small_steps"

    @staticmethod
    @kernel
    def is_legal(game, rules, action):
        is_bid = action < rules.num_bids
        is_jump = is_bid and 0 < game.bid_quantity < rules.quantity_of[action] - 1
        return is_usually_legal(game, rules, action) and not is_jump


def test_a_variant_is_told_once_what_it_does_not_inherit():
    class Renamed(BluffersDice):
        name = "renamed"

    class Blind(Renamed):
        write_observation = staticmethod(kernel(lambda game, rules, seat, vector: None))

    with pytest.warns(UserWarning, match="except for the shipped agents and the suites\\."):
        assert record_of(Renamed).solve and not record_of(Renamed).expert
    with warnings.catch_warnings(action="error"):
        record_of(Renamed())
    with pytest.warns(UserWarning, match="the solver.*its own kind of network"):
        assert not record_of(Blind).network_defaults(Blind()) and record_of(Blind).has_rounds


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:SmallSteps has the training defaults")
def test_a_variant_trains_with_the_defaults_and_meets_the_search(own_game):
    game = register_game(SmallSteps)(num_dice=2, num_players=3)
    masks = positions(game)[1]
    quantities = masks[:, :-1].reshape(len(masks), -1, 6).any(axis=2).sum(axis=1)
    assert quantities[masks[:, -1]].max() == 2

    config = make_config({"game": "small_steps", "env": game.changed_options()})
    assert config.ppo.network == "by_face" and config.selfplay.population
    agent = SelfPlayPPO(config).learn(1).agent()
    assert exploitability(game, agent, games=3, method="search").method == "belief search"
    duel = game.with_options(num_players=2, num_dice=1)
    assert np.isfinite(exploitability(duel, "bayesian", 0.1, method="search").exploitability)
    for refused in (solve, lambda game: load_agent("pretrained", game)):
        with pytest.raises(ValueError, match="Small Steps"):
            refused(duel)
