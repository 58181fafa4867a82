import numpy as np
import onnxruntime
import pytest
import torch

from dice_envs import make_bot, make_game
from dice_envs.runtime.engine import Engine
from dice_training import SelfPlayPPO, load_agent, train
from dice_training.agents.network_policy import NetworkPolicy
from dice_training.export.plain_copy import distil
from dice_training.games.bluffers.networks.by_face import features
from dice_training.games.bluffers.networks.by_face.encoder import FaceEncoder
from dice_training.games.bluffers.networks.by_face.graph import FaceFeatures
from dice_training.games.networks import network_of
from helpers import BY_FACE, make_env, play, positions, same_weights, tiny_config
from reference.bluffers import PERUDO

ODD_RULES = [
    {"num_players": 16, "num_dice": 10, "num_sides": 2},
    {"num_players": 3, "num_dice": [1, 7, 2], "num_sides": 12, "eliminated": "terminate"},
    {"raise_rule": "face_first", "aces": "wild_high"},
    {"raise_rule": "monotone", "aces": "wild_no_bid", "num_players": 4},
    {"num_dice": 1, "aces": "plain"},
    {"num_players": 4, "num_dice": [2, 2, 3, 1], **PERUDO},
    {"num_players": 3, "num_dice": 2, "aces": "wild_high", "palifico": True},
    {"spot_on": "others_lose", "raise_rule": "face_first"},
    {"num_players": 5, "num_dice": 2, "aces": "plain", "memory": True},
    {"num_players": 3, "memory": True, "history": 3, **PERUDO},
]


def inputs_of(env):
    seen = env.observe(env.agent_selection)
    masks = seen["action_mask"][None].astype(bool)
    return FaceEncoder(env.game).encode(seen["observation"][None], masks).inputs[0]


@pytest.mark.parametrize("options", ODD_RULES)
def test_it_has_a_legal_move_under_any_rules(options):
    agent = SelfPlayPPO(tiny_config(ppo=BY_FACE, env=options)).learn(512).agent()
    observations, masks = positions(agent.game, 16, 60, agent)
    chances = agent.probabilities(observations, masks)
    assert chances.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert not chances[~masks].any()


def test_the_features_tell_who_bid_what():
    position = {"first_player": 0, "dice": [[1, 4], [2, 2], [3, 5], [6, 6]]}
    env = make_env("bluffers", position=position, num_players=4, num_dice=2)
    play(env, "bid 1x4", "bid 2x2", "bid 2x3", "bid 2x6")
    faces = inputs_of(env)[: -features.TABLE_SIZE].reshape(6, features.FACE_SIZE)
    latest = faces[:, features.CLAIMS :: 3].argmax(axis=0) + 1
    parts = (features.OWN, features.NEXT, features.OTHERS, features.PREVIOUS)
    assert [latest[part] for part in parts] == [4, 2, 3, 6]
    assert faces[:, features.HELD : features.HELD + 5].sum(axis=1).tolist() == [1, 1, 1, 2, 1, 1]
    # Three fours take one more from the six unseen dice.
    assert faces[3, features.OWN_ODDS] == pytest.approx(1 - (2 / 3) ** 6)


def test_a_position_looks_the_same_at_any_table():
    small, large = (Engine(make_game("bluffers", num_players=n), 1, seed=0) for n in (2, 4))
    for engine, seats in ((small, [0, 1]), (large, [0, 2])):
        engine.start(engine.all_rows)
        state = engine.states[0]
        state["dice_counts"][:], state["hands"][:] = 0, 0
        state["dice_counts"][seats], state["hands"][seats, 3] = 5, 5
        state["dice_in_play"], state["to_move"] = 10, 0
        for bid in (8, 15, 16):
            engine.step(engine.all_rows, np.array([bid]))
    first, second = (FaceEncoder(e.game).encode(*e.observe(e.all_rows)) for e in (small, large))
    assert np.array_equal(first.inputs, second.inputs)
    assert np.array_equal(first.masks, second.masks)


def test_the_critic_is_told_which_raises_hold():
    engine = Engine(make_game("bluffers", num_players=3), 50, seed=0)
    rows, encoder = engine.all_rows, FaceEncoder(engine.game)
    engine.start(rows)
    engine.step(rows, np.full(50, engine.game.action_names.index("bid 4x3")))
    observations, _ = engine.observe(rows)
    privileged = encoder.encode_privileged(observations, engine.reveal(rows, engine.movers(rows)))
    hands = engine.states["hands"].sum(axis=1)
    for face, cheapest in ((2, 5), (5, 4)):
        holds = hands[:, face] + hands[:, 1] >= cheapest
        assert np.array_equal(privileged[:, (face - 1) * features.PRIVILEGED_SIZE], holds)


def test_a_run_starts_from_and_spars_with_networks_of_other_tables(tmp_path):
    first = train(tiny_config(ppo=BY_FACE), tmp_path / "first", progress=False)
    assert same_weights(load_agent(first.path), first.agent)
    partners = {str(first.path): 0.5, "pretrained": 0.5}
    config = tiny_config(
        ppo=BY_FACE | {"learning_rate": 1e-12},
        env={"num_players": 3},
        init_from=str(first.path),
        selfplay={"partners": partners},
    )
    heir = train(config, tmp_path / "heir", progress=False).agent
    assert heir.actor_layers[0][0] == pytest.approx(first.agent.actor_layers[0][0], abs=1e-6)
    assert (SelfPlayPPO(config).learner.collector.opponents.seats >= 0).sum() == 2 * 64


@pytest.mark.parametrize(
    ("config", "setting", "message"),
    [
        ("dwarven_quick", "ppo.network=by_face", "Bluffer's Dice only"),
        ("dwarven_quick", "selfplay.survival_pay=0", "it is gone"),
        ("bluffers_quick", "selfplay.table_sizes=[2]", "use selfplay.variants"),
        ("dwarven_quick", "selfplay.partners.counter=0.1", "not Dwarven Dice"),
        ("bluffers_quick", "selfplay.partners.nobody=0.1", "selfplay.partners: there is no agent"),
        ("bluffers_quick", "selfplay.partners.adaptive=0.1", "is a Player"),
        ("perudo", "selfplay.partners={pretrained: 0.6, expert: 0.6}", "over 1"),
        ("bluffers_v3", "init_from=pretrained-v0", "set ppo.network and ppo.net_arch"),
    ],
)
def test_a_setting_that_cannot_work_is_refused_at_once(config, setting, message, dice, tmp_path):
    assert message in dice("train", config, "--set", setting, status=2).err
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("options", [{}, {"num_players": 5}, *ODD_RULES])
def test_the_features_in_the_graph_are_the_kernels(options):
    game = make_game("bluffers", **options)
    for agent in (None, make_bot("bluffer", game)):
        observations, masks = positions(game, 16, 80, agent)
        expected = FaceEncoder(game).encode(observations, masks)
        inputs, moves, actions = FaceFeatures(game)(torch.tensor(observations), torch.tensor(masks))
        assert np.abs(inputs.numpy() - expected.inputs).max() < 1e-5
        assert np.array_equal(moves, expected.masks)
        assert np.array_equal(actions, expected.actions)


def perudo_positions():
    game = make_game("bluffers", num_players=3, num_dice=2, **PERUDO)
    observations, masks = positions(game, 32, 30, make_bot("bluffer", game))
    assert observations[:, game.layout["palifico"]].any()
    return game, observations, masks


def test_under_perudo_it_sees_the_exact_odds_and_a_palifico_round():
    position = {"first_player": 0, "dice": [[2, 2], [1, 3], [4, 4]]}
    env = make_env("bluffers", position=position, num_players=3, **PERUDO)
    play(env, "bid 3x6")
    extras = features.HOUSE_TABLE_SIZE - features.TABLE_SIZE
    own, *_, gains, palifico, locked = inputs_of(env)[-extras:]
    assert (own, gains, palifico, locked) == (pytest.approx(6 * 2**2 / 3**4), 1, 0, 0)
    play(env, "call", "bid 1x3")
    assert inputs_of(env)[-extras:].tolist() == [0, 0, 0, 0, 0, 1, 1]


def test_a_network_that_never_met_claims_makes_none_until_it_trains_with_them():
    game, observations, masks = perudo_positions()
    ppo, claim = BY_FACE | {"learning_rate": 1e-12}, game.action_id("spot on")
    usual = SelfPlayPPO(tiny_config(ppo=BY_FACE)).agent()
    moved, heir = usual.moved_to(game), SelfPlayPPO(tiny_config(ppo=ppo, env=game.option_values()))
    assert same_weights(moved.moved_to(usual.game), usual)
    chances = moved.probabilities(observations, masks)
    assert chances[:, claim].max() < 1e-20
    tensors = torch.tensor(observations), torch.tensor(masks)
    exported = NetworkPolicy.of(network_of(moved)).get_distribution(*tensors).distribution.probs
    assert np.abs(exported.detach().numpy() - chances).max() < 1e-5

    heir.start_from(moved)
    chances = heir.learn(512).agent().probabilities(observations, masks)
    assert chances[masks[:, claim], claim].min() > 1e-3
    in_torch = heir.policy.get_distribution(tensors[0], masks).distribution.probs
    assert np.abs(in_torch.detach().numpy() - chances).max() < 1e-5


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"memory": True, "history": 6, "aces": "perudo"}])
def test_the_onnx_model_is_the_network_itself(dice, options):
    options = {"num_players": 4} | options
    changes = [f"env.{key}={value}" for key, value in options.items()]
    dice("export", "pretrained", "--game", "bluffers", "--out", "a.onnx", "--set", *changes)
    original = load_agent("pretrained", make_game("bluffers", **options))
    session = onnxruntime.InferenceSession("a.onnx")
    for agent, rows in ((original, slice(None)), (None, slice(None)), (None, slice(1))):
        observations, masks = (part[rows] for part in positions(original.game, 32, 100, agent))
        exported = session.run(
            ["probabilities"], {"observations": observations, "action_masks": masks}
        )[0]
        assert np.abs(exported - original.probabilities(observations, masks)).max() < 1e-5


@pytest.mark.slow
def test_an_exported_zip_is_a_plain_copy_that_says_how_close_it_is(dice):
    ppo = BY_FACE | {"net_arch": [64, 64]}
    config = tiny_config(ppo=ppo, env={"num_dice": 2}, init_from="pretrained-v1")
    original = train(config, "run", progress=False).agent
    assert "a plain copy" in dice("export", "run", "--out", "a.zip", "--steps", "6e4").err
    copy = distil(original, 60_000)
    observations, masks = positions(original.game, agent=original)
    exported = load_agent("a.zip").probabilities(observations, masks)
    assert exported == pytest.approx(copy.agent.probabilities(observations, masks), abs=1e-5)
    difference = np.abs(exported - original.probabilities(observations, masks)).sum(axis=1) / 2
    assert difference.mean() == pytest.approx(copy.difference, abs=0.06)
    assert copy.difference < distil(original, 1).difference / 2
