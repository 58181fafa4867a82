"""The decorators that compile kernels, and the cache that they share."""

import functools
import hashlib
import inspect
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OWN_IMPORT = re.compile(r"^from (dice_envs|dice_training)\.([\w.]+) import", re.MULTILINE)
_REORDER = {"reassoc", "contract", "arcp", "nsz"}
_PACKAGE = Path(__file__).parent


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, and so can skip reference counting."""
    return _compile(function, _nrt=False)


def inlined_kernel(function: Function) -> Function:
    """A `kernel` that its callers absorb, so that what they know makes it faster."""
    return _compile(function, _nrt=False, forceinline=True)


def math_kernel(function: Function) -> Function:
    """Compile a kernel whose floating-point sums may be reordered, so that they vectorise."""
    return _compile(function, _nrt=False, fastmath=_REORDER)


def inlined_math(function: Function) -> Function:
    """A `math_kernel` that its callers absorb, which saves passing it large tuples."""
    return _compile(function, _nrt=False, fastmath=_REORDER, forceinline=True)


def allocating_kernel(function: Function) -> Function:
    """Compile a function that creates arrays."""
    return _compile(function, _nrt=True)


def inlined(function: Function) -> Function:
    """Compile a function into its callers, which stay cacheable even if they pass it kernels."""
    return cast(Function, numba.njit(inline="always")(function))


def _compile(function: Function, **flags: Any) -> Function:
    root = _cache_root()
    flags.update(nogil=True, error_model="numpy")
    if root is None:
        return cast(Function, numba.njit(**flags)(function))
    # Numba reads this setting once, while decorating, so other libraries never see our value.
    config: Any = numba.config
    users_folder = config.CACHE_DIR
    config.CACHE_DIR = str(root / _digest(Path(inspect.getfile(function))))
    try:
        return cast(Function, numba.njit(cache=True, **flags)(function))
    finally:
        config.CACHE_DIR = users_folder


@functools.cache
def _cache_root() -> Path | None:
    """The first writable cache folder. Never a shared one: the cache holds code that we run."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for base in (os.environ.get("NUMBA_CACHE_DIR"), user_cache):
        if not base or base.startswith("~"):
            continue
        folder = Path(base) / "dice-envs"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    return None


@functools.cache
def _digest(source: Path) -> str:
    """Hash a file with all of ours that it imports: Numba misses changes in other files."""
    files = [source]
    for file in files:
        files += [path for path in _own_imports(file) if path not in files]
    digest = hashlib.sha256(os.environ.get("NUMBA_BOUNDSCHECK", "").encode())
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


@functools.cache
def _own_imports(source: Path) -> tuple[Path, ...]:
    roots = {folder.name: folder for folder in reversed(source.parents)} | {"dice_envs": _PACKAGE}
    paths = (
        roots[package].joinpath(*module.split(".")).with_suffix(".py")
        for package, module in _OWN_IMPORT.findall(source.read_text(encoding="utf-8"))
        if package in roots
    )
    return tuple(dict.fromkeys(path for path in paths if path.exists()))
