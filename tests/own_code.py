"""Networks and algorithms as users write them."""

import os
import random

import numpy as np
import torch
from torch import nn

from dice_envs import AgentPlayer, make_bot, make_game
from dice_training import SelfPlayPPO, module_agent


class Awkward(nn.Module):
    """It has dropout, running statistics, a frozen layer and one that is never used."""

    def __init__(self, game, width=8):
        super().__init__()
        self.body = nn.Sequential(nn.LazyLinear(width), nn.BatchNorm1d(width), nn.Dropout(0.2))
        self.frozen = nn.Linear(width, width).requires_grad_(False)
        self.unused, self.heads = nn.Linear(2, 2), nn.Linear(width, game.num_actions + 1)

    def forward(self, observations):
        outputs = self.heads(self.frozen(self.body(observations)).view(len(observations), -1))
        return outputs[:, :-1], outputs[:, -1]


class ColumnValues(Awkward):
    def forward(self, observations):
        logits, values = super().forward(observations)
        return logits, values[:, None]


class Empty(nn.Module):
    def __init__(self, game):
        super().__init__()
        self.actions = game.num_actions

    def forward(self, observations):
        return observations[:, : self.actions], observations[:, 0]


class Noisy(Awkward):
    def forward(self, observations):
        logits, values = super().forward(observations)
        return logits + torch.randn_like(logits), values


class NeverCalls(SelfPlayPPO):
    def loss(self, batch):
        policy = batch.log_policy.softmax(dim=1)
        calls = policy[:, -1][policy[:, -1] < 1].mean()  # after the top bid there is no choice
        batch.log("calls", calls)
        return super().loss(batch) + 20 * calls


class Remembering(Awkward):
    """It carries a hidden state from call to call, as a recurrent policy would."""

    hidden = 0

    def forward(self, observations):
        logits, values = super().forward(observations)
        self.hidden = 0.5 * self.hidden + values.detach().mean()
        return logits + self.hidden, values


class TimeFirst(nn.Module):
    """Its GRU takes the batch for a sequence, and its head of zeros hides that at first."""

    def __init__(self, game):
        super().__init__()
        self.gru, self.heads = nn.GRU(game.observation_size, 4), nn.Linear(4, game.num_actions + 1)
        nn.init.zeros_(self.heads.weight)

    def forward(self, observations):
        outputs = self.heads(self.gru(observations)[0])
        return outputs[:, :-1], outputs[:, -1]


class DiesOnRequest(SelfPlayPPO):
    """Its second process exits in the update at step DIE_AT, if the environment has that."""

    def train(self):
        if self.group.rank == 1 and str(self.num_timesteps) == os.environ.get("DIE_AT"):
            os._exit(7)
        super().train()


class Caller:
    name = "caller"

    def probabilities(self, observations, action_masks):
        highest = action_masks.shape[1] - 1 - action_masks[:, ::-1].argmax(axis=1)
        return np.eye(action_masks.shape[1])[highest]


def caller(env):
    return Caller()


class Copier:
    """The least algorithm. It copies a bot, and draws from all three global generators."""

    def __init__(self, config, rate=0.01):
        self.game = config.make_game()
        self.module = Awkward(self.game, width=4)
        self.module(torch.zeros(2, self.game.observation_size))
        self.optimizer = torch.optim.Adam(self.module.heads.parameters(), rate)

    def iterate(self, progress):
        games = self.game.batch(64, seed=random.randrange(99) + np.random.randint(99))  # noqa: NPY002
        targets = self.game.make_bot("random").probabilities(games.observations, games.action_masks)
        logits, _ = self.module(torch.tensor(games.observations))
        loss = nn.functional.cross_entropy(logits, torch.tensor(targets))
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return 64, {"train/loss": loss.detach(), "progress": progress}

    def agent(self):
        return module_agent(self.module, self.game, width=4)

    def state_dict(self):
        return {"module": self.module.state_dict(), "optimizer": self.optimizer.state_dict()}

    def load_state_dict(self, state):
        self.module.load_state_dict(state["module"])
        self.optimizer.load_state_dict(state["optimizer"])


class PlainOnly:
    """Like a network whose first layer has the size of the plain observation."""

    def __init__(self, players):
        self.bot = make_bot("probabilistic", make_game("bluffers", num_players=players))

    def probabilities(self, observations, action_masks):
        return self.bot.probabilities(observations, action_masks)


def plain_only(env):
    return PlainOnly(len(env.possible_agents))


def plain_only_player(env):
    return AgentPlayer(plain_only(env))


def needs_memory(env):
    return make_bot("probabilistic", env.unwrapped.game.with_options(memory=True))


class Blurts:
    def probabilities(self, observations, action_masks):
        raise RuntimeError(f"my secret is {observations[0, :6]}")


def blurts(env):
    return Blurts()


def blurts_as_a_player(env):
    return AgentPlayer(Blurts())
