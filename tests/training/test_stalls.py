"""Dwarven self-play does not settle on games in which nobody mines."""

import numpy as np
import pytest

from dice_envs import make_game
from dice_envs.runtime.engine import Engine
from dice_training import SelfPlayPPO, make_config, play_match
from dice_training.games.dwarven.training import start_at_random
from dice_training.runs.recorder import describe_standings
from helpers import tiny_config


def never_mining(game):
    """Logits that leave the bag alone."""
    mines = [
        name.startswith(("spend axe", "spend bomb", "spend lantern")) for name in game.action_names
    ]
    return np.where(mines, -50, 0).astype(np.float32)


@pytest.mark.parametrize("options", [{}, {"num_players": 8}, {"num_players": 2, "max_turns": 1}])
def test_a_random_start_is_a_position_of_the_game_from_any_stage(options):
    engine = Engine(make_game("dwarven", **options), 4000, seed=0)
    engine.start(engine.all_rows)
    start_at_random(engine, engine.all_rows)
    assert engine.game.are_in_play(engine.states).all()
    assert set(engine.states["bag"].sum(axis=1)) == set(range(1, 86))
    held = engine.states["gems"][:, : engine.game.num_players].sum(axis=(0, 2))
    assert held == pytest.approx(held.mean(), rel=0.12)
    assert engine.states["table"].any()


@pytest.mark.parametrize("share", [0, 0.5])
def test_that_share_of_the_training_games_starts_at_random(share):
    config = tiny_config("dwarven", {"n_envs": 2000}, selfplay={"uneven_starts": share})
    bags = SelfPlayPPO(config).learner.collector.engine.states["bag"].sum(axis=1)
    assert np.mean(bags < 85) == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize(("reward", "shaping"), [("win", 2), ("win", 0), ("rank", 0)])
def test_a_game_in_which_nobody_mines_ends_as_a_loss_for_all(reward, shaping):
    selfplay = {"uneven_starts": 0, "max_idle_turns": 4, "shaping": shaping}
    config = tiny_config("dwarven", env={"reward": reward}, selfplay=selfplay)
    collector, logits = SelfPlayPPO(config).learner.collector, never_mining(config.make_game())
    for _ in range(60):
        turns = collector.engine.states["turn"].copy()
        step, rewards = collector.step(lambda seen: np.tile(logits, (len(seen), 1)), describe=True)
        assert (rewards[step.truncated] == -1).all()
        assert set(turns[step.truncated]) <= {4, 5}  # the count starts after the first move
    assert collector.take_results() == {"unfinished": 1}


def stalled_model(players=2):
    model = SelfPlayPPO(make_config({"game": "dwarven", "env": {"num_players": players}}))
    agent = model.agent()
    agent.actor_layers[-1][1][[0, 3]] = -10  # each symbol's moves that spend a die
    model.start_from(agent)
    return model


def test_the_standings_say_when_games_do_not_end():
    game = make_game("dwarven", num_players=2, max_turns=3)
    agent = SelfPlayPPO(tiny_config("dwarven", env=game.option_values())).agent()
    assert describe_standings(agent, 4).count("100% of the games had no winner") == 4


@pytest.mark.slow
def test_an_agent_that_has_stopped_mining_learns_to_again():
    model = stalled_model()
    assert play_match(model.game, model.agent(), model.agent(), 50).unfinished == 50
    agent = model.learn(1_500_000).agent()
    assert play_match(model.game, agent, agent, 200).unfinished == 0
