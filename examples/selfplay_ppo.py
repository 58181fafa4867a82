"""The whole of self-play PPO in one file, to copy and change.

Usage: python selfplay_ppo.py [GAME] [UPDATES]
"""

import copy
import sys

import numpy as np
import torch
from torch import nn

import dice_envs
from dice_training import RolloutBuffer, play_match

GAME = sys.argv[1] if len(sys.argv) > 1 else "bluffers"
UPDATES = int(sys.argv[2]) if len(sys.argv) > 2 else 400
SEED = 0
NUM_GAMES, NUM_STEPS, BATCH_SIZE = 1024, 16, 2048
LEARNING_RATE = 5e-3
GAMMA, GAE_LAMBDA, CLIP_RANGE = 1.0, 0.8, 0.2
ENT_COEF, VF_COEF = 0.05, 0.5
# A KL penalty toward an EMA of the policy keeps self-play from circling (magnetic mirror descent).
MAGNET_COEF, MAGNET_RATE = 0.1, 0.03


def mlp(inputs, outputs):
    return nn.Sequential(
        nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, outputs)
    )


class Agent(nn.Module):
    def __init__(self, game):
        super().__init__()
        self.actor = mlp(game.observation_size, game.num_actions)
        self.critic = mlp(game.observation_size, 1)

    def log_policy(self, observations, masks):
        return self.actor(observations).masked_fill(~masks, -1e9).log_softmax(dim=1)

    @torch.no_grad()
    def probabilities(self, observations, action_masks):
        """This is all that matches, and the rest of dice-envs, ask of an agent."""
        seen = torch.as_tensor(observations), torch.as_tensor(action_masks)
        return self.log_policy(*seen).softmax(dim=1).numpy()


def collect(agent, games, buffer, random):
    """One policy plays every seat. The buffer keeps each seat's trajectory apart."""
    rows = np.arange(NUM_GAMES)
    for _ in range(NUM_STEPS):
        chances = agent.probabilities(games.observations, games.action_masks)
        totals = chances.cumsum(axis=1)
        actions = (totals > random.random((NUM_GAMES, 1)) * totals[:, -1:]).argmax(axis=1)
        buffer.add(
            rows,
            games.seats,
            observations=games.observations,
            masks=games.action_masks,
            actions=actions,
            log_probs=np.log(chances[rows, actions]),
        )
        rewards, terminated, truncated = games.step(actions)
        # In Bluffer's Dice a reward ends a round, and the next is a fresh start.
        round_over = rewards.any(axis=1) & (games.game.name == "bluffers")
        buffer.pay(rewards, terminated | truncated | round_over)


def update(agent, magnet, optimizer, buffer, random):
    observations, masks, actions, old_log_probs = map(
        torch.as_tensor, (buffer.observations, buffer.masks, buffer.actions, buffer.log_probs)
    )
    with torch.no_grad():
        values = agent.critic(observations)[:, 0]
    advantages = torch.as_tensor(buffer.advantages(values.numpy(), GAMMA, GAE_LAMBDA))
    returns, complete = advantages + values, buffer.complete_rows()
    advantages = (advantages - advantages[complete].mean()) / (advantages[complete].std() + 1e-8)

    for rows in np.array_split(random.permutation(complete), max(1, len(complete) // BATCH_SIZE)):
        seen = observations[rows], masks[rows]
        log_policy = agent.log_policy(*seen)
        ratio = (log_policy.gather(1, actions[rows, None])[:, 0] - old_log_probs[rows]).exp()
        clipped = ratio.clamp(1 - CLIP_RANGE, 1 + CLIP_RANGE)
        policy_loss = -torch.minimum(ratio * advantages[rows], clipped * advantages[rows]).mean()
        policy = log_policy.softmax(dim=1)
        entropy = -(policy * log_policy).sum(dim=1).mean()
        magnet_kl = (policy * (log_policy - magnet.log_policy(*seen))).sum(dim=1).mean()
        value_loss = (agent.critic(seen[0])[:, 0] - returns[rows]).square().mean()

        optimizer.zero_grad()
        (
            policy_loss - ENT_COEF * entropy + MAGNET_COEF * magnet_kl + VF_COEF * value_loss
        ).backward()
        nn.utils.clip_grad_norm_(agent.parameters(), 1.0)
        optimizer.step()

    for old, new in zip(magnet.parameters(), agent.parameters(), strict=True):
        old.lerp_(new.detach(), MAGNET_RATE)
    buffer.carry_over()


if __name__ == "__main__":
    torch.manual_seed(SEED)
    torch.set_num_threads(1)
    random = np.random.default_rng(SEED)
    game = dice_envs.make_game(GAME)
    games = game.batch(NUM_GAMES, SEED, reward="dense")
    agent, buffer = Agent(game), RolloutBuffer(NUM_GAMES, game.num_players)
    magnet = copy.deepcopy(agent).requires_grad_(False)
    optimizer = torch.optim.Adam(agent.parameters(), betas=(0.9, 0.99), eps=1e-5)

    for done in range(UPDATES):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / UPDATES)
        collect(agent, games, buffer, random)
        update(agent, magnet, optimizer, buffer, random)

    result = play_match(game, agent, game.default_bot, games=min(10_000, 25 * UPDATES), seed=2027)
    low, high = result.interval
    print(
        f"wins {result.win_rate:.1%} ({low:.1%} to {high:.1%}) of {result.games:,} games "
        f"against {game.default_bot}"
    )
