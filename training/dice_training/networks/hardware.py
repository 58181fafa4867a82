"""Choosing where, and in which number type, the networks run."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@contextmanager
def tuned_process(threads: int) -> Iterator[None]:
    """Settings that reach the whole process, and so are made by `train` and not by the model."""
    if platform.libc_ver()[0] == "glibc":
        # By default glibc hands each minibatch's memory back to the system, and faults it in again.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 512 * 2**20)
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with threadpool_limits(threads, "blas"):
            yield
    finally:
        torch.set_num_threads(before)


def pick_device(name: str) -> torch.device:
    """Under `torchrun`, a machine's processes take its GPUs in turn, from the one that is named."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, gpus = torch.device(name).type, usable_gpus(name)
    if (kind == "cuda" and not gpus) or (kind == "mps" and not torch.backends.mps.is_available()):
        raise ValueError(f"device: torch finds no {name} on this machine; use 'auto' or 'cpu'")
    if kind != "cuda":
        return torch.device(kind)
    return torch.device(kind, gpus[int(os.environ.get("LOCAL_RANK", "0")) % len(gpus)])


def usable_gpus(name: str) -> range:
    if not name.startswith(("auto", "cuda")):
        return range(0)
    return range(int(name.partition(":")[2] or 0), torch.cuda.device_count())


def pick_dtype(precision: str, device: torch.device) -> torch.dtype:
    """bfloat16 multiplies several times faster where the processor has it, and slower elsewhere."""
    if precision == "auto":
        has_bfloat16 = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
        precision = "bfloat16" if device.type == "cpu" and has_bfloat16() else "float32"
    return torch.bfloat16 if precision == "bfloat16" else torch.float32
