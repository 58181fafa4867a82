"""The processes that train one model together. In a single process, each call is trivial."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from multiprocessing.connection import Connection
from typing import Any

import torch
from torch import Tensor, distributed

from dice_training.networks.hardware import usable_gpus


class PeerEndedError(ConnectionError):
    """Another process of the group has ended, so no exchange can finish."""


@contextmanager
def peer_may_end(*errors: type[Exception]) -> Iterator[None]:
    """Give one message for the errors by which a transport reports that."""
    try:
        yield
    except errors as error:
        raise PeerEndedError("another process of this run has ended") from error


class Links:
    """The processes that `train` starts on one machine, which exchange over private pipes.

    This is faster than Gloo, whose own threads have to wait for a core. `connections` go from the
    first process, which does the adding, to all others by rank, or from another to the first.
    """

    def __init__(self, rank: int, size: int, connections: Sequence[Connection]) -> None:
        self.rank, self.size, self._connections = rank, size, connections

    @peer_may_end(EOFError, ConnectionError)
    def all_reduce_sum(self, flat: Tensor) -> None:
        for connection in self._connections:
            if self.rank > 0:
                connection.send_bytes(flat.numpy().data)
            else:
                connection.recv_bytes_into((part := torch.empty_like(flat)).numpy().data)
                flat += part
        self.broadcast(flat)

    def all_reduce_max(self, numbers: list[int]) -> list[int]:
        return [max(each) for each in zip(*self.all_gather(numbers), strict=True)]

    @peer_may_end(EOFError, ConnectionError)
    def broadcast(self, flat: Tensor) -> None:
        for connection in self._connections:
            exchange = connection.recv_bytes_into if self.rank > 0 else connection.send_bytes
            exchange(flat.numpy().data)

    @peer_may_end(EOFError, ConnectionError)
    def all_gather(self, value: Any) -> list[Any]:
        if self.rank > 0:
            self._connections[0].send(value)
            return list(self._connections[0].recv())
        values = [value, *(connection.recv() for connection in self._connections)]
        for connection in self._connections:
            connection.send(values)
        return values


_LINKS: ContextVar[Links | None] = ContextVar("links", default=None)


class _TorchDistributed:
    """The methods of `Links`, for processes that `torchrun` started on any machines."""

    def __init__(self) -> None:
        self.rank, self.size = distributed.get_rank(), distributed.get_world_size()

    @peer_may_end(RuntimeError)
    def all_reduce_sum(self, flat: Tensor) -> None:
        distributed.all_reduce(flat)

    @peer_may_end(RuntimeError)
    def all_reduce_max(self, numbers: list[int]) -> list[int]:
        distributed.all_reduce(flat := torch.tensor(numbers), distributed.ReduceOp.MAX)
        return flat.tolist()

    @peer_may_end(RuntimeError)
    def broadcast(self, flat: Tensor) -> None:
        distributed.broadcast(flat, 0)

    @peer_may_end(RuntimeError)
    def all_gather(self, value: Any) -> list[Any]:
        values = [value] * self.size
        distributed.all_gather_object(values, value)
        return values


class ProcessGroup:
    def __init__(self) -> None:
        joined = distributed.is_available() and distributed.is_initialized()
        self._peers = _LINKS.get() or (_TorchDistributed() if joined else Links(0, 1, []))
        self.rank, self.size = self._peers.rank, self._peers.size

    def average_gradients(self, weights: Sequence[Tensor]) -> None:
        """In place, and in one message."""
        if self.size == 1:
            return
        for unused in (weight for weight in weights if weight.grad is None):
            unused.grad = torch.zeros_like(unused)
        gradients = [weight.grad for weight in weights]
        self._exchange(gradients, lambda flat: self._peers.all_reduce_sum(flat.div_(self.size)))

    def broadcast(self, tensors: Sequence[Tensor]) -> None:
        """Give every process the first one's values, in place and in one message."""
        if self.size > 1:
            self._exchange(tensors, self._peers.broadcast)

    def all_reduce_max(self, *numbers: int) -> list[int]:
        """For each number, the highest that any process gives."""
        return self._peers.all_reduce_max([*map(int, numbers)])

    def any(self, *flags: bool) -> list[bool]:
        """For each flag, whether any process has it set."""
        return [*map(bool, self.all_reduce_max(*flags))]

    def all_gather(self, value: Any) -> list[Any]:
        """Every process's value, by rank."""
        return self._peers.all_gather(value)

    @torch.no_grad()
    def _exchange(self, tensors: Sequence[Any], operation: Callable[[Tensor], object]) -> None:
        flat = torch.cat([tensor.reshape(-1) for tensor in tensors])
        # No backend takes Apple's tensors, and pipes take no GPU's.
        flat = flat if flat.is_cuda and not isinstance(self._peers, Links) else flat.cpu()
        operation(flat)
        for tensor, part in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(part.view_as(tensor))


@contextmanager
def linked(links: Links) -> Iterator[ProcessGroup]:
    """A model that is made in here trains together with the processes at the other ends."""
    token = _LINKS.set(links)
    try:
        yield ProcessGroup()
    finally:
        _LINKS.reset(token)


def alone() -> AbstractContextManager[ProcessGroup]:
    """A model that is made in here trains in this process only, even under `torchrun`."""
    return linked(Links(0, 1, []))


def pick_transport(device: str) -> str:
    """NCCL needs a GPU for each process. Gloo is slower, but takes tensors from anywhere."""
    processes = int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
    has_nccl = len(usable_gpus(device)) >= processes and distributed.is_nccl_available()
    return "cpu:gloo,cuda:nccl" if has_nccl else "gloo"


@contextmanager
def launched_group(device: str = "cpu") -> Iterator[ProcessGroup]:
    """Join the other processes that `torchrun` started, unless the caller has done so."""
    if distributed.is_initialized():
        yield ProcessGroup()
        return
    distributed.init_process_group(pick_transport(device))
    try:
        yield ProcessGroup()
    finally:
        distributed.destroy_process_group()
