"""Defaults that follow the rest of a config, and what stored runs keep."""

import json
import shutil
import warnings

import numpy as np
import pytest

from dice_envs import make_game
from dice_training import SelfPlayPPO, load_agent, load_config, make_config, play_match, train
from dice_training.selfplay.partners import load_partners, load_start
from helpers import BY_FACE, SAMPLES, TINY, same_weights, tiny_config


@pytest.mark.parametrize(
    ("ppo", "rate"),
    [
        ({}, 0.015),
        ({"net_arch": [256, 256]}, 0.0075),
        ({"optimizer": "adam", "net_arch": [256], "batch_size": 2048}, 0.0018),
        ({"net_arch": [8], "batch_size": 8192}, 0.015),
        ({"net_arch": [256], "learning_rate": 0.015}, 0.015),
    ],
)
def test_the_rate_suits_the_sizes_unless_it_is_given(ppo, rate):
    assert make_config({"game": "bluffers", "ppo": ppo}).ppo.learning_rate == rate


def test_a_users_module_and_a_games_record_keep_their_own_sizes():
    ppo = make_config({"game": "bluffers", "ppo": {"network": "own_code:Awkward"}}).ppo
    assert (ppo.learning_rate, ppo.batch_size) == (2e-3, 2048)


@pytest.mark.parametrize(
    ("players", "values", "network", "widths"),
    [
        (2, {}, "by_face", [32, 32]),
        (2, {"ppo": {"network": "plain"}}, "plain", [64, 64]),
        (4, {}, "by_face", [32, 32]),
        (4, {"ppo": {"network": "plain"}}, "plain", [64, 64]),
        (4, {"ppo": {"net_arch": [8]}}, "plain", [8]),
        (4, {"ppo": {"net_arch": [8], "network": "by_face"}}, "by_face", [8]),
        (2, {"init_from": "pretrained-v1"}, "by_face", [64, 64]),
    ],
)
def test_the_network_follows_the_table_unless_a_key_describes_one(players, values, network, widths):
    config = make_config({"game": "bluffers", "env": {"num_players": players}} | values)
    assert (config.ppo.network, config.ppo.net_arch) == (network, widths)
    assert (config.selfplay.population > 0) == (players > 2 or not values)


def test_a_memory_brings_more_of_the_population_to_read():
    with_memory, without = (
        make_config({"game": "bluffers", "env": {"memory": memory}}) for memory in (True, False)
    )
    assert with_memory.ppo.network == "by_face"
    assert with_memory.selfplay.population > without.selfplay.population
    assert load_config("bluffers_memory").selfplay == with_memory.selfplay


def test_a_model_takes_the_kind_of_its_start_too():
    table = {"game": "bluffers", "env": {"num_players": 3}}
    start = SelfPlayPPO(tiny_config(env=table["env"])).agent()
    model = SelfPlayPPO(make_config(table), n_steps=4, batch_size=64)
    model.start_from(start)
    assert model.agent().actor_layers[0][0] == pytest.approx(start.actor_layers[0][0], abs=1e-6)
    assert model.learn(1).agent().kind == "plain"


@pytest.mark.parametrize("name", ["bluffers", "dwarven", "perudo", "dwarven_quick"])
def test_no_default_trains_against_a_named_bot(name):
    is_game = name in ("bluffers", "dwarven")
    config = (
        make_config({"game": name, "env": {"num_players": 4}}) if is_game else load_config(name)
    )
    assert config.selfplay.bots == config.selfplay.partners == {}


def test_a_short_run_takes_smaller_minibatches():
    plain = {"game": "bluffers", "ppo": {"network": "plain"}}
    configs = (make_config(plain | {"total_steps": n}) for n in (10**5, 10**6, 10**7))
    assert [config.ppo.batch_size for config in configs] == [2048, 4096, 8192]
    assert make_config({"game": "bluffers"}).ppo.n_envs == 2048


@pytest.mark.parametrize(
    ("ppo", "steps"),
    [({"optimizer": "adam"}, 150_000), ({"batch_size": 512, "n_envs": 128}, 60_000)],
)
def test_a_config_that_sets_only_some_keys_learns(ppo, steps):
    config = make_config({"game": "bluffers", "ppo": ppo, "total_steps": steps})
    agent = SelfPlayPPO(config).learn(config.total_steps).agent()
    assert play_match(agent.game, agent, "random", 300).win_rate > 0.9


@pytest.mark.parametrize(
    ("game", "players", "network", "widths"),
    [("dwarven", 3, "plain", [256, 256]), ("bluffers", 3, "by_face", [48, 48])],
)
def test_a_run_takes_the_shape_of_its_start(game, players, network, widths, tmp_path):
    ppo = {key: value for key, value in TINY.items() if key != "net_arch"}
    values = {"game": game, "env": {"num_players": players}, "init_from": "pretrained-v0"}
    config = make_config(values | {"ppo": ppo, "total_steps": 512, "evaluation": {"against": []}})
    agent = train(config, tmp_path, progress=False).agent
    assert (agent.kind, agent.widths) == (network, widths)
    assert train(config, tmp_path, resume=True, progress=False).finished


@pytest.mark.parametrize(
    ("ppo", "version"),
    [
        ({}, 3),
        ({"network": "by_face"}, 3),
        ({"network": "by_face", "net_arch": [64, 64]}, 2),
        ({"net_arch": [192, 192]}, 0),
        ({"network": "plain"}, 0),
    ],
)
def test_a_start_from_pretrained_takes_the_newest_version_that_fits(ppo, version):
    values = {"game": "bluffers", "init_from": "pretrained", "ppo": ppo}
    config, start = load_start(make_config(values))
    assert config.selfplay.pretrained_version == version
    assert same_weights(start, load_agent(f"pretrained-v{version}", start.game))


def test_pretrained_in_a_released_run_is_the_version_that_it_was(tmp_path):
    run = shutil.copytree(SAMPLES / "v1" / "bluffers_run", tmp_path / "run")
    named = {"init_from": "pretrained", "selfplay": {"partners": {"pretrained": 0.5}}}
    (run / "config.yaml").write_text(json.dumps({"game": "bluffers"} | named))
    config, start = load_start(load_config(run))
    first = load_agent("pretrained-v0", start.game)
    assert same_weights(start, first)
    assert same_weights(load_partners(config)[0][0], first)
    assert (config.ppo.optimizer, config.ppo.kernels) == ("adam", False)


def test_a_config_made_before_its_start_exists_takes_that_shape_when_it_trains(tmp_path):
    values = {"game": "bluffers", "total_steps": 512, "evaluation": {"against": []}}
    ppo = {key: value for key, value in TINY.items() if key != "net_arch"}
    heir = make_config(values | {"ppo": ppo, "init_from": tmp_path / "first"})
    train(make_config(values | {"ppo": ppo | BY_FACE}), tmp_path / "first", progress=False)
    assert SelfPlayPPO(heir).agent().widths == BY_FACE["net_arch"]


def test_keywords_and_copies_keep_what_was_given_and_refit_the_defaults():
    config = make_config({"game": "bluffers"})
    assert SelfPlayPPO(config, batch_size=1024).config.ppo.learning_rate == 0.0075
    copy = config.model_copy(update={"ppo": config.ppo.model_copy(update={"learning_rate": 0.5})})
    assert SelfPlayPPO(copy, batch_size=1024).config.ppo.learning_rate == 0.5


def test_a_model_takes_the_shape_of_its_start_unless_it_was_given_one():
    start = load_agent("pretrained-v0", make_game("dwarven"))
    model = SelfPlayPPO(make_config({"game": "dwarven"}), seed=3)
    model.start_from(start)
    assert same_weights(model.agent(), start)
    assert model.lr_schedule(1) == 0.0053
    with pytest.raises(ValueError, match="net_arch to match"):
        SelfPlayPPO(tiny_config("dwarven")).start_from(start)


def test_a_released_run_resumes_under_its_own_defaults(tmp_path):
    """From its folder, or from a config that left them out."""
    stored = load_config(SAMPLES / "v1" / "bluffers_run", ["total_steps=192"])
    assert (stored.ppo.optimizer, stored.ppo.momentum, stored.ppo.kernels) == ("adam", 0.9, False)
    bare = make_config(stored.model_dump(exclude={"ppo", "selfplay"}))
    agents = [
        train(c, shutil.copytree(SAMPLES / "v1" / "bluffers_run", tmp_path / n), True, False).agent
        for n, c in (("stored", stored), ("bare", bare))
    ]
    assert same_weights(*agents)


def test_a_network_is_at_home_at_the_tables_that_it_learnt(tmp_path):
    sizes = {"env": {"num_players": 4}, "total_steps": 512}
    sizes["selfplay"] = {"variants": [{"env": {"num_players": n}} for n in (2, 4)]}
    train(tiny_config(ppo=BY_FACE, **sizes), tmp_path, progress=False)
    with warnings.catch_warnings(action="error"):
        assert load_agent(tmp_path, make_game("bluffers", num_players=3)).game.num_players == 3
    with pytest.warns(UserWarning, match="the number of players is 5 here, not 4"):
        load_agent(tmp_path, make_game("bluffers", num_players=5))


@pytest.mark.parametrize(
    ("game", "key"), [("bluffers", {"by_round": True}), ("dwarven", {"shaping": 1})]
)
def test_the_rank_reward_is_what_is_learnt_from(game, key):
    env = {"num_players": 4, "reward": "rank"}
    assert (
        SelfPlayPPO(tiny_config(game, env=env)).learner.collector.engine.game.options.reward
        == "rank"
    )
    with pytest.raises(ValueError, match=rf"selfplay\.{next(iter(key))} .* env\.reward: rank"):
        tiny_config(game, env=env, selfplay=key)


def test_a_claim_that_pays_nothing_still_ends_its_round():
    collector = SelfPlayPPO(tiny_config(env={"spot_on": "regain"})).learner.collector
    claim, unpaid = collector.engine.game.action_id("spot on"), 0
    for _ in range(4):
        logits = np.where(np.isin(range(62), (20, claim)), 14, 0).astype(np.float32)
        step, rewards = collector.step(
            lambda inputs, row=logits: np.tile(row, (len(inputs), 1)), describe=True
        )
        assert (collector.buffer.latest[step.actions == claim] < 0).all()
        unpaid += ((step.actions == claim) & ~rewards.any(axis=1)).sum()
    assert unpaid > 0


@pytest.mark.parametrize("game", ["bluffers", "dwarven"])
def test_fine_tuning_takes_a_low_rate_and_a_long_horizon_unless_they_are_given(game):
    values = {"game": game, "init_from": "pretrained"}
    assert (
        make_config(values).ppo.learning_rate < make_config({"game": game}).ppo.learning_rate / 20
    )
    assert make_config(values | {"ppo": {"learning_rate": 0.01}}).ppo.learning_rate == 0.01
    assert make_config(values).ppo.gamma == {"bluffers": 1, "dwarven": 0.99}[game]
    assert make_config(values | {"ppo": {"gamma": 0.9}}).ppo.gamma == 0.9
