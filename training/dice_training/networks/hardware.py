"""Choosing where, and in which number type, the networks run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from dice_training.networks.actor_critic import ActorCritic

# Under `device: auto`, a smaller network stays on the CPU, which has the games and our kernels.
FEWEST_GPU_PARAMETERS = 2_000_000


@contextmanager
def limited_threads(threads: int) -> Iterator[None]:
    """Limit torch and BLAS. That affects the whole process, so a model never does it by itself."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with threadpool_limits(threads, "blas"):
            yield
    finally:
        torch.set_num_threads(before)


def pick_device(name: str, network: torch.nn.Module) -> torch.device:
    """Under `torchrun`, a machine's processes take its GPUs in turn, from the one that is named."""
    if name == "auto":
        is_large = sum(weight.numel() for weight in network.parameters()) >= FEWEST_GPU_PARAMETERS
        name = "cuda" if is_large and torch.cuda.is_available() else "cpu"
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


def pick_dtype(precision: str, network: ActorCritic, device: torch.device) -> torch.dtype:
    """bfloat16 multiplies several times faster where the processor has it, and slower elsewhere."""
    if precision == "auto" and network.suits_bfloat16 and device.type == "cpu":
        has_bfloat16 = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
        precision = "bfloat16" if has_bfloat16() else "float32"
    return torch.bfloat16 if precision == "bfloat16" else torch.float32
