import random

import numpy as np
import pyspiel
import pytest

from helpers import make_env


@pytest.mark.parametrize(("dice", "sides"), [(1, 6), (2, 6), (5, 6), (3, 4)])
def test_the_benchmark_agrees_with_open_spiel_move_by_move(dice, sides):
    game = pyspiel.load_game("liars_dice", {"numdice": dice, "dice_sides": sides})
    options = {"num_dice": dice, "num_sides": sides, "single_round": True, "aces": "wild_high"}
    call = 2 * dice * sides

    def ours(action):
        """Their highest face is our ace, and their others are one below ours."""
        return action if action == call else action // sides * sides + (action + 1) % sides

    for seed in range(250):
        chooser, state = random.Random(seed), game.new_initial_state()
        rolls = [chooser.randrange(sides) for _ in range(2 * dice)]
        for roll in rolls:
            state.apply_action(roll)
        faces = [ours(roll) + 1 for roll in rolls]
        position = {"first_player": 0, "dice": [faces[:dice], faces[dice:]]}
        env = make_env("bluffers", position=position, **options)
        while not state.is_terminal():
            legal = state.legal_actions()
            assert env.agent_selection == f"player_{state.current_player()}"
            assert np.flatnonzero(env.action_masks()).tolist() == sorted(map(ours, legal))
            action = chooser.choice(legal[:8] + legal[-1:])
            state.apply_action(action)
            env.step(ours(action))
            assert list(env.rewards.values()) == state.returns()
        assert all(env.terminations.values())
