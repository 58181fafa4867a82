"""OpenSpiel's ISMCTS and NFSP on Bluffer's Dice, each seated against `pretrained`.

Usage: python with_open_spiel.py [EPISODES] [SIMULATIONS] [GAMES]
It needs the openspiel and train extras. The defaults take minutes, and a paper needs far more.
"""

import sys

import numpy as np
from open_spiel.python import rl_environment
from open_spiel.python.algorithms.ismcts import ISMCTSBot
from open_spiel.python.algorithms.mcts import RandomRolloutEvaluator
from open_spiel.python.pytorch import nfsp
from open_spiel.python.rl_agent_policy import RLAgentPolicy

import dice_envs
from dice_envs.open_spiel import OpenSpielPlayer, load_game
from dice_training import play_match

given = [int(argument) for argument in sys.argv[1:]]
episodes, simulations, games = given + [10_000, 100, 20][len(given) :]


def ismcts(game, seat):
    random = np.random.RandomState(seat)
    bot = ISMCTSBot(game, RandomRolloutEvaluator(1, random), 2.0, simulations, random_state=random)
    # The bot's own way to resample takes no seed.
    bot.set_resampler(lambda state, player: state.resample_from_infostate(player, random.rand))
    return bot


def train_nfsp(game):
    env = rl_environment.Environment(game)
    env.seed(0)
    agents = [
        nfsp.NFSP(
            seat,
            game.observation_tensor_size(),
            game.num_distinct_actions(),
            hidden_layers_sizes=[128],
            reservoir_buffer_capacity=100_000,
            anticipatory_param=0.1,
            optimizer_str="adam",
            rl_learning_rate=1e-3,
            sl_learning_rate=1e-3,
            epsilon_start=0.1,
            epsilon_end=0.01,
            seed=seat,
        )
        for seat in range(game.num_players())
    ]
    for _ in range(episodes):
        step = env.reset()
        while not step.last():
            step = env.step([agents[step.current_player()].step(step).action])
        for agent in agents:
            agent.step(step)
    return agents


class AveragePolicy(RLAgentPolicy):
    """NFSP's result is its average policy, and not the best response that it also learns."""

    def __init__(self, game, seat):
        super().__init__(game, learners[seat], seat, use_observation=True)
        self.learner = learners[seat]

    def action_probabilities(self, state, player_id=None):
        with self.learner.temp_mode_as(nfsp.MODE.AVERAGE_POLICY):
            return super().action_probabilities(state, player_id)


learners = train_nfsp(load_game("bluffers"))
for player in (OpenSpielPlayer(ismcts, "ISMCTS"), OpenSpielPlayer(AveragePolicy, "NFSP")):
    result = play_match(dice_envs.bluffers.env(), player, "pretrained", games=games, seed=0)
    low, high = result.interval
    print(f"{player.name} wins {result.win_rate:.1%} ({low:.1%} to {high:.1%}) of {result.games}")
