"""Action values in Dwarven Dice: the turn is played out, and a shipped critic judges the rest."""

import numpy as np

from dice_envs.agents import name_of
from dice_envs.runtime.arrays import Floats, Ints
from dice_envs.runtime.engine import Engine
from dice_training.games.record import PRETRAINED
from dice_training.games.rollouts import Rollouts, play_whole_games


def sample_outcomes(rollouts: Rollouts) -> Floats:
    # Any other critic may have learnt another reward, or no positions between its seat's turns.
    is_shipped = all(name_of(each) in (*PRETRAINED, "expert") for each in rollouts.policies)
    # A search at every move of every sample would take minutes, so `expert` plays as its network.
    networks = [getattr(each, "network", each) for each in rollouts.policies]
    critic = getattr(networks[rollouts.seat], "critic", None)
    if rollouts.whole_games or not is_shipped or critic is None:
        return play_whole_games(rollouts)
    turn, players = rollouts.root.states["turn"][0], rollouts.root.game.num_players

    def after_the_turn(table: Engine, rows: Ints) -> Floats:
        values, is_over = np.full(len(rows), np.nan), table.states["turn"][rows] != turn
        observations, _ = table.observe_seats(rows[is_over], np.full(is_over.sum(), rollouts.seat))
        # The critic predicts the win reward, which is linear in the share of the win.
        values[is_over] = np.clip((critic(observations)[:, 0] * (players - 1) + 1) / players, 0, 1)
        return values

    return rollouts._replace(policies=networks).play_out(rollouts.redrawn_worlds(), after_the_turn)
