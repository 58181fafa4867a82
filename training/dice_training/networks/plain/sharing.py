"""Sharing weights among the parts of a game that are alike, such as the faces of a die.

Every input, hidden unit and action has a role, and perhaps a twin's number: "the count of fours"
has the role "count" and the fours' number. A weight is then the sum of a part of its own and a
part that it shares with all weights between the same two roles, for the same or for different
twins. What is learnt about fours carries over to fives, and the sum is still a plain layer.
"""

import numpy as np
import torch
from torch import Tensor, nn

from dice_envs.runtime.layout import NO_TWIN, Roles

OWN_PART = 0.3  # the scale of a weight's own part, which thus learns more slowly
TWINNED_UNITS = 0.8  # the share of a hidden layer's units that come in sets of twins


class Weight(nn.Module):
    """A weight matrix or a bias, with or without a shared part. Calling it gives its value."""

    index: Tensor  # of each entry's shared part

    def __init__(self, values: Tensor) -> None:
        super().__init__()
        self.own = nn.Parameter(values)
        self.shared: nn.Parameter | None = None

    def forward(self) -> Tensor:
        if self.shared is None:
            return self.own
        shared = self.shared.index_select(0, self.index).view_as(self.own)
        return shared.add(self.own, alpha=OWN_PART)

    def share(self, outputs: Roles, inputs: Roles | None = None) -> None:
        """Add the shared part. A bias has no `inputs`."""
        labels = outputs.roles
        if inputs is not None:
            same = outputs.twins[:, None] == inputs.twins
            labels = 2 * (outputs.roles[:, None] * (inputs.roles.max() + 1) + inputs.roles) + same
        distinct, index = np.unique(labels, return_inverse=True)
        self.register_buffer("index", torch.from_numpy(index.ravel()), persistent=False)
        scale = self.own.detach().square().mean().sqrt()
        self.shared = nn.Parameter(scale * torch.randn(len(distinct)))

    @torch.no_grad()
    def assign(self, values: Tensor) -> None:
        if self.shared is not None:
            self.shared.zero_()
            values = values / OWN_PART
        self.own.copy_(values)


def unit_roles(width: int, twins: int) -> Roles:
    """Most hidden units come in sets, with one unit for each twin."""
    units = np.arange(width)
    twinned = units < int(TWINNED_UNITS * width) // twins * twins
    return Roles(
        np.where(twinned, units // twins, units), np.where(twinned, units % twins, NO_TWIN)
    )
