import warnings

import numpy as np
import onnxruntime
import pytest
import torch

from dice_envs import make_bot, make_game
from dice_envs.agents import choose
from dice_envs.dwarven.pieces import HEAD, NUM_SYMBOLS
from dice_envs.runtime.core import PLAYING
from dice_envs.runtime.engine import Engine
from dice_training import SelfPlayPPO, action_values, load_agent, make_config, play_match, train
from dice_training.games.dwarven.by_symbol.agent import SymbolEncoder
from dice_training.games.networks import network_of
from helpers import make_env, positions, same_weights, tiny_config

BY_SYMBOL = {"network": "by_symbol", "net_arch": [8, 8]}
SHORT_BAG = {"black": 20, "blue": 4, "red": 2, "purple": 1, "green": 1}
ODD_RULES = [
    {},
    {"num_players": 2, "bag": {"green": 1}, "finish_last_turn": True},
    {"num_players": 8, "bag": dict.fromkeys(SHORT_BAG, 100), "max_turns": 100_000},
    {"num_players": 5, "bag": SHORT_BAG, "max_turns": 3, "reward": "rank"},
]


def encoded(env):
    seen = env.observe(env.agent_selection)
    masks = seen["action_mask"][None].astype(bool)
    return SymbolEncoder(env.game).encode(seen["observation"][None], masks)


def table_with(gems, **options):
    position = {"first_player": 0, "dice": ["head"] * 3 + ["axe"] * 5, "gems": gems}
    return make_env("dwarven", position=position, num_players=len(gems), **options)


@pytest.mark.parametrize("options", ODD_RULES)
def test_it_has_a_legal_move_under_any_options_and_the_graph_agrees_with_the_kernel(options):
    agent = SelfPlayPPO(tiny_config("dwarven", BY_SYMBOL, env=options)).learn(512).agent()
    observations, masks = positions(agent.game, 16, 120, make_bot("raider", agent.game))
    chances = agent.probabilities(observations, masks)
    assert chances.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert not chances[~masks].any()

    network, expected = network_of(agent), SymbolEncoder(agent.game).encode(observations, masks)
    inputs, moves, actions = network.graph_encoder()(*map(torch.tensor, (observations, masks)))
    assert np.abs(inputs.numpy() - expected.inputs).max() < 1e-4
    assert np.array_equal(moves, expected.masks)
    assert np.array_equal(actions, expected.actions)
    values = network.values(inputs, inputs[:, :0]).detach().numpy()
    assert agent.critic(observations)[:, 0] == pytest.approx(values, abs=1e-4)


def test_it_can_make_every_legal_move_but_some_challenges_and_none_in_two_ways():
    game = make_game("dwarven", num_players=6)
    observations, masks = positions(game, 16, 200, make_bot("raider", game))
    _, legal, actions = SymbolEncoder(game).encode(observations, masks)
    ways = np.zeros(masks.shape, np.int64)
    np.add.at(ways, (np.nonzero(legal)[0], actions[legal]), 1)
    first_challenge = game.action_id("challenge +1 black")
    assert np.array_equal(ways[:, :first_challenge], masks[:, :first_challenge])
    assert (ways <= masks).all()


def test_it_challenges_the_leader_or_whoever_holds_more_of_a_colour():
    env = table_with([{}, {"red": 1}, {"green": 3, "red": 2}, {"red": 3, "blue": 1}])
    _, legal, actions = encoded(env)
    names = {env.game.action_names[action] for action in actions[legal]}
    assert {name.removeprefix("challenge ") for name in names if "challenge" in name} == {
        "+2 green",
        "+2 red",
        "+3 red",
        "+3 blue",
    }


def test_a_symbol_looks_the_same_at_any_table_and_with_any_bag():
    # Both bags have 24 points left, in the same gems.
    small = table_with([{}, {"green": 1}], bag={"black": 4, "green": 2})
    large = table_with([{}, {"green": 1}, {}, {"blue": 1}], bag={"black": 4, "blue": 1, "green": 2})
    first, second = (
        encoded(env).inputs[0, :192].reshape(NUM_SYMBOLS, -1) for env in (small, large)
    )
    differs = np.flatnonzero(first[HEAD] != second[HEAD])
    assert 0 < len(differs) <= 3  # what a steal gains, now that the second rival has points
    without_rival = table_with([{}, {"green": 1}, {}, {}], bag={"black": 4, "green": 2})
    assert np.array_equal(encoded(without_rival).inputs[0, :192], first.ravel())


def test_the_bots_moves_are_among_those_that_it_can_make():
    game = make_game("dwarven", num_players=4)
    bot = make_bot("expectimax", game)
    observations, masks = positions(game, 16, 200, bot)
    _, legal, actions = SymbolEncoder(game).encode(observations, masks)
    kept = np.take_along_axis(bot.probabilities(observations, masks), actions, axis=1) * legal
    assert kept.sum(axis=1).mean() > 0.99


@pytest.mark.parametrize(
    ("values", "network", "widths"),
    [
        ({}, "by_symbol", [32, 32]),
        ({"ppo": {"network": "plain"}}, "plain", [64, 64]),
        ({"ppo": {"net_arch": [8]}}, "plain", [8]),
        ({"ppo": {"share_weights": False}}, "plain", [64, 64]),
        ({"init_from": "pretrained-v2"}, "plain", [256, 256]),
        ({"init_from": "pretrained", "ppo": {"net_arch": [256, 256]}}, "plain", [256, 256]),
        ({"init_from": "pretrained"}, "by_symbol", [48, 48]),
    ],
)
def test_it_is_the_default_unless_a_key_describes_another_network(values, network, widths):
    ppo = make_config({"game": "dwarven"} | values).ppo
    assert (ppo.network, ppo.net_arch) == (network, widths)


@pytest.fixture(scope="module")
def varied_run(tmp_path_factory):
    variants = [
        {"env": {"num_players": 2, "bag": {"black": 10, "red": 4}}},
        {"env": {"num_players": 5, "bag": {"black": 20, "green": 1}, "finish_last_turn": True}},
    ]
    config = tiny_config("dwarven", BY_SYMBOL, selfplay={"variants": variants})
    return train(config, tmp_path_factory.mktemp("varied") / "run", progress=False)


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ({"num_players": 4, "bag": {"black": 15, "red": 1, "green": 1}}, None),
        ({"num_players": 2, "bag": {"black": 10}, "finish_last_turn": True}, None),
        ({"num_players": 6, "bag": {"black": 10}}, "the number of players is 6 here"),
        ({"num_players": 8, "bag": {"black": 10, "blue": 1}}, "bag is 10 black and 1 blue here"),
    ],
)
def test_it_warns_once_outside_the_range_that_it_met(varied_run, options, note):
    game = make_game("dwarven", **options)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert play_match(game, varied_run.path, "greedy", 8).games == 8
    assert [note in str(each.message) for each in caught] == [True] * bool(note)


def test_a_run_starts_from_and_spars_with_a_network_of_other_tables(varied_run, tmp_path):
    config = tiny_config(
        "dwarven",
        BY_SYMBOL | {"learning_rate": 1e-12},
        env={"num_players": 7, "bag": SHORT_BAG},
        init_from=str(varied_run.path),
        selfplay={"partners": {str(varied_run.path): 1.0}},
    )
    heir = train(config, tmp_path / "heir", progress=False).agent
    assert heir.actor_layers[0][0] == pytest.approx(varied_run.agent.actor_layers[0][0], abs=1e-6)
    assert (SelfPlayPPO(config).learner.collector.opponents.seats >= 0).sum() == 6 * 64
    assert same_weights(load_agent(tmp_path / "heir"), heir)


@pytest.mark.parametrize(
    ("config", "settings", "message"),
    [
        ("bluffers", ["ppo.network=by_symbol"], "Dwarven Dice only"),
        ("dwarven", ["selfplay.variants=[{env: {num_players: 9}}]"], "selfplay.variants.0"),
        ("dwarven", ["selfplay.variants=[{population: 0.5}]"], "no generated opponents"),
        ("dwarven", ["selfplay.variants=[{}]", "ppo.net_arch=[8]"], "by_face or by_symbol"),
        ("dwarven", ["selfplay.pretrained_version=4"], "selfplay.pretrained_version"),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(config, settings, message, dice, tmp_path):
    assert message in dice("train", config, "--set", *settings, status=2).err
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("options", [{}, {"num_players": 6, "bag": SHORT_BAG}])
def test_the_shipped_critic_gives_the_chance_to_win(options):
    game = make_game("dwarven", **options)
    agent = load_agent("pretrained", game)
    engine, random, guesses = Engine(game, 600, seed=0), np.random.default_rng(0), []
    engine.start(engine.all_rows)
    while len(rows := np.flatnonzero(engine.states["status"] == PLAYING)):
        guesses.append((rows, engine.movers(rows), agent.critic(engine.observe(rows)[0])[:, 0]))
        engine.step(rows, choose(agent, engine, rows, random.random(len(rows))))
    rows, seats, values = map(np.concatenate, zip(*guesses, strict=True))
    chances = (values * (game.num_players - 1) + 1) / game.num_players
    won = engine.shares(engine.all_rows)[rows, seats]
    for within in (chances < 0.1, (chances > 0.2) & (chances < 0.5), chances > 0.6):
        assert won[within].mean() == pytest.approx(chances[within].mean(), abs=0.1)


@pytest.mark.filterwarnings("error")
def test_expert_and_action_values_work_with_a_short_bag():
    env = table_with([{}, {"green": 1}, {"black": 20}], bag=SHORT_BAG)
    seen = env.observe(env.agent_selection)
    masks = seen["action_mask"][None].astype(bool)
    assert (
        load_agent("expert", env).probabilities(seen["observation"][None], masks)[masks].max() == 1
    )
    values = action_values(env, "pretrained")
    assert values[env.action_id("challenge +1 green")] > values[env.action_id("pass")]


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"num_players": 8, "bag": SHORT_BAG}])
def test_the_onnx_model_is_the_network_itself(dice, options):
    changes = [f"env.{key}={value}" for key, value in ({"max_turns": 200} | options).items()]
    dice("export", "pretrained", "--game", "dwarven", "--out", "a.onnx", "--set", *changes)
    original = load_agent("pretrained", make_game("dwarven", **options))
    observations, masks = positions(original.game, 32, 100, original)
    inputs = {"observations": observations, "action_masks": masks}
    exported = onnxruntime.InferenceSession("a.onnx").run(["probabilities"], inputs)[0]
    assert np.abs(exported - original.probabilities(observations, masks)).max() < 1e-4
