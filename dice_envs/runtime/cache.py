"""Compiled kernels on disk, under keys that change with anything that the machine code holds.

Numba's own cache watches only the file that defines a kernel. But a kernel absorbs the kernels
that it calls and the constants that it reads, wherever those are defined. A kernel that
reads anything that has no fingerprint is not cached.
"""

import functools
import hashlib
import os
import pickle
import sys
import tempfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from dice_envs.runtime.fingerprint import digest, fingerprint


class KernelCache(NullCache):
    """One file for each signature. zlib's checksum tells a damaged one, which is compiled anew."""

    def __init__(self, function: Any, flags: Mapping[str, Any]) -> None:
        self._function, self._name, self.flags = function, function.__qualname__, flags
        # Read now, with the code that is running: the files may change before the first call.
        self.sources = _package_digest(_package_of(Path(function.__code__.co_filename)))

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        self.name_by_content()
        if (file := self._file(signature, context.codegen())) is None:
            return None
        try:
            stored = zlib.decompress(file.read_bytes())
        except (OSError, zlib.error):
            return None
        return CompileResult._rebuild(context, *pickle.loads(stored))

    def save_overload(self, signature: Any, result: Any) -> None:
        file = self._file(signature, result.codegen)
        if file is None or result.lifted or result.library.has_dynamic_globals:
            return
        partial = file.with_suffix(f".{os.getpid()}")
        with suppress(OSError):  # a full disk costs only the next process's time
            file.parent.mkdir(exist_ok=True)
            partial.write_bytes(zlib.compress(dumps(result._reduce()), 1))
            partial.replace(file)

    def name_by_content(self) -> None:
        """Machine code is linked by name, so two versions of a kernel must not share one."""
        code = fingerprint(self._function)
        self._content = digest([self.sources, code]) if self.sources and code else None
        self._function.__qualname__ = f"{self._name}_{self._content or 'uncached'}"

    def _file(self, signature: Any, codegen: Any) -> Path | None:
        arguments = fingerprint(tuple(getattr(signature, "args", signature)))
        if self._content is None or arguments is None or (root := _cache_root()) is None:
            return None
        versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        switches = [repr(vars(numba.config)[name]) for name in ("BOUNDSCHECK", "OPT")]
        flags = [(k, sorted(v) if isinstance(v, set) else v) for k, v in self.flags.items()]
        settings = flags, codegen.magic_tuple(), switches
        key = digest([self._content, self._name, arguments, versions, settings])
        return root / str(_OUR_SOURCES) / f"{self._function.__name__}-{key}.kernel"


def _package_of(source: Path) -> Path:
    """The outermost package that holds a file, or else the file."""
    while (source.parent / "__init__.py").is_file() and source != source.parent:
        source = source.parent
    return source


@functools.cache
def _package_digest(package: Path) -> str | None:
    files = sorted(package.rglob("*.py")) if package.is_dir() else [package]
    hashes = [hashlib.sha256(file.read_bytes()).digest() for file in files if file.is_file()]
    return digest(hashes) if hashes else None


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


_OUR_SOURCES = _package_digest(Path(__file__).parent.parent)
