"""Training's tools under Perudo."""

import numpy as np
import torch

from dice_envs import make_game
from dice_training import BidSequence, SelfPlayPPO, play_match, read_replays, save_replays
from dice_training.games.registry import record_of
from helpers import make_env, play, positions, tiny_config
from reference.bluffers import PERUDO

OPTIONS = {"num_players": 3, "num_dice": 2, **PERUDO}


def test_a_plain_network_with_shared_weights_learns_and_may_claim():
    agent = SelfPlayPPO(tiny_config(env=OPTIONS)).learn(512).agent()
    observations, masks = positions(agent.game, 16, 20)
    chances = agent.probabilities(observations, masks)
    assert np.array_equal(chances > 0, masks)
    assert masks[:, agent.game.action_id("spot on")].any()


def test_the_bid_sequence_follows_each_kind_of_rounds_ladder():
    position = {"first_player": 0, "dice": [[2, 2], [3, 3], [4]]}
    env = make_env("bluffers", position=position, **OPTIONS)
    layer = BidSequence(env.game, 3)
    for bids in (["bid 2x6", "bid 1x1", "bid 3x2", "bid 5x6"], ["bid 1x1", "bid 2x1", "bid 2x2"]):
        play(env, *bids)
        found = layer(torch.tensor(env.last()[0]["observation"])[None])[0]
        assert [*map(env.action_name, found[0].tolist())] == bids[-3:]
        play(env, "call")


def test_replays_keep_the_house_rules(tmp_path):
    game = make_game("bluffers", **OPTIONS)
    played = play_match(game, "random", "bayesian", 20, record=True).replays
    save_replays(tmp_path / "games.jsonl", played)
    stored = read_replays(tmp_path / "games.jsonl")
    assert [each.actions for each in stored] == [each.actions for each in played]
    assert stored[0].game.options == game.options
    assert any(game.action_id("spot on") in each.actions for each in stored)


def test_the_policy_plots_and_the_coach_tell_a_claim_from_a_bid():
    env = make_env("bluffers", position={"first_player": 0, "dice": [[2], [1], [4]]}, **OPTIONS)
    game, record = env.game, record_of(env.game)
    plots = record.policy_plots(game, game.make_bot("bayesian"), 0)
    assert "Grey bids cannot open" in plots[1][1]
    play(env, "bid 2x5")
    chances = [record.chance_right(game, env.view(), move) for move in ("spot on", "call", None)]
    assert np.allclose(chances, [4 / 9, 4 / 9, 5 / 9])
