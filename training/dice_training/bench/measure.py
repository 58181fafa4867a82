"""Timing, and the form that results take."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

Job = Callable[[], int]  # does a little work, and returns how many units that was
ROUNDS = 15


@dataclass(frozen=True)
class Row:
    name: str
    ours: float | None
    peer: float | None
    unit: str
    ratio: float | None
    target: str = ""
    note: str = ""


def compare(
    name: str, ours: float, peer: float, unit: str, target: str = "", note: str = ""
) -> Row:
    return Row(name, ours, peer, unit, ours / peer, target, note)


def rates(jobs: Mapping[str, Job], seconds: float) -> dict[str, float]:
    """Units per second, as a median. The jobs take turns, so a busy spell slows them all alike."""
    for job in jobs.values():
        job()
    samples: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            started, units = time.perf_counter(), 0
            while (elapsed := time.perf_counter() - started) < seconds / ROUNDS or not units:
                units += job()
            samples[name].append(units / elapsed)
    return {name: statistics.median(values) for name, values in samples.items()}
