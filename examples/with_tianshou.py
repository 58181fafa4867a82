"""Tianshou's DQN in one seat of the AEC environment, with random play in the other.

Usage: python with_tianshou.py [GAME] [EPOCHS]
"""

import sys

from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm as RandomPlay
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import dice_envs

game = sys.argv[1] if len(sys.argv) > 1 else "bluffers"
epochs = int(sys.argv[2]) if len(sys.argv) > 2 else 50


def make_env():
    return PettingZooEnv(dice_envs.GAMES[game].env(num_players=2))


env = make_env()
sizes = {
    "state_shape": env.observation_space["observation"].shape,
    "action_shape": env.action_space.n,
}
policy = DiscreteQLearningPolicy(
    model=Net(**sizes, hidden_sizes=[64, 64]), action_space=env.action_space, eps_training=0.1
)
learner = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), target_update_freq=100)
players = MultiAgentOffPolicyAlgorithm(algorithms=[learner, RandomPlay(env.action_space)], env=env)

envs = DummyVectorEnv([make_env] * 4)
collector = Collector(players, envs, VectorReplayBuffer(20_000, 4), exploration_noise=True)
result = players.run_training(
    OffPolicyTrainerParams(
        training_collector=collector,
        max_epochs=epochs,
        epoch_num_steps=400,
        collection_step_num_env_steps=100,
        update_step_num_gradient_steps_per_sample=0.1,
        batch_size=64,
        multi_agent_return_reduction=lambda returns: returns[:, 0],
        show_progress=False,
    )
)
print(f"trained on {result.train_step} steps")
