"""The processes that train one model together under `torchrun`. Alone, each call is trivial."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, distributed


class ProcessGroup:
    def __init__(self) -> None:
        joined = distributed.is_available() and distributed.is_initialized()
        self.size = distributed.get_world_size() if joined else 1
        self.rank = distributed.get_rank() if joined else 0

    def average(self, tensors: Sequence[Tensor]) -> None:
        """In place, and in one message."""
        if self.size > 1:
            flat = torch.cat([tensor.reshape(-1) for tensor in tensors]).div_(self.size)
            distributed.all_reduce(flat)
            parts = flat.split([tensor.numel() for tensor in tensors])
            for tensor, part in zip(tensors, parts, strict=True):
                tensor.copy_(part.view_as(tensor))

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


@contextmanager
def joined_group() -> Iterator[ProcessGroup]:
    """Join the other processes that `torchrun` started, if there are any."""
    ours = int(os.environ.get("WORLD_SIZE", "1")) > 1 and not distributed.is_initialized()
    if ours:
        distributed.init_process_group(
            "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
        )
    try:
        yield ProcessGroup()
    finally:
        if ours:
            distributed.destroy_process_group()
