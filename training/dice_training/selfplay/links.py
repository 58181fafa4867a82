"""Exchange among the processes that `train` starts on one machine, over private pipes.

This is faster than Gloo, whose own threads have to wait for a core. The first process is linked to
each of the others, and does the adding.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import Any

import torch
from torch import Tensor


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
    """`connections` go from the first process to all others by rank, or from another to it."""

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
