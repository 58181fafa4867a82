"""Stock PPO, which knows no masks: an illegal move loses the game.

Usage: python unmasked_ppo.py [GAME] [UPDATES]
"""

import sys

import gymnasium
import numpy as np
from stable_baselines3 import PPO

import dice_envs  # noqa: F401  (registers the ids)

game = sys.argv[1] if len(sys.argv) > 1 else "bluffers"
updates = int(sys.argv[2]) if len(sys.argv) > 2 else 50

env = gymnasium.make(f"dice_envs/{game.title()}Dice-v0", opponents="random")
model = PPO("MlpPolicy", env, n_steps=512, seed=0).learn(updates * 512)
print(f"mean return {np.mean([episode['r'] for episode in model.ep_info_buffer]):.2f}")
