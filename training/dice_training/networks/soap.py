"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of each weight matrix's gradients.

Inputs that rise and fall together, such as a count and its tally, leave Adam with directions in
which it hardly learns. Rotating first gives every direction a step of its own size.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

MOMENTUM, MEMORY = 0.9, 0.99
REFRESH_EVERY = 20  # steps between two eigendecompositions
EPSILON = 1e-6


Share = Callable[[Sequence[Tensor]], None]


class Soap(torch.optim.Optimizer):
    """`share` makes a new basis the same in all processes: rounding alone can turn it far."""

    share: Share = staticmethod(lambda tensors: None)

    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None and weight.numel():
                    direction = _direction(self.state[weight], weight.grad, self.share)
                    weight.sub_(direction, alpha=group["lr"])


def _direction(state: dict[str, Tensor], gradient: Tensor, share: Share) -> Tensor:
    if not state:
        state |= {name: torch.zeros_like(gradient) for name in ("mean", "square")}
        state["step"] = torch.zeros((), dtype=torch.int64)
    step = int(state["step"].add_(1))
    mean = state["mean"].lerp_(gradient, 1 - MOMENTUM)
    if gradient.ndim == 2:
        left = _basis(state, "left", gradient, step, share)
        right = _basis(state, "right", gradient.T, step, share)
        gradient, mean = left.T @ gradient @ right, left.T @ mean @ right
    spread = state["square"].lerp_(gradient.square(), 1 - MEMORY).sqrt().add_(EPSILON)
    direction = mean.div(spread).mul_((1 - MEMORY**step) ** 0.5 / (1 - MOMENTUM**step))
    return left @ direction @ right.T if gradient.ndim == 2 else direction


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
