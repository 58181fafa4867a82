"""The processes that train one model together under `torchrun`. Alone, each call is trivial."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, distributed

from dice_training.networks.hardware import pick_device, usable_gpus

_ALONE = ContextVar("alone", default=False)


class ProcessGroup:
    def __init__(self) -> None:
        joined = distributed.is_available() and distributed.is_initialized() and not _ALONE.get()
        self.size = distributed.get_world_size() if joined else 1
        self.rank = distributed.get_rank() if joined else 0

    def average(self, tensors: Sequence[Tensor]) -> None:
        """In place, and in one message."""
        self._exchange(tensors, lambda flat: distributed.all_reduce(flat.div_(self.size)))

    def broadcast(self, tensors: Sequence[Tensor]) -> None:
        """Give every process the first one's values, in place and in one message."""
        self._exchange(tensors, lambda flat: distributed.broadcast(flat, 0))

    def highest(self, *numbers: int) -> list[int]:
        """The highest that any process gives for each."""
        values = torch.tensor([int(number) for number in numbers])
        if self.size > 1:
            distributed.all_reduce(values, distributed.ReduceOp.MAX)
        return values.tolist()

    def gather(self, value: Any) -> list[Any]:
        """Every process's value, by rank."""
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return values

    @torch.no_grad()
    def _exchange(self, tensors: Sequence[Tensor], operation: Callable[[Tensor], object]) -> None:
        if self.size == 1:
            return
        flat = torch.cat([tensor.reshape(-1) for tensor in tensors])
        flat = flat if flat.is_cuda else flat.cpu()  # no backend takes Apple's tensors
        operation(flat)
        for tensor, part in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(part.view_as(tensor))


@contextmanager
def alone() -> Iterator[None]:
    """A model that is made in here trains in this process only, even under `torchrun`."""
    token = _ALONE.set(True)
    try:
        yield
    finally:
        _ALONE.reset(token)


def pick_backend(device: str) -> str:
    """NCCL needs a GPU for each process. Gloo is slower, but takes anything."""
    processes = int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
    has_nccl = len(usable_gpus(device)) >= processes and distributed.is_nccl_available()
    return "cpu:gloo,cuda:nccl" if has_nccl else "gloo"


@contextmanager
def joined_group(device: str = "cpu") -> Iterator[ProcessGroup]:
    """Join the other processes that `torchrun` started, if there are any."""
    ours = int(os.environ.get("WORLD_SIZE", "1")) > 1 and not distributed.is_initialized()
    if ours:
        if (own := pick_device(device)).type == "cuda":
            torch.cuda.set_device(own)
        distributed.init_process_group(pick_backend(device))
    try:
        yield ProcessGroup()
    finally:
        if ours:
            distributed.destroy_process_group()
