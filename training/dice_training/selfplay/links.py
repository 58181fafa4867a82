"""Exchange among the processes of one machine, over private pipes.

A gradient takes a tenth of the time that it takes through Gloo, whose own threads have to wait for
a core. The first process is linked to each of the others, and does the adding.
"""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.connection import Client, Connection, Listener
from typing import Any

import torch
from torch import Tensor


class Links:
    """`connections` go to all the others in order of rank, or from any other to the first."""

    def __init__(self, rank: int, size: int, connections: Sequence[Connection]) -> None:
        self.rank, self.size, self._connections = rank, size, connections

    @classmethod
    def meet(cls, rank: int, size: int, gather: Callable[[Any], list[Any]]) -> "Links":
        """Link processes that can already `gather` in a slower way."""
        if rank > 0:
            address, key = gather(None)[0]
            (connection := Client(address, authkey=key)).send(rank)
            return cls(rank, size, [connection])
        key = secrets.token_bytes(32)
        with Listener(backlog=size, authkey=key) as listener:
            gather((listener.address, key))
            callers = [listener.accept() for _ in range(size - 1)]
        return cls(rank, size, sorted(callers, key=lambda caller: caller.recv()))

    def add_up(self, flat: Tensor) -> None:
        if self.rank > 0:
            self._send(flat)
        else:
            part = torch.empty_like(flat)
            for connection in self._connections:
                self._receive(connection, part)
                flat += part
        self.broadcast(flat)

    def broadcast(self, flat: Tensor) -> None:
        if self.rank > 0:
            self._receive(self._connections[0], flat)
        else:
            self._send(flat)

    def gather(self, value: Any) -> list[Any]:
        with _watched():
            if self.rank > 0:
                self._connections[0].send(value)
                return list(self._connections[0].recv())
            values = [value, *(connection.recv() for connection in self._connections)]
            for connection in self._connections:
                connection.send(values)
            return values

    def _send(self, flat: Tensor) -> None:
        with _watched():
            for connection in self._connections:
                connection.send_bytes(flat.numpy().data)

    def _receive(self, connection: Connection, flat: Tensor) -> None:
        with _watched():
            connection.recv_bytes_into(flat.numpy().data)


@contextmanager
def _watched() -> Iterator[None]:
    try:
        yield
    except (EOFError, ConnectionError):
        raise ConnectionError("another process of this run has ended") from None
