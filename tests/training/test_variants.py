"""Networks that read the past, and one network for many rules."""

import warnings

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

from dice_envs import make_bot, make_game
from dice_envs.agents import reads_extra_sections
from dice_envs.runtime.engine import Engine
from dice_envs.sb3 import DiceVecEnv
from dice_training import BidSequence, SelfPlayPPO, load_agent, train
from dice_training.agents.other_tables import TrainedElsewhereWarning
from dice_training.games.bluffers.networks.by_face import features
from dice_training.games.bluffers.networks.by_face.encoder import FaceEncoder
from dice_training.selfplay.buffer import END
from helpers import BY_FACE, positions, same_weights, tiny_config, uniform_actor

PERUDO = {"aces": "perudo", "palifico": True, "spot_on": "regain"}
VARIANTS = [
    {"env": {"num_dice": 2}, "weight": 2, "population": 0},
    {"env": {"num_players": 5, "memory": False}, "population": 1},
    {"env": {"num_players": 3} | PERUDO},
]


def mixed_config(ppo=BY_FACE, env=None, **selfplay):
    env = {"memory": True} if env is None else env
    return tiny_config(ppo=ppo, env=env, selfplay={"variants": VARIANTS} | selfplay)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    config = mixed_config(population=0.5, teacher="bayesian")
    return train(config, tmp_path_factory.mktemp("mixed") / "run", progress=False)


def test_each_variant_gets_its_share_of_the_games_and_its_own_rewards():
    collector = SelfPlayPPO(mixed_config(population=0.5)).learner.collector
    assert [len(each.engine.states) for each in collector.variants] == [32, 16, 16]
    against = [(each.opponents.seats >= 0).any(axis=1).mean() for each in collector.variants]
    assert against[:2] == [0, 1] and 0 < against[2] < 1
    for _ in range(40):
        collector.step(uniform_actor(collector))
    buffer = collector.buffer
    flags = buffer.observations[:, features.RULES - features.FULL_TABLE_SIZE :]
    is_perudo, is_last = flags.any(axis=1), buffer.successors == END
    assert buffer.masks[is_perudo, -2].any() and not buffer.masks[~is_perudo, -2].any()
    linked = np.flatnonzero(buffer.successors >= 0)
    assert np.array_equal(is_perudo[linked], is_perudo[buffer.successors[linked]])
    assert 0.5 in buffer.rewards[is_perudo & is_last]  # as a round of three pays its bystanders
    assert {0.25, 1} <= set(buffer.rewards[~is_perudo & is_last].tolist())


def test_a_run_of_variants_resumes_exactly(run, tmp_path):
    config = mixed_config(population=0.5, teacher="bayesian")
    train(config.model_copy(update={"time_limit": 1e-9}), tmp_path / "run", progress=False)
    resumed = train(config, tmp_path / "run", resume=True, progress=False)
    assert same_weights(resumed.agent, run.agent)


def test_it_plays_without_a_warning_wherever_its_variants_reach(run):
    with warnings.catch_warnings(action="error"):
        for options in ({"num_players": 4, "num_dice": 3}, {"aces": "perudo", "history": 3}):
            game = make_game("bluffers", **options)
            assert not load_agent(run.path, game).game.differences(game)
    with pytest.warns(TrainedElsewhereWarning, match="plain") as caught:
        load_agent(run.path, make_game("bluffers", num_players=4, aces="plain"))
    assert "players" not in str(caught[0].message)


def test_without_memory_it_plays_as_with_an_empty_one(run):
    wide = make_game("bluffers", num_players=3, memory=True, **PERUDO)
    plain = wide.with_options(memory=False)
    with_memory, without = (run.agent.moved_to(game) for game in (wide, plain))
    observations, masks = positions(wide, 16, 30, make_bot("bluffer", wide))
    expected = without.probabilities(observations[:, : plain.observation_size], masks)
    assert np.abs(with_memory.probabilities(observations, masks) - expected).max() > 1e-4
    observations[:, wide.layout["memory"]] = 0
    assert np.abs(with_memory.probabilities(observations, masks) - expected).max() < 1e-6
    assert reads_extra_sections(with_memory, wide)


@pytest.mark.parametrize("ppo", [{}, BY_FACE, {"network": "own_code:Awkward"}])
def test_a_network_that_was_trained_without_the_past_ignores_it(ppo, tmp_path):
    trained = train(tiny_config(ppo=ppo, total_steps=512), tmp_path / "run", progress=False)
    plain, wide = trained.agent.game, make_game("bluffers", memory=True, history=4)
    with warnings.catch_warnings(action="error"):
        seated = load_agent(trained.path, wide)
    expected = trained.agent.probabilities(*positions(plain))
    assert np.abs(seated.probabilities(*positions(wide)) - expected).max() < 1e-6
    assert not reads_extra_sections(seated, wide)


def test_by_face_reads_the_rates_of_the_seats_that_still_have_dice():
    game = make_game("bluffers", num_players=5, memory=True)
    table = Engine(game, 1, 0)
    table.start(table.all_rows, {"first_player": 0, "dice": [[2], [], [3], [4], [5]]})
    observations, masks = table.observe(table.all_rows)
    observations[:, game.layout["memory"]] = np.repeat([0.1, 0.9, 0.2, 0.3, 0.7], 13)
    table_inputs = FaceEncoder(game).encode(observations, masks).inputs[0, 6 * features.FACE_SIZE :]
    rates = table_inputs[features.MEMORY : features.RULES]
    assert rates == pytest.approx(np.repeat([0.1, 0.2, 0.7, 0.4], 13))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ppo": {}}, "only ppo.network: by_face"),
        ({"env": {}}, "variants.2.*set env.memory: true"),
        ({"pool_share": 0.1}, "pool_share needs one choice of options"),
        ({"variants": [{"env": {"num_sides": 4}}]}, "keep num_sides at 6"),
        ({"variants": [{"env": {"num_player": 4}}]}, "variants.0.*num_players"),
        ({"variants": [{"num_players": 4}]}, "num_players"),
        ({"variants": [{}, {"weight": 1e-3}]}, "raise ppo.n_envs"),
        ({"bots": {"random": 0.5}}, "variants.1.*add up to 1.5"),
    ],
)
def test_variants_that_cannot_work_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        SelfPlayPPO(mixed_config(**changes))


def test_a_hook_that_needs_one_kind_of_observation_is_refused():
    class Shaped(SelfPlayPPO):
        def shape_rewards(self, rewards, step):
            return rewards

    with pytest.raises(ValueError, match="observations of different sizes"):
        Shaped(mixed_config()).learn(512)


def test_bid_sequence_gives_the_games_moves_with_their_makers_and_hands():
    game = make_game("bluffers", num_players=3, num_dice=2, spot_on="others_lose", history=7)
    table, names = Engine(game, 1, 0), ["bid 1x2", "bid 6x6", "spot on", "bid 2x3"]
    table.start(table.all_rows, {"first_player": 0, "dice": [[2, 2], [1, 6], [4, 5]]})
    for name in names:
        table.step(table.all_rows, np.array([game.action_id(name)]))
    layer, seen = BidSequence(game, 5), torch.tensor(table.observe(table.all_rows)[0])
    actions, marks = layer(seen)
    assert actions[0].tolist() == [*map(game.action_id, ["call", *names])]
    assert marks[0].tolist() == [0, -1, 1, 1, 1]
    assert layer.makers(seen)[0, 1:].argmax(dim=1).tolist() == [0, 1, 2, 2]
    hands = [np.repeat(range(1, 7), hand.long()).tolist() for hand in layer.hands(seen)[0]]
    assert hands == [[], [2, 2], [1, 6], [4, 5], []]
    with pytest.raises(ValueError, match="lower length"):
        BidSequence(game, 8)
    with pytest.raises(ValueError, match=r"set env\.history"):
        BidSequence(make_game("bluffers")).hands(seen)


def test_a_stock_model_that_was_trained_without_the_past_plays_live_and_from_its_zip(tmp_path):
    plain, wide = make_game("bluffers"), make_game("bluffers", memory=True)
    model = MaskablePPO("MlpPolicy", DiceVecEnv(plain, 1), seed=0, device="cpu")
    model.save(tmp_path / "stock.zip")
    expected = load_agent(model, plain).probabilities(*positions(plain))
    for spec in (model, tmp_path / "stock.zip"):
        assert (
            np.abs(load_agent(spec, wide).probabilities(*positions(wide)) - expected).max() < 1e-6
        )
