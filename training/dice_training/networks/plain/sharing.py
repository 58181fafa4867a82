"""Sharing weights among the parts of a game that are alike, such as the faces of a die.

Every input, hidden unit and action has a role, and perhaps a twin's number: "the count of fours"
has the role "count" and the fours' number. A weight is then the sum of a part of its own and a
part that it shares with all weights between the same two roles, for the same or for different
twins. What is learnt about fours carries over to fives, and the sum is still a plain layer.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from dice_envs.runtime.arrays import Ints
from dice_envs.runtime.layout import NO_TWIN, Roles

OWN_PART = 0.3  # the scale of a weight's own part, which thus learns more slowly
TWINNED_UNITS = 0.8


class _Shared(nn.Module):
    index: Tensor

    def __init__(self, index: Ints, spread: float) -> None:
        super().__init__()
        self.register_buffer("index", torch.from_numpy(index.ravel()), persistent=False)
        self.shared = nn.Parameter(spread * torch.randn(int(index.max()) + 1))

    def forward(self, own: Tensor) -> Tensor:
        return self.shared.index_select(0, self.index).view_as(own).add(own, alpha=OWN_PART)


def unit_roles(width: int, twins: int) -> Roles:
    """Most hidden units come in sets, with one unit for each twin."""
    units = np.arange(width)
    twinned = units < int(TWINNED_UNITS * width) // twins * twins
    return Roles(
        np.where(twinned, units // twins, units), np.where(twinned, units % twins, NO_TWIN)
    )


def share(module: nn.Module, name: str, outputs: Roles, inputs: Roles | None = None) -> None:
    """Give a weight matrix, or a bias if there are no `inputs`, its shared part."""
    labels = outputs.roles
    if inputs is not None:
        same = outputs.twins[:, None] == inputs.twins
        labels = 2 * (outputs.roles[:, None] * (inputs.roles.max() + 1) + inputs.roles) + same
    index = np.unique(labels, return_inverse=True)[1]
    spread = getattr(module, name).detach().square().mean().sqrt().item()
    parametrize.register_parametrization(module, name, _Shared(index, spread))


def value_of(module: nn.Module, name: str, dtype: torch.dtype) -> Tensor:
    """A parameter, shared or not. The attribute would go through three layers of hooks."""
    lists: Any = module._modules.get("parametrizations")
    if lists is None or name not in lists:
        value: Tensor = getattr(module, name)
    else:
        value = lists[name]._modules["0"].forward(lists[name].original)
    return value if value.dtype == dtype else value.to(dtype)


@torch.no_grad()
def assign(module: nn.Module, name: str, values: Tensor) -> None:
    """Set a parameter, shared or not."""
    if parametrize.is_parametrized(module, name):
        parts = getattr(module.parametrizations, name)
        parts[0].shared.zero_()
        parts.original.copy_(values / OWN_PART)
    else:
        getattr(module, name).copy_(values)
