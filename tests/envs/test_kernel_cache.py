"""A kernel is cached until anything that it reads changes, wherever that is defined."""

import gc
import importlib
import json
import os
import subprocess
import sys

import pytest
from numba.core.dispatcher import Dispatcher

from dice_envs import GAMES
from dice_envs.runtime.cache import KernelCache
from dice_envs.runtime.fingerprint import fingerprint
from helpers import ROOT

INNER = """
import enum, typing, numba, numpy as np
from numba.extending import intrinsic, overload, overload_method
from dice_envs.jit import kernel

STEP, ZERO = {step}, 0
TABLE = np.array([{step}])
rounded = [np.floor, np.ceil][{step} - 1]

class Size(enum.IntEnum):
    STEP = {step}

MEMBER = Size.STEP
Pair = typing.NamedTuple("Pair", [(name, int) for name in ["ab", "ba"][{step} - 1]])

@kernel
def compiled(x):
    return x + {step}

@numba.njit
def jitted(x):
    return x + {step}

@numba.vectorize(["int64(int64)"])
def vectorized(x):
    return x + {step}

def stub(x): ...

@overload(stub)
def _(x):
    return lambda x: x + {step}

@overload_method(numba.types.Integer, "stepped")
def _(x):
    return lambda x: x + {step}

@intrinsic
def emitted(context, x):
    return x(x), lambda _, builder, __, values: builder.add(values[0], values[0].type({step}))
"""
# Each of these is 11 under a step of 1, and 12 under a step of 2.
CACHED = {
    "our_kernel": "inner.compiled(x)",
    "imported_kernel": "compiled(x)",
    "njit": "inner.jitted(x)",
    "constant": "x + STEP",
    "constant_from_outside": "x + SETTING",
    "nested_module": "x + nest.inner.ZERO + nested()",
    "array": "x + inner.TABLE[0]",
    "numpy_function": "int(inner.rounded(x + 1.5))",
    "enum_class": "x + Size.STEP",
    "enum_member": "x + inner.MEMBER",
    "named_tuple": "x + inner.Pair(1, 2).a",
    "named_tuple_argument": "x + pair.a",
    "overload": "inner.stub(x)",
    "overloaded_method": "x.stepped()",
    "intrinsic": "inner.emitted(x)",
}
UNCACHED = {"vectorize": "inner.vectorized(x)"}
DAMAGED = {"emptied": "x + STEP", "overwritten": "x + STEP"}
OUTER = """
from dice_envs.jit import kernel
import os, inner, nest
from inner import STEP, Size, compiled

SETTING = int(os.environ["STEP"])  # no source file shows a change in this

@kernel
def nested():
    return nest.inner.STEP
""" + "".join(
    f"@kernel\ndef {name}(x, pair):\n    return {body}\n"
    for name, body in (CACHED | UNCACHED | DAMAGED).items()
)
SCRIPT = """
import json, sys, inner, outer
from dice_envs.jit import kernel

@kernel
def sourceless(x, pair):
    return x + inner.STEP

kernels = {name: getattr(outer, name) for name in sys.argv[1:]} | {"sourceless": sourceless}
pairs = {"named_tuple_argument": inner.Pair(1, 2)}
results = {name: each(10, pairs.get(name)) for name, each in kernels.items()}
print(json.dumps({k: [results[k], bool(each.stats.cache_hits)] for k, each in kernels.items()}))
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """By kernel: its result and whether it was loaded, at first, again, and after a change."""
    folder = tmp_path_factory.mktemp("kernels")
    (folder / "nest.py").write_text("import inner")
    (folder / "outer.py").write_text(OUTER)

    def run(step):
        (folder / "inner.py").write_text(INNER.format(step=step))
        done = subprocess.run(
            [sys.executable, "-B", "-", *CACHED, *UNCACHED, *DAMAGED],
            input=SCRIPT,
            cwd=folder,
            env=os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache"), "STEP": str(step)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    first = run(1)
    emptied, overwritten = (next(folder.rglob(f"{name}-*.kernel")) for name in DAMAGED)
    whole = overwritten.read_bytes()
    emptied.write_bytes(b"")
    overwritten.write_bytes(whole[:500] + bytes(100) + whole[600:])
    again = run(1)
    repaired = emptied.stat().st_size > 0
    changed = run(2)
    return {name: [first[name], again[name], changed[name]] for name in first}, repaired


@pytest.mark.parametrize("name", CACHED)
def test_a_change_in_another_file_reaches_a_cached_kernel(name, runs):
    assert runs[0][name] == [[11, False], [11, True], [12, False]]


@pytest.mark.parametrize("name", [*UNCACHED, "sourceless"])
def test_what_cannot_be_hashed_is_not_cached(name, runs):
    assert runs[0][name] == [[11, False], [11, False], [12, False]]


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_cache_file_is_compiled_and_written_again(name, runs):
    results, repaired = runs
    assert results[name][:2] == [[11, False], [11, False]]
    assert repaired


def test_all_our_own_kernels_can_be_cached():
    for home, package in ((ROOT, "dice_envs"), (ROOT / "training", "dice_training")):
        for file in (home / package).rglob("*.py"):
            if "from dice_envs.jit import" in file.read_text():
                importlib.import_module(".".join(file.relative_to(home).with_suffix("").parts))
    loops = [loop for name in ("bluffers", "dwarven") for loop in GAMES[name]().kernels]
    ours = [
        each
        for each in gc.get_objects()
        if issubclass(type(each), Dispatcher)
        and isinstance(each._cache, KernelCache)
        and each.__module__.startswith(("dice_envs.", "dice_training."))
        and each.__module__ != "dice_envs.runtime.loops"  # other tests bind their own games' loops
    ]
    assert len(ours) > 100
    for each in (*ours, *loops):
        assert fingerprint(each), each
        assert fingerprint(each.signatures), each
