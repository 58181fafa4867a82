import re

import numpy as np
import pytest

from dice_envs import make_game
from dice_envs.players import AgentPlayer
from dice_training import Config, exploitability, load_agent, load_config, make_config, play_match
from dice_training.agents.shipped import pretrained_files
from dice_training.config.loading import stored_config
from dice_training.games.bluffers.solvers.best_response import BestResponse
from dice_training.games.record import GameRecord
from dice_training.games.registry import RECORDS
from dice_training.selfplay.partners import load_partners
from dice_training.storage.archive import read_archive, shipped_file
from helpers import ROOT, positions, same_weights

TABLES = [(game.name, n) for game, record in RECORDS.items() for n in record.pretrained_tables]
PERUDO = {"aces": "perudo", "palifico": True, "spot_on": "regain"}


def config_of(name):
    return Config.model_validate(read_archive(shipped_file(name), "checkpoint")["config"])


def has_its_recipe(name):
    """With the overrides of the last command in the recipe's header, if that has any."""
    header = (ROOT / "configs" / "recipes" / f"{name}.yaml").read_text().split("game:")[0]
    overrides = re.findall(r"\S+=\S+", header.split("dice train")[-1])
    # No recipe names `pretrained`, and kernels change only the speed.
    unused = {"selfplay": {"pretrained_version"}, "ppo": {"kernels"}}
    configs = stored_config(config_of(name).model_dump()), load_config(name, overrides)
    trained, recipe = (config.model_dump(exclude=unused) for config in configs)
    return trained == recipe


@pytest.mark.parametrize(("name", "players"), TABLES)
def test_the_first_version_is_strong_and_never_met_the_best_bot(name, players):
    game = make_game(name, num_players=players)
    result = play_match(game, load_agent("pretrained-v0", game), game.default_bot, 400)
    assert result.win_rate > 1.2 / players
    file = pretrained_files(game, version=0)[players]
    assert list(game.bots)[-1] not in config_of(file).selfplay.bots


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "options", "bot", "games"),
    [
        ("pretrained-v1", {}, "bayesian", 2000),
        ("pretrained-v1", {"num_players": 6}, "probabilistic", 120),
        ("pretrained", {"num_players": 3}, "bluffer", 600),
        ("pretrained", {"num_players": 16, "memory": True}, "probabilistic", 96),
        ("pretrained", {"num_dice": [10, 9], "aces": "plain", "memory": True}, "bluffer", 200),
        ("pretrained", {"num_players": 4, "memory": True, "history": 2} | PERUDO, "bluffer", 100),
    ],
)
def test_one_network_is_at_home_at_every_bluffers_table(name, options, bot, games):
    game = make_game("bluffers", **options)
    assert play_match(game, name, bot, games).interval[0] > 1 / game.num_players


def test_the_newest_network_wins_more_with_a_memory():
    games = (make_game("bluffers", num_players=6, memory=memory) for memory in (True, False))
    reading, blind = (play_match(game, "pretrained", "bluffer", 600) for game in games)
    assert reading.interval[0] > blind.interval[1]


@pytest.mark.parametrize(
    ("name", "config"), [("v1", "bluffers_all"), ("v2", "bluffers_v2"), ("v3", "bluffers_v3")]
)
def test_those_networks_met_no_bot_and_are_sound_with_one_die_each(name, config):
    assert name != "v3" or has_its_recipe(config)
    selfplay = config_of(config).selfplay
    assert (selfplay.bots, selfplay.partners) == ({}, {})
    assert exploitability_of_round(f"pretrained-{name}", (1, 1)) < (0.05 if name == "v1" else 0.1)


@pytest.mark.parametrize("players", [6, 7, 8])
def test_the_large_dwarven_tables_have_networks(players):
    game = make_game("dwarven", num_players=players)
    assert play_match(game, "pretrained-v2", "raider", 100).interval[0] > 1 / players


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "options",
    [
        {"num_players": 2},
        {"num_players": 7, "finish_last_turn": True, "max_turns": 1000},
        {"bag": {"black": 20, "blue": 4, "red": 2, "purple": 1, "green": 1}, "max_turns": 50},
    ],
)
def test_one_network_is_at_home_at_every_dwarven_table(options):
    game = make_game("dwarven", **options)
    assert play_match(game, "pretrained", "raider", 200).interval[0] > 1 / game.num_players


def test_that_network_met_only_itself_and_has_its_recipe():
    assert has_its_recipe("dwarven_v3")
    selfplay = config_of("dwarven_v3").selfplay
    assert (selfplay.bots, selfplay.partners, selfplay.teacher) == ({}, {}, None)


def test_a_stored_dwarven_run_keeps_the_networks_that_it_had():
    selfplay = {"partners": {"pretrained": 0.1, "expert": 0.1}, "pretrained_version": 2}
    (network, _), (expert, _) = load_partners(
        make_config({"game": "dwarven", "selfplay": selfplay})
    )
    assert same_weights(network, load_agent("pretrained-v2", network.game))
    assert same_weights(expert.network, network)


@pytest.mark.parametrize("name", ["pretrained", "expert", "adaptive"])
def test_an_agent_that_does_not_fit_the_rules_says_so_once_under_its_own_name(name):
    with pytest.warns(UserWarning) as caught:
        load_agent(name, make_game("bluffers", num_players=3, num_sides=8, memory=True))
    note = "was trained for other rules, so it may be weak: the number of sides is 8 here, not 6"
    assert [str(each.message) for each in caught] == [f"{name} {note}"]


def test_a_game_without_networks_can_ship_a_player(monkeypatch):
    game, player = make_game("dwarven"), AgentPlayer("random")
    monkeypatch.setitem(RECORDS, type(game), GameRecord(players={"own": lambda *_: player}))
    assert load_agent("own", game) is player


@pytest.mark.parametrize("players", [4, 7])
def test_a_stored_run_keeps_the_expert_that_it_had(players):
    env = {"num_players": players}

    def partner(**version):
        selfplay = {"partners": {"expert": 0.1}, **version}
        config = make_config({"game": "bluffers", "env": env, "selfplay": selfplay})
        return load_partners(config)[0][0]

    earlier = load_agent("pretrained-v1", make_game("bluffers", **env))
    assert same_weights(partner(pretrained_version=1), earlier)
    seen = positions(earlier.game)
    assert not np.allclose(partner().probabilities(*seen), earlier.probabilities(*seen))


def test_expert_is_the_mean_of_three_networks_at_the_usual_tables_and_ignores_the_memory(dice):
    game = make_game("bluffers", num_players=4, memory=True)
    plain, (observations, masks) = game.without_extra_sections(), positions(game, 8, 30)
    own = "bluffers_expert_3to6"
    assert has_its_recipe(own)
    policies = [
        load_agent(name, plain).probabilities(observations[:, : plain.observation_size], masks)
        for name in ("pretrained-v1", "pretrained-v2", shipped_file(own))
    ]
    found = load_agent("expert", game).probabilities(observations, masks)
    assert found == pytest.approx(np.mean(policies, axis=0), abs=1e-6)
    table = "--game", "bluffers", "--set", "env.num_players=4"
    made = dice("eval", "expert", "--against", "random", "--games", 1, "--json", *table).json()
    assert made["provenance"]["agents"][0]["network"] == f"pretrained-v1+pretrained-v2+{own}"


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
    assert exploitability(make_game("bluffers", num_dice=1), "expert").exploitability < 0.002
    assert len(load_agent("expert", make_game("bluffers")).tables) == 25
    assert exploitability_of_round("expert", dice) < most


def test_other_options_are_told_how_to_train(dice):
    table = "--game", "dwarven", "--set", "env.max_turns=9"
    error = dice("eval", "pretrained-v2", *table, status=2).err
    assert "dice train dwarven --set env.max_turns=9" in error
    assert load_agent("pretrained", make_game("bluffers", reward="dense")).name == "pretrained"
