import numpy as np
import pytest

from dice_envs import make_game
from dice_training import load_agent, load_config, play_match
from dice_training.agents.shipped import pretrained_configs, training_aids
from dice_training.config.loading import stored_config
from dice_training.games.bluffers.solvers.best_response import BestResponse
from dice_training.games.registry import RECORDS
from dice_training.storage.archive import read_archive, shipped_file
from helpers import positions, same_weights

TABLES = [(game.name, n) for game, record in RECORDS.items() for n in record.pretrained_tables]
TRAINING_AIDS = training_aids()


def has_its_recipe(name):
    stored = read_archive(shipped_file(name), "checkpoint")["config"]
    # No recipe names `pretrained`, and kernels change only the speed.
    unused = {"selfplay": {"pretrained_version"}, "ppo": {"kernels"}}
    configs = stored_config(stored), load_config(name)
    trained, recipe = (config.model_dump(exclude=unused) for config in configs)
    return trained == recipe


@pytest.mark.parametrize(("name", "players"), TABLES)
def test_the_first_version_is_strong_and_has_the_config_that_made_it(name, players):
    game = make_game(name, num_players=players)
    result = play_match(game, load_agent("pretrained-v0", game), game.default_bot, 400)
    assert result.win_rate > 1.2 / players
    config = pretrained_configs(game, version=0)[players]
    assert has_its_recipe(config)
    assert list(game.bots)[-1] not in load_config(config).selfplay.bots


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("players", "bot", "games"),
    [(2, "bayesian", 2000), (3, "bluffer", 600), (6, "probabilistic", 120), (16, "random", 32)],
)
def test_one_network_is_at_home_at_every_bluffers_table(players, bot, games):
    game = make_game("bluffers", num_players=players)
    agent = load_agent("pretrained", game)
    assert same_weights(agent, load_agent("pretrained-v1", make_game("bluffers")))
    assert play_match(game, agent, bot, games).interval[0] > 1 / players


def test_that_network_met_only_itself_and_is_sound_with_one_die_each():
    assert has_its_recipe("bluffers_all")
    selfplay = load_config("bluffers_all").selfplay
    assert (selfplay.bots, selfplay.partners) == ({}, {})
    assert exploitability_of_round("pretrained-v1", (1, 1)) < 0.05


def exploitability_of_round(name, dice):
    game = make_game("bluffers")
    agent = load_agent(name, game)
    return sum(BestResponse(game, agent, dice, seat).solve() for seat in (0, 1)) - 1


@pytest.mark.parametrize(
    ("name", "games"), [("bluffers", 400), pytest.param("dwarven", 200, marks=pytest.mark.slow)]
)
def test_expert_is_strong(name, games):
    game = make_game(name, num_players=2)
    assert play_match(game, load_agent("expert", game), game.default_bot, games).win_rate > 0.55


def test_the_dwarven_expert_mostly_agrees_with_its_network_but_not_always():
    game = make_game("dwarven", num_players=2)
    network = load_agent("pretrained", game)
    observations, masks = positions(game, 16, 40, network)
    moves = load_agent("expert", game).probabilities(observations, masks).argmax(axis=1)
    assert masks[np.arange(len(moves)), moves].all()
    assert 0.7 < np.mean(moves == network.probabilities(observations, masks).argmax(axis=1)) < 1


@pytest.mark.parametrize(
    ("dice", "most"), [((1, 1), 0.002), ((2, 1), 0.002), ((1, 2), 0.002), ((2, 2), 0.01)]
)
def test_expert_is_sound_in_the_small_rounds(dice, most):
    assert len(load_agent("expert", make_game("bluffers")).tables) == 25
    assert exploitability_of_round("expert", dice) < most


@pytest.mark.parametrize("name", TRAINING_AIDS)
def test_a_training_aid_plays_well_and_has_the_config_that_made_it(name):
    agent = load_agent(TRAINING_AIDS[name])
    game = agent.game
    assert play_match(game, agent, game.default_bot, 300).win_rate > 1.2 / game.num_players
    assert has_its_recipe(TRAINING_AIDS[name].stem)


def test_other_options_are_told_how_to_train(dice):
    error = dice("eval", "expert", "--game", "bluffers", "--set", "env.aces=plain", status=2).err
    assert "dice train bluffers --set env.aces=plain" in error
    assert load_agent("pretrained", make_game("bluffers", reward="dense")).name == "pretrained"
