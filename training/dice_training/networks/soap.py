"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of each weight matrix's gradients.

Inputs that rise and fall together, such as a count and its tally, leave Adam with directions in
which it hardly learns. Rotating first gives every direction a step of its own size.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

MEMORY = 0.99
REFRESH_EVERY = 20  # steps between two eigendecompositions
EPSILON = 1e-6


Bases = tuple[Tensor, Tensor] | None  # a matrix's, on its left and its right
Share = Callable[[Sequence[Tensor]], None]


class Soap(torch.optim.Optimizer):
    """`share` makes a new basis the same in all processes: rounding alone can turn it far."""

    share: Share = staticmethod(lambda tensors: None)

    def __init__(self, parameters: Iterable[Tensor], lr: float, momentum: float = 0.9) -> None:
        super().__init__(parameters, {"lr": lr, "momentum": momentum})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            weights = [w for w in group["params"] if w.grad is not None and w.numel()]
            if weights:
                torch._foreach_sub_(
                    weights, self._directions(weights, group["momentum"]), alpha=group["lr"]
                )

    def _directions(self, weights: list[Any], momentum: float) -> list[Tensor]:
        """Each operation takes all the weights at once, since small ones cost by the call."""
        states = [self.state[weight] or self._new_state(weight) for weight in weights]
        torch._foreach_add_([state["step"] for state in states], 1)
        steps = [int(state["step"]) for state in states]
        gradients = [weight.grad for weight in weights]
        bases = [_bases(*each, self.share) for each in zip(states, gradients, steps, strict=True)]
        means = rotated = list(map(_rotate, gradients, bases))
        if momentum:
            means = [state["mean"] for state in states]
            torch._foreach_lerp_(means, gradients, 1 - momentum)
            means = list(map(_rotate, means, bases))
        squares = [state["square"] for state in states]
        torch._foreach_lerp_(squares, torch._foreach_mul(rotated, rotated), 1 - MEMORY)
        spreads = torch._foreach_sqrt(squares)
        torch._foreach_add_(spreads, EPSILON)
        directions = torch._foreach_div(means, spreads)
        torch._foreach_mul_(directions, [(1 - MEMORY**n) ** 0.5 / (1 - momentum**n) for n in steps])
        return list(map(_rotate_back, directions, bases))

    def _new_state(self, weight: Tensor) -> dict[str, Tensor]:
        state: dict[str, Tensor] = self.state[weight]
        state |= {name: torch.zeros_like(weight) for name in ("mean", "square")}
        state["step"] = torch.zeros((), dtype=torch.int64)
        return state


def _rotate(values: Tensor, bases: Bases) -> Tensor:
    return bases[0].T @ values @ bases[1] if bases else values


def _rotate_back(values: Tensor, bases: Bases) -> Tensor:
    return bases[0] @ values @ bases[1].T if bases else values


def _bases(state: dict[str, Tensor], gradient: Tensor, step: int, share: Share) -> Bases:
    if gradient.ndim != 2:
        return None
    return (
        _basis(state, "left", gradient, step, share),
        _basis(state, "right", gradient.T, step, share),
    )


def _basis(
    state: dict[str, Tensor], side: str, gradient: Tensor, step: int, share: Share
) -> Tensor:
    """The eigenvectors of the running covariance of the gradient's rows, the largest first."""

    def keep(vectors: Tensor) -> None:
        # Laid out as a checkpoint stores it, or a resumed run would round differently.
        state[f"{side}_basis"] = vectors.float().contiguous().to(gradient.device)
        share([state[f"{side}_basis"]])

    # The decompositions run on the CPU: Apple's GPUs have neither them nor float64.
    if step == 1:
        state[side] = gradient @ gradient.T
        keep(torch.linalg.eigh(state[side].cpu().double())[1].flip(1))
    covariance = state[side].addmm_(gradient, gradient.T, beta=MEMORY, alpha=1 - MEMORY)
    if step % REFRESH_EVERY == 0:
        # A power iteration moves the basis only a little, so the squares stay valid in it.
        keep(torch.linalg.qr((covariance @ state[f"{side}_basis"]).cpu())[0])
    return state[f"{side}_basis"]
