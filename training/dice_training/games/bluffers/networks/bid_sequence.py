"""This round's bids as a sequence, for networks that read one."""

import torch
from torch import Tensor, nn

from dice_envs.bluffers.game import BluffersDice
from dice_envs.bluffers.state import ANY_FACE, USUAL
from dice_envs.game import Game
from dice_envs.runtime.checks import check_integer


class BidSequence(nn.Module):
    """A layer without weights, which reads this round's bids from observations in their order.

    Sorting them by action id would be wrong under `raise_rule="face_first"`, and where aces are not
    the lowest face.

    Args:
        game: Bluffer's Dice.
        length: How many of the latest bids to give. By default, as many as a round can have.

    Raises:
        ValueError: For another game, or a length below 1.
    """

    orders: Tensor  # [1 or 2, rung]: the bids of a usual round, and of a palifico round

    def __init__(self, game: Game, length: int | None = None) -> None:
        super().__init__()
        if not isinstance(game, BluffersDice):
            raise ValueError(f"BidSequence is for Bluffer's Dice, not {game.title}")
        self.padding = game.num_actions - 1
        bids = game.options.num_bids
        self.length = bids if length is None else check_integer("length", length, 1)
        self._bids, self._palifico = game.layout["bids"], game.layout.get("palifico")
        orders = game.rules["bid_on_rung"][: ANY_FACE + 1, :bids]
        self.register_buffer("orders", torch.tensor(orders.tolist()), persistent=False)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Two tensors `[n, length]` that end with the standing bid: the bids' action ids, padded in
        front with the call's; and -1 for one's own bid, 1 for another's, and 0 for padding."""
        order, marks = self.orders[USUAL], observations[:, self._bids]
        if self._palifico:
            order = torch.where(observations[:, self._palifico] > 0, self.orders[ANY_FACE], order)
        marks = marks.gather(1, order.expand_as(marks))
        made = (marks != 0).long()
        ages = made.sum(dim=1, keepdim=True) - made.cumsum(dim=1)
        # Place 0 takes all that is not shown, and is then cut off.
        places = made * (self.length - ages).clamp(min=0)
        empty = marks[:, :1].expand(-1, self.length + 1) * 0
        bids = empty.long().scatter_add(1, places, made * (order - self.padding)) + self.padding
        return bids[:, 1:], empty.scatter_add(1, places, marks)[:, 1:]
