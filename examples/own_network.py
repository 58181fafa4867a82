"""A network of your own: a GRU over the latest moves. In this folder, `dice train gru.yaml`.

It reads this round's bids. With `--set env.history=24` it also reads earlier rounds.
"""

import torch
from torch import nn

from dice_envs import bluffers
from dice_training import BidSequence


class BidGRU(nn.Module):
    def __init__(self, game, width=64, memory=16, bids=None):
        super().__init__()
        self.sides, self.has_history = game.options.num_sides, game.options.history > 0
        self.plain_size = game.with_options(history=0).observation_size
        self.bids = BidSequence(game, length=bids or game.options.history or 4)
        self.embedding = nn.Embedding(game.num_actions, memory - 1)
        self.gru = nn.GRU(memory + 2 * self.has_history, memory, batch_first=True)
        self.body = nn.Sequential(
            nn.Linear(self.plain_size + memory, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
        )
        self.policy, self.value = nn.Linear(width, game.num_actions), nn.Linear(width, 1)

    def forward(self, observations):
        bids, bidders = self.bids(observations)
        moves = [self.embedding(bids), bidders[:, :, None]]
        if self.has_history:  # did the bidder hold more of the face than of the others?
            hands = self.bids.hands(observations)
            surplus = hands.gather(2, bids[:, :, None] % self.sides) - hands.mean(2, keepdim=True)
            surplus = surplus * (bids != self.bids.padding)[:, :, None]
            moves += [surplus * (moves[1] > 0), hands.sum(2, keepdim=True).sign()]
        _, summary = self.gru(torch.cat(moves, dim=2))
        features = self.body(torch.cat([observations[:, : self.plain_size], summary[0]], dim=1))
        return self.policy(features), self.value(features)[:, 0]


if __name__ == "__main__":
    games = bluffers.batch(8, seed=0)
    logits, values = BidGRU(games.game)(torch.from_numpy(games.observations))
    print("logits", list(logits.shape), "and values", list(values.shape))
