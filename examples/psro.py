"""Policy-Space Response Oracles (PSRO), for two players.

Each round trains a best response to a mixture of the agents so far, which comes from their payoff
table. Bluffer's Dice is one round with one die each, so its exploitability is exact.
That falls over the rounds, but rises when the mixture leans on a response that nothing answers yet.
Usage: python psro.py [GAME] [UPDATES] [ROUNDS]
"""

import itertools
import sys

import numpy as np
from sb3_contrib import MaskablePPO
from scipy.optimize import linprog

from dice_envs import Game, Mixture, make_game
from dice_envs.sb3 import DiceVecEnv
from dice_training import exploitability, play_match

EXPLORATION = 0.5  # of the mixture is spread over all the responses, so that none is forgotten
ONE_ROUND = {"num_dice": 1, "single_round": True}


def best_response(game: Game, opponents: Mixture, updates: int, seed: int) -> MaskablePPO:
    envs = DiceVecEnv(game, 256, opponents=opponents, reward="dense")
    sizes = {"n_steps": 16, "batch_size": 1024, "n_epochs": 2}
    model = MaskablePPO("MlpPolicy", envs, learning_rate=3e-3, ent_coef=0.1, seed=seed, **sizes)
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
    updates = int(sys.argv[2]) if len(sys.argv) > 2 else 20
    rounds = int(sys.argv[3]) if len(sys.argv) > 3 else 8
    agents, mixture = ["random"], Mixture(["random"])
    for number in range(1, rounds + 1):
        agents.append(best_response(game, mixture, updates, seed=number))
        weights = (1 - EXPLORATION) * equilibrium(payoff_table(game, agents))
        weights[1:] += EXPLORATION / number
        mixture = Mixture(list(zip(agents, weights, strict=True)))
        found = exploitability(game, mixture, games=10 * updates).exploitability
        print(f"round {number}: exploitability {found:.3f}, mixture {weights.round(2)}")
