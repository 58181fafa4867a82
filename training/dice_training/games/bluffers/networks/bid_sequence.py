"""The latest moves as a sequence, for networks that read one."""

import torch
from torch import Tensor, nn

from dice_envs.bluffers.game import BluffersDice
from dice_envs.bluffers.options import Options
from dice_envs.bluffers.state import ANY_FACE, USUAL
from dice_envs.game import Game
from dice_envs.runtime.checks import check_integer


class BidSequence(nn.Module):
    """A layer without weights, which reads the latest moves from observations in their order.

    They are this round's bids or, under the option `history`, the game's moves with its calls and
    claims. Sorting bids by action id would be wrong under `raise_rule="face_first"`, and where aces
    are not the lowest face.

    Args:
        game: Bluffer's Dice.
        length: How many of the latest moves to give. By default, as many as the observation holds.

    Raises:
        ValueError: For another game, or a length below 1 or above the game's `history`.
    """

    orders: Tensor  # [1 or 2, rung]: the bids of a usual round, and of a palifico round
    _options = Options()

    def __init__(self, game: Game, length: int | None = None) -> None:
        super().__init__()
        if not isinstance(game, BluffersDice):
            raise ValueError(f"BidSequence is for Bluffer's Dice, not {game.title}")
        self.padding, self._options, self._layout = game.num_actions - 1, game.options, game.layout
        self._bids, self._palifico = game.layout["bids"], game.layout.get("palifico")
        bids, history = game.options.num_bids, game.options.history
        self.length = history or bids if length is None else check_integer("length", length, 1)
        if 0 < history < self.length:
            raise ValueError(
                f"history={history} holds no {length} moves; raise it, or lower length"
            )
        orders = game.rules["bid_on_rung"][: ANY_FACE + 1, :bids]
        self.register_buffer("orders", torch.tensor(orders.tolist()), persistent=False)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Two tensors `[n, length]` that end with the latest move: the moves' action ids, padded in
        front with the call's; and -1 for one's own move, 1 for another's, and 0 for padding."""
        if not self._options.history:
            return self._this_round(observations)
        makers, faces, quantities, endings = self._history(observations)
        options = self._options
        quantity = (quantities[:, :, 0] * sum(options.starting_dice)).round().long()
        bids = (quantity - 1) * options.num_sides + faces.argmax(dim=2)
        actions = torch.where(quantity > 0, bids, self.padding - (endings[:, :, 0] < 0).long())
        return actions.flip(1), (makers.sum(dim=2) - 2 * makers[:, :, 0]).flip(1)

    def makers(self, observations: Tensor) -> Tensor:
        """`[n, length, players]`: a 1 at each maker's place after the viewer. Needs `history`."""
        return self._history(observations)[0].flip(1)

    def hands(self, observations: Tensor) -> Tensor:
        """`[n, length, sides]`: how many dice of each face the maker held, as a showdown revealed.

        They are zeros for this round's bids, and for padding. Needs `history`.
        """
        makers, _, _, endings = self._history(observations)
        players, sides = self._options.num_players, self._options.num_sides
        shown = observations[:, self._layout["past_hands"]].unflatten(1, (-1, sides))
        rounds_ago = endings.abs().cumsum(dim=1).long()
        rows = (rounds_ago - 1).clamp(min=0) * players + makers.argmax(dim=2, keepdim=True)
        is_shown = (rounds_ago > 0) * makers.sum(dim=2, keepdim=True)
        hands = shown.gather(1, rows.expand(-1, -1, sides)) * is_shown
        return (hands * max(self._options.starting_dice)).round().flip(1)

    def _history(self, observations: Tensor) -> list[Tensor]:
        """The four parts of each move, the latest first."""
        options = self._options
        if not options.history:
            raise ValueError("only the option history shows earlier rounds; set env.history")
        moves = observations[:, self._layout["history"]].unflatten(1, (options.history, -1))
        parts = [options.num_players, options.num_sides, 1, 1]
        return list(moves[:, : self.length].split(parts, dim=2))

    def _this_round(self, observations: Tensor) -> tuple[Tensor, Tensor]:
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
