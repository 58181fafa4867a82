"""A network of your own: a GRU over the latest moves. In this folder, `dice train gru.yaml`.

It reads this round's bids. With `--set env.history=16` it also reads earlier rounds.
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
        if not self.has_history:
            self.embedding = nn.Embedding(game.num_actions, memory - 1)
        self.gru = nn.GRU(5 if self.has_history else memory, memory, batch_first=True)
        self.body = nn.Sequential(
            nn.Linear(self.plain_size + memory * (1 + self.has_history), width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
        )
        self.policy, self.value = nn.Linear(width, game.num_actions), nn.Linear(width, 1)

    def forward(self, observations):
        bids, bidders = self.bids(observations)
        if self.has_history:
            summary = self.read_history(bids, bidders, self.bids.hands(observations))
        else:
            summary = self.gru(torch.cat([self.embedding(bids), bidders[:, :, None]], dim=2))[1][0]
        features = self.body(torch.cat([observations[:, : self.plain_size], summary], dim=1))
        return self.policy(features), self.value(features)[:, 0]

    def read_history(self, bids, bidders, hands):
        """The GRU's last state, and its mean state at the opponents' moves with revealed hands."""
        is_bid, dice = (bids != self.bids.padding).float(), hands.sum(2)
        quantity, face = bids // self.sides + 1, bids % self.sides
        held = hands.gather(2, face[:, :, None])[:, :, 0] + hands[:, :, 0] * (face > 0)
        moves = bidders, is_bid, is_bid * (held - dice / 3), is_bid * quantity / 2, dice / 3
        states, last = self.gru(torch.stack(moves, dim=2))
        is_revealed = ((bidders > 0) & (dice > 0)).float()[:, :, None]
        return torch.cat([last[0], (states * is_revealed).sum(1) / (is_revealed.sum(1) + 1)], dim=1)


if __name__ == "__main__":
    games = bluffers.batch(8, seed=0)
    logits, values = BidGRU(games.game)(torch.from_numpy(games.observations))
    print("logits", list(logits.shape), "and values", list(values.shape))
