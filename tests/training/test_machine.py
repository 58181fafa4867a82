"""Limits that a container or a cluster's job sets count as the machine's."""

import psutil
import pytest

from dice_training import machine

GIB = 2**30


@pytest.mark.parametrize(
    ("own", "limits"),
    [
        ("0::/", {"memory.max": GIB}),
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": GIB}),
        ("4:memory:/docker/abc\n1:cpu:/", {"memory/memory.limit_in_bytes": GIB}),
    ],
    ids=["container", "job", "cgroup v1"],
)
def test_the_memory_check_heeds_a_cgroups_limit(own, limits, tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    assert machine.usable_memory() == psutil.virtual_memory().total
    for name, content in {"own": own, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    machine.check_memory(GIB / 2, "this", "ask for less")
    with pytest.raises(ValueError, match="2 GiB of memory, and this machine has 1; ask for less"):
        machine.check_memory(2 * GIB, "this", "ask for less")


def test_the_cores_are_those_that_loky_allows(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert machine.usable_cores() == 1
