"""Three rounds of Policy-Space Response Oracles (PSRO), for two players.

Each round trains a best response to the equilibrium mixture of the agents so far, and adds it to
the payoff table. Bluffer's Dice is one round with one die each, so its exploitability is exact.
Usage: python psro.py [GAME] [UPDATES]
"""

import itertools
import sys

import numpy as np
from sb3_contrib import MaskablePPO
from scipy.optimize import linprog

from dice_envs import Game, Mixture, make_game
from dice_envs.sb3 import DiceVecEnv
from dice_training import exploitability, play_match

ROUNDS = 3
ONE_ROUND = {"num_dice": 1, "single_round": True}


def best_response(game: Game, opponents: Mixture, updates: int, seed: int) -> MaskablePPO:
    envs = DiceVecEnv(game, 256, opponents=opponents, reward="dense")
    model = MaskablePPO(
        "MlpPolicy", envs, learning_rate=3e-3, n_steps=16, batch_size=1024, n_epochs=2, seed=seed
    )
    return model.learn(updates * 256 * 16)


def payoff_table(game: Game, agents: list) -> np.ndarray:
    """The row's share of the wins against the column, less the column's."""
    payoffs = np.zeros((len(agents), len(agents)))
    for row, column in itertools.combinations(range(len(agents)), 2):
        first, second = play_match(game, agents[row], agents[column], games=2000).table
        payoffs[row, column] = first.win_rate - second.win_rate
    return payoffs - payoffs.T


def equilibrium(payoffs: np.ndarray) -> np.ndarray:
    """The game is symmetric and zero-sum, so any mixture that loses to no column will do."""
    zeros, ones = np.zeros(len(payoffs)), np.ones((1, len(payoffs)))
    return linprog(zeros, A_ub=-payoffs.T, b_ub=zeros, A_eq=ones, b_eq=[1]).x.clip(0)


if __name__ == "__main__":
    name = sys.argv[1] if len(sys.argv) > 1 else "bluffers"
    game = make_game(name, num_players=2, **(ONE_ROUND if name == "bluffers" else {}))
    updates = int(sys.argv[2]) if len(sys.argv) > 2 else 30
    agents, weights = ["random"], np.ones(1)
    for number in range(1, ROUNDS + 1):
        opponents = Mixture(list(zip(agents, weights, strict=True)))
        agents.append(best_response(game, opponents, updates, seed=number))
        payoffs = payoff_table(game, agents)
        weights = equilibrium(payoffs)
        print(f"round {number}: payoffs\n{payoffs.round(2)}\nequilibrium {weights.round(2)}")
        mixture = Mixture(list(zip(agents, weights, strict=True)))
        print(exploitability(game, mixture, games=10 * updates), end="\n\n")
