"""A network of your own: a GRU over this round's bids. In this folder, `dice train gru.yaml`."""

import torch
from torch import nn

from dice_envs import bluffers
from dice_training import BidSequence


class BidGRU(nn.Module):
    def __init__(self, game, width=64, memory=16, bids=4):
        super().__init__()
        self.bids = BidSequence(game, length=bids)
        self.embedding = nn.Embedding(game.num_actions, memory - 1)
        self.gru = nn.GRU(memory, memory, batch_first=True)
        self.body = nn.Sequential(
            nn.Linear(game.observation_size + memory, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
        )
        self.policy, self.value = nn.Linear(width, game.num_actions), nn.Linear(width, 1)

    def forward(self, observations):
        bids, bidders = self.bids(observations)
        _, history = self.gru(torch.cat([self.embedding(bids), bidders[:, :, None]], dim=2))
        features = self.body(torch.cat([observations, history[0]], dim=1))
        return self.policy(features), self.value(features)[:, 0]


if __name__ == "__main__":
    games = bluffers.batch(8, seed=0)
    logits, values = BidGRU(games.game)(torch.from_numpy(games.observations))
    print("logits", list(logits.shape), "and values", list(values.shape))
