"""Refusing work that this machine's memory cannot hold."""

import psutil


def check_memory(needed: float, task: str, remedy: str) -> None:
    total = psutil.virtual_memory().total
    if needed > 0.8 * total:
        raise ValueError(
            f"{task} needs about {needed / 2**30:,.3g} GiB of memory, and this machine has "
            f"{total / 2**30:.3g}; {remedy}"
        )
