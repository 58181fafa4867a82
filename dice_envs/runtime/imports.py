"""What "module:name" stands for. Importing runs code, so a stored file may not ask for it."""

import importlib
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeGuard

from dice_envs.errors import advice

_SPEC = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")
_NAMED: dict[str, Any] = {}  # classes that no import would find, such as a notebook's
_TRUSTED = ContextVar("trusted", default=False)


@contextmanager
def trust_code(trusted: bool = True) -> Iterator[None]:
    """Within this context, stored files may import the classes that they name, as --trust-code.

    Args:
        trusted: False withdraws the permission.
    """
    token = _TRUSTED.set(trusted)
    try:
        yield
    finally:
        _TRUSTED.reset(token)


def is_trusting() -> bool:
    return _TRUSTED.get()


def is_import_spec(spec: Any) -> TypeGuard[str]:
    return isinstance(spec, str) and _SPEC.fullmatch(spec) is not None


def import_spec(value: Any) -> str:
    """A name by which this process finds a class, as does any other that can import its file."""
    module = value.__module__
    if module == "__main__" and (script := getattr(sys.modules[module], "__file__", None)):
        module = Path(script).stem
    spec = f"{re.sub(r'[^A-Za-z0-9_.]|^(?=[0-9.])', '_', module)}:{value.__name__}"
    if _in_module(spec) is not value:
        _NAMED[spec] = value
    else:
        _NAMED.pop(spec, None)
    return spec


def import_named(spec: str) -> Any:
    """For a name that the user gave. The working folder is searched too."""
    if spec in _NAMED:
        return _NAMED[spec]
    module, _, name = spec.partition(":")
    if "" not in sys.path:
        sys.path.append("")  # an installed command does not look in the working folder by itself
    try:
        return getattr(importlib.import_module(module), name)
    except Exception as error:
        raise ValueError(f"cannot import {spec}: {type(error).__name__}: {error}") from error


def imported(spec: str) -> Any:
    """What `spec` names if it is already imported, and otherwise None."""
    return _NAMED.get(spec) or _in_module(spec)


def find_stored(spec: str, remedy: str) -> Any:
    """For a name that a file holds. `remedy` says how else the user can name it."""
    if (found := imported(spec)) is not None:
        return found
    if is_trusting():
        return import_named(spec)
    raise ValueError(
        f"it needs {spec}, and importing that runs its code. If you trust it, "
        + advice("import it first, or use dice_envs.trust_code()", f"pass --trust-code or {remedy}")
    )


def _in_module(spec: str) -> Any:
    module, _, name = spec.partition(":")
    return vars(sys.modules[module]).get(name) if sys.modules.get(module) else None
