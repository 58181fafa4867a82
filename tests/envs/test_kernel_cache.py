import os
import subprocess
import sys

import pytest

INNER = (
    "from dice_envs.jit import kernel\nSTEP = {step}\n@kernel\ndef inner(x):\n    return {body}\n"
)
OUTER = """
from dice_envs.jit import kernel
{imports}
@kernel
def outer(x):
    return {call}
"""
REPORT = "\nprint(outer(10), sum(outer.stats.cache_hits.values()))"


@pytest.fixture
def run(tmp_path):
    """Runs a script in a new process. Returns the kernel's result, and whether it was cached."""

    def run(script):
        done = subprocess.run(
            [sys.executable, "-B", "-"],
            input=script + REPORT,
            cwd=tmp_path,
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return tuple(map(int, done.stdout.split()))

    return run


@pytest.mark.parametrize(
    ("folder", "imports", "call"),
    [
        ("mine", "from .inner import inner", "inner(x)"),
        (".", "import inner", "inner.inner(x)"),
        (".", "from inner import STEP", "x + STEP"),
    ],
)
def test_a_change_in_another_file_reaches_a_cached_kernel(folder, imports, call, run, tmp_path):
    home = tmp_path / folder
    if folder == "mine":
        home.mkdir()
        (home / "__init__.py").touch()
    (home / "outer.py").write_text(OUTER.format(imports=imports, call=call))
    (home / "inner.py").write_text(INNER.format(step=1, body="x + 1"))
    script = f"from {folder}.outer import outer".replace("..", "")
    assert [run(script), run(script)] == [(11, 0), (11, 1)]
    (home / "inner.py").write_text(INNER.format(step=2, body="x + 2"))
    assert run(script) == (12, 0)


def test_a_kernel_with_no_source_file_is_not_cached(run, tmp_path):
    assert run(OUTER.format(imports="", call="x + 1")) == (11, 0)
    assert not list(tmp_path.rglob("*.kernel"))


def test_a_damaged_cache_file_is_compiled_again(run, tmp_path):
    (tmp_path / "outer.py").write_text(OUTER.format(imports="", call="x + 1"))
    run("from outer import outer")
    (file,) = tmp_path.rglob("*.kernel")
    whole = file.read_bytes()
    for damaged in (b"", whole[:500] + bytes(100) + whole[600:]):
        file.write_bytes(damaged)
        assert run("from outer import outer") == (11, 0)
    assert run("from outer import outer") == (11, 1)
