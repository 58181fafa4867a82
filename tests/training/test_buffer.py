import numpy as np
import pytest

from dice_training.selfplay.buffer import END, NO_ACTION, RolloutBuffer
from dice_training.selfplay.collector import Collector
from helpers import tiny_config, uniform_actor


def play_by_hand(rows, moves):
    """Each move is its seat, what it pays to all seats, and whether it ends the game."""
    for seat, rewards, ended in moves:
        rows.add(np.array([0]), np.array([seat]), actions=0)
        rows.pay(np.array([rewards], np.float32), np.array([ended]))


def new_rows(players=2):
    return RolloutBuffer(1, players)


def targets(rows, values, gamma=1.0, gae_lambda=1.0):
    values = np.array(values, np.float32)
    return (rows.advantages(values, gamma, gae_lambda) + values)[rows.complete_rows()].tolist()


# Seat 1 moves twice in a row, and then seat 0 makes the move that wins.
GAME = [(0, [0, 0], False), (1, [0, 0], False), (1, [0, 0], False), (0, [1, -1], True)]


def test_the_losers_moves_have_negative_targets_though_it_did_not_move_last():
    rows = new_rows()
    play_by_hand(rows, GAME)
    assert targets(rows, [0.1, 0.2, 0.3, 0.4]) == pytest.approx([1, -1, -1, 1])


def test_a_move_bootstraps_from_the_same_seats_next_move():
    rows = new_rows()
    play_by_hand(rows, GAME)
    values = [0.1, 0.2, 0.3, 0.4]
    assert targets(rows, values, 0.5, 0) == pytest.approx([0.5 * 0.4, 0.5 * 0.3, -1, 1])
    assert targets(rows, values, 1, 0.5) == pytest.approx([(0.4 + 1) / 2, (0.3 - 1) / 2, -1, 1])


def test_rewards_paid_during_others_moves_count_and_games_stay_apart():
    rows = new_rows(3)
    first = [(0, [0, 0, 0], False), (1, [2, 0, 0], False), (2, [3, 7, -1], True)]
    play_by_hand(rows, [*first, (0, [100, 0, 0], True)])
    assert targets(rows, [0] * 4) == [5, 7, -1, 100]


def test_a_reward_that_arrives_in_the_next_rollout_reaches_its_move():
    rows = new_rows()
    play_by_hand(rows, GAME[:3])
    assert targets(rows, [0.1, 0.2, 0.3]) == pytest.approx([0.3])
    rows.carry_over()
    play_by_hand(rows, GAME[3:])
    assert targets(rows, [0.1, 0.3, 0.4]) == pytest.approx([1, -1, 1])


def collect(config, opponents=(), steps=400):
    config = config.model_copy(update={"ppo": config.ppo.model_copy(update={"n_steps": steps})})
    collector = Collector(config, 8, opponents, np.random.default_rng(0))
    for _ in range(steps):
        collector.step(uniform_actor(collector))
    return collector.buffer


def test_by_round_a_call_ends_a_trajectory_and_pays_by_the_dice():
    rows = collect(tiny_config())
    calls = np.flatnonzero(rows.actions[: rows.count] == 60)
    assert (rows.successors[calls] == END).all()
    assert np.array_equal(rows.rewards[calls], -rows.privileged[calls, -2])  # whether the bid holds


def test_waiting_rows_show_a_seat_that_is_not_to_move():
    config = tiny_config("dwarven", selfplay={"waiting_values": True})
    rows, layout = collect(config), config.make_game().layout
    is_to_move = rows.observations[: rows.count, layout["to_move"].start] == 1
    assert np.array_equal(is_to_move, rows.actions[: rows.count] != NO_ACTION)
    assert not is_to_move.all()


def test_an_opponents_moves_are_not_learnt_from():
    config = tiny_config(env={"num_players": 4}, selfplay={"population": 0})
    rows = collect(config, [("random", 1.0)])
    assert rows.count == pytest.approx(8 * 400 / 4, rel=0.15)
