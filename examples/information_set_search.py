"""Monte Carlo search that cannot cheat: each trial redraws all that the searcher cannot see.

Usage: python information_set_search.py [GAME] [TRIALS]
"""

import copy
import sys

import numpy as np

import dice_envs

game = sys.argv[1] if len(sys.argv) > 1 else "bluffers"
trials = int(sys.argv[2]) if len(sys.argv) > 2 else 50

env = dice_envs.GAMES[game].env(num_players=2)
bot = dice_envs.make_bot(env.game.default_bot, env)
random = np.random.default_rng(0)


def play_out(world, searcher):
    """The searcher's return, if the bot plays every seat from here."""
    total = 0.0
    for agent in world.agent_iter():
        seen, reward, terminated, truncated, _ = world.last()
        total += reward * (agent == searcher)
        if terminated or truncated:
            world.step(None)
        else:
            chances = bot.probabilities(seen["observation"][None], seen["action_mask"][None])
            world.step(chances.argmax())
    return total


def search(env):
    """The mean return of each legal action, over worlds that fit what the mover knows."""
    world, searcher = copy.deepcopy(env), env.agent_selection
    returns = dict.fromkeys(np.flatnonzero(env.action_masks()), 0.0)
    root = world.snapshot()
    for seed in random.integers(2**32, size=trials):
        for action in returns:
            world.restore(root)
            world.redraw_hidden(searcher, seed)  # one seed, so all actions meet the same luck
            world.step(action)
            returns[action] += play_out(world, searcher) / trials
    return returns


env.reset(seed=0)
print(dice_envs.TextInterface(env).prompt())
for action, value in sorted(search(env).items(), key=lambda item: -item[1])[:3]:
    print(f"{env.action_name(action)}: {value:+.2f}")
