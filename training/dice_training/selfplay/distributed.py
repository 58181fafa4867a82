"""The processes that train one model together. Alone, each call is trivial."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, distributed

from dice_training.networks.hardware import pick_device, usable_gpus
from dice_training.selfplay.links import Links

_LINKS: ContextVar[Links | None] = ContextVar("links", default=None)


class _TorchDistributed:
    """What `Links` does, across machines and GPUs."""

    def __init__(self) -> None:
        self.rank, self.size = distributed.get_rank(), distributed.get_world_size()

    def add_up(self, flat: Tensor) -> None:
        distributed.all_reduce(flat)

    def broadcast(self, flat: Tensor) -> None:
        distributed.broadcast(flat, 0)

    def gather(self, value: Any) -> list[Any]:
        values = [value] * self.size
        distributed.all_gather_object(values, value)
        return values


class ProcessGroup:
    def __init__(self) -> None:
        joined = distributed.is_available() and distributed.is_initialized()
        self._peers = _LINKS.get() or (_TorchDistributed() if joined else Links(0, 1, []))
        self.rank, self.size = self._peers.rank, self._peers.size

    def average(self, tensors: Sequence[Tensor]) -> None:
        """In place, and in one message."""
        self._exchange(tensors, lambda flat: self._peers.add_up(flat.div_(self.size)))

    def broadcast(self, tensors: Sequence[Tensor]) -> None:
        """Give every process the first one's values, in place and in one message."""
        self._exchange(tensors, self._peers.broadcast)

    def highest(self, *numbers: int) -> list[int]:
        """The highest that any process gives for each."""
        return [max(each) for each in zip(*self.gather([*map(int, numbers)]), strict=True)]

    def gather(self, value: Any) -> list[Any]:
        """Every process's value, by rank."""
        return self._peers.gather(value)

    @torch.no_grad()
    def _exchange(self, tensors: Sequence[Tensor], operation: Callable[[Tensor], object]) -> None:
        if self.size == 1:
            return
        flat = torch.cat([tensor.reshape(-1) for tensor in tensors])
        # No backend takes Apple's tensors, and pipes take no GPU's.
        flat = flat if flat.is_cuda and not isinstance(self._peers, Links) else flat.cpu()
        operation(flat)
        for tensor, part in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(part.view_as(tensor))


@contextmanager
def linked(links: Links | None) -> Iterator[ProcessGroup]:
    """A model that is made in here trains together with the processes at the other ends."""
    token = _LINKS.set(links)
    try:
        yield ProcessGroup()
    finally:
        _LINKS.reset(token)


def alone() -> AbstractContextManager[ProcessGroup]:
    """A model that is made in here trains in this process only, even under `torchrun`."""
    return linked(Links(0, 1, []))


def pick_backend(device: str) -> str:
    """NCCL needs a GPU for each process. Gloo is slower, but takes anything."""
    processes = int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
    has_nccl = len(usable_gpus(device)) >= processes and distributed.is_nccl_available()
    return "cpu:gloo,cuda:nccl" if has_nccl else "gloo"


@contextmanager
def joined_group(device: str = "cpu") -> Iterator[ProcessGroup]:
    """Join the other processes that `torchrun` started, if there are any."""
    size, own = int(os.environ.get("WORLD_SIZE", "1")), pick_device(device)
    if size == 1 or distributed.is_initialized():
        yield ProcessGroup()
        return
    if own.type == "cuda":
        torch.cuda.set_device(own)
    distributed.init_process_group(pick_backend(device))
    try:
        group = ProcessGroup()
        is_near = own.type == "cpu" and os.environ.get("LOCAL_WORLD_SIZE") == str(size)
        with linked(Links.meet(group.rank, size, group.gather) if is_near else None) as group:
            yield group
    finally:
        distributed.destroy_process_group()
