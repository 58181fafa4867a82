"""Networks and algorithms as users write them."""

import torch
from torch import nn

from dice_training import SelfPlayPPO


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
