"""Tianshou's DQN against a bot. It reads the mask from the observation, and so never forfeits.

Usage: python masked_dqn.py [GAME] [EPOCHS]
"""

import sys

import gymnasium
import numpy as np
import torch
from gymnasium.wrappers import TransformObservation
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import dice_envs  # noqa: F401  (registers the ids)

game = sys.argv[1] if len(sys.argv) > 1 else "bluffers"
epochs = int(sys.argv[2]) if len(sys.argv) > 2 else 50


def for_tianshou(seen):
    """Tianshou has its own names for the two parts."""
    return {"obs": seen["observation"], "mask": seen["action_mask"]}


def make_env():
    env = gymnasium.make(
        f"dice_envs/{game.title()}Dice-v0",
        opponents="random",
        reward="dense",
        dict_observation=True,
        illegal_action="raise",  # one illegal move would stop the script
    )
    space = gymnasium.spaces.Dict(for_tianshou(env.observation_space))
    return TransformObservation(env, for_tianshou, space)


torch.manual_seed(0)
np.random.seed(0)  # noqa: NPY002  (Tianshou explores with NumPy's global generator)
env, envs = make_env(), DummyVectorEnv([make_env] * 8)
envs.seed(0)
network = Net(
    state_shape=env.observation_space["obs"].shape,
    action_shape=env.action_space.n,
    hidden_sizes=[64, 64],
)
policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.1)
learner = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), target_update_freq=100)
collector = Collector(learner, envs, VectorReplayBuffer(20_000, 8), exploration_noise=True)
learner.run_training(
    OffPolicyTrainerParams(
        training_collector=collector,
        max_epochs=epochs,
        epoch_num_steps=400,
        collection_step_num_env_steps=80,
        update_step_num_gradient_steps_per_sample=0.1,
        batch_size=64,
        show_progress=False,
        verbose=False,
    )
)
returns = Collector(learner, envs).collect(n_episode=8 * epochs, reset_before_collect=True).returns
print(f"mean return {returns.mean():.2f} in {len(returns)} games against random")
