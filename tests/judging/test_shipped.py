import pytest

from dice_envs import make_game
from dice_training import load_agent, load_config, play_match
from dice_training.agents.shipped import pretrained_config, training_aids
from dice_training.config.loading import stored_config
from dice_training.games.registry import RECORDS
from dice_training.storage.archive import read_archive, shipped_file

TABLES = [(game.name, n) for game, record in RECORDS.items() for n in record.pretrained_tables]
TRAINING_AIDS = training_aids()


@pytest.mark.parametrize(("name", "players"), TABLES)
def test_pretrained_is_strong_and_has_the_config_that_made_it(name, players):
    game = make_game(name, num_players=players)
    result = play_match(game, load_agent("pretrained", game), game.default_bot, 400)
    assert result.win_rate > 1.2 / players
    config = pretrained_config(game)
    stored = read_archive(shipped_file(config), "checkpoint")["config"]
    assert stored_config(stored) == load_config(config)
    assert list(game.bots)[-1] not in stored["selfplay"]["bots"]


@pytest.mark.parametrize(("name", "games"), [("bluffers", 400), ("dwarven", 200)])
def test_expert_is_strong(name, games):
    game = make_game(name, num_players=2)
    assert play_match(game, load_agent("expert", game), game.default_bot, games).win_rate > 0.55


@pytest.mark.parametrize(
    ("dice", "most"), [((1, 1), 0.002), ((2, 1), 0.002), ((1, 2), 0.002), ((2, 2), 0.01)]
)
def test_expert_is_sound_in_the_small_rounds(dice, most):
    from dice_training.games.bluffers.best_response import BestResponse

    game = make_game("bluffers")
    expert = load_agent("expert", game)
    assert len(expert.tables) == 25
    assert sum(BestResponse(game, expert, dice, seat).solve() for seat in (0, 1)) - 1 < most


@pytest.mark.parametrize("name", TRAINING_AIDS)
def test_a_training_aid_plays_well_and_has_the_config_that_made_it(name):
    agent = load_agent(TRAINING_AIDS[name])
    game = agent.game
    assert play_match(game, agent, game.default_bot, 300).win_rate > 1.2 / game.num_players
    stored = read_archive(TRAINING_AIDS[name], "checkpoint")["config"]
    assert stored_config(stored) == load_config(TRAINING_AIDS[name].stem)


def test_other_options_are_told_how_to_train(dice):
    error = dice("eval", "expert", "--game", "bluffers", "--set", "env.aces=plain", status=2).err
    assert "dice train bluffers --set env.aces=plain" in error
    assert load_agent("pretrained", make_game("bluffers", reward="dense")).name == "pretrained"
