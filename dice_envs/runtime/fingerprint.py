"""A hash of all that Numba reads when it compiles a function, for the keys of the kernel cache.

Digests of the source files would not do. A kernel also holds the values that it closes over, and
constants that its module may have read from a file or from the environment.
"""

import dis
import functools
import hashlib
import os
import sys
from collections.abc import Iterator
from enum import Enum
from types import CodeType, EllipsisType, FunctionType, ModuleType, NoneType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.datamodel import default_manager, models
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.core.typing.templates import builtin_registry

# The cache's keys hold the versions of these, so their functions and classes are known by name.
_LIBRARIES = (
    *("numpy", "numba", "llvmlite"),
    *("builtins", "math", "cmath", "operator", "_operator", "typing"),
)
# The repr of these says all about them.
_CONSTANTS = (bool, int, float, complex, str, bytes, range, slice, NoneType, EllipsisType, np.dtype)
_PLAIN_TYPES = (
    *(types.Number, types.Boolean, types.NoneType, types.UnicodeType, types.Omitted),
    *(types.Array, types.Record, types.NumberClass, types.NumPyRandomGeneratorType),
    *(types.StringLiteral, types.SliceType),
)


class _UnhashableError(Exception):
    """The value could change in a way that its fingerprint would not show."""


def fingerprint(value: Any) -> str | None:
    """A hash of a value and of all that it refers to. None if any part cannot be hashed."""
    try:
        return digest(list(_Walk().parts(value)))
    except _UnhashableError:
        return None


def digest(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


class _Walk:
    """One pass over a value. `names` are the attributes that the code in hand may look up."""

    def __init__(self) -> None:
        self._seen: dict[Any, int] = {}

    def parts(self, value: Any, names: tuple[str, ...] = ()) -> Iterator[Any]:
        if isinstance(value, Enum):
            yield from self.parts((type(value), value.name))
        elif isinstance(value, np.ndarray | np.generic):
            yield value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
        elif isinstance(value, (*_CONSTANTS, ir.Type, ir.Constant)):
            yield repr(value)
        elif isinstance(value, tuple | list):
            yield len(value)
            for item in (type(value), *value):
                yield from self.parts(item, names)
        elif isinstance(value, dict):
            yield from self.parts(list(value.items()), names)
        elif isinstance(value, set | frozenset):
            yield from self.parts(sorted(value, key=repr))
        elif isinstance(value, ModuleType):
            yield value.__name__
            for name in () if _is_library(value.__name__) else names:
                if hasattr(value, name) and self._is_new((value, name, names)):
                    yield from self.parts((name, getattr(value, name)), names)
        elif isinstance(value, types.Type):
            yield repr(value)
            yield from self.parts(_within_type(value))
        elif full_name := _name_in_library(value):
            yield full_name
        elif isinstance(value, FunctionType | type):  # either may refer to itself
            if self._is_new(value):
                yield from (
                    self._function(value)
                    if isinstance(value, FunctionType)
                    else self.parts(_class_definition(value))
                )
            yield self._seen[value]
        else:
            yield from self.parts(_definition(value))

    def _function(self, function: FunctionType) -> Iterator[Any]:
        if not _has_source(function):
            raise _UnhashableError
        names, loaded = _names(function.__code__)
        scope = function.__globals__
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        read = {name: scope[name] for name in loaded if name in scope}
        overloads = [code for name, code in self._overloads if name in (function.__name__, *names)]
        defaults = function.__defaults__, function.__kwdefaults__
        yield function.__module__
        yield from self.parts((function.__code__, defaults, cells, read, overloads), names)

    @functools.cached_property
    def _overloads(self) -> list[tuple[str, FunctionType]]:
        """What `@overload` and its relatives have registered, by the name that kernels call."""
        return [
            (getattr(template, "_attr", None) or getattr(template.key, "__name__", ""), code)
            for template in (*builtin_registry.functions, *builtin_registry.attributes)
            if (code := getattr(template, "_overload_func", None))
            and not _is_library(code.__globals__["__name__"])
        ]

    def _is_new(self, key: Any) -> bool:
        count = len(self._seen)
        return self._seen.setdefault(key, count) == count


def _definition(value: Any) -> tuple[Any, ...]:
    """The values that decide what an object means to Numba."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_varnames, value.co_consts
    if isinstance(value, Dispatcher):
        sources = getattr(vars(value)["_cache"], "sources", "")
        is_lazy = value._can_compile  # type: ignore[attr-defined]
        declared = [] if is_lazy else value.nopython_signatures
        if sources is not None:
            return sources, value.py_func, value.targetoptions, value.locals, repr(declared)
    elif isinstance(value, _Intrinsic):
        return (vars(value)["_defn"],)
    raise _UnhashableError


def _class_definition(cls: Any) -> tuple[Any, ...]:
    name = cls.__module__, cls.__qualname__
    if issubclass(cls, Enum):
        values = {key: member.value for key, member in cls.__members__.items()}
        return name, issubclass(cls, int), values
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return name, cls._fields, getattr(cls, "_field_defaults", None)
    if issubclass(cls, types.Type | models.DataModel):  # a type that intrinsics pass around
        own = {key: each for key, each in vars(cls).items() if key != "_abc_impl"}
        return name, cls.__bases__, own, default_manager._handlers.get(cls)
    raise _UnhashableError


def _within_type(numba_type: Any) -> tuple[Any, ...]:
    """What a Numba type's repr leaves out, such as the order of a named tuple's fields."""
    if isinstance(numba_type, types.BaseTuple | types.EnumMember):
        return getattr(numba_type, "instance_class", None), getattr(numba_type, "types", None)
    if isinstance(numba_type, types.List | types.ListType):
        return (numba_type.dtype,)
    if isinstance(numba_type, types.Optional):
        return (numba_type.type,)
    if isinstance(numba_type, types.DictType):
        return numba_type.key_type, numba_type.value_type
    if isinstance(numba_type, _PLAIN_TYPES):
        return ()
    raise _UnhashableError


def _name_in_library(value: Any) -> str | None:
    """The full name under which a library has this very function or class."""
    module = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None)
    if not (isinstance(module, str) and _is_library(module)):
        return None
    name = getattr(value, "__name__", "")
    return f"{module}.{name}" if getattr(sys.modules.get(module), name, None) is value else None


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


def _has_source(function: FunctionType) -> bool:
    """Loading a kernel imports its module by name, so that must be a real one too."""
    module = sys.modules.get(function.__module__)
    is_imported = module is not None and vars(module) is function.__globals__
    return is_imported and os.path.isfile(function.__code__.co_filename)


@functools.cache
def _names(code: CodeType) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """All the names in a function and the functions within it, and those that are globals."""
    names = code.co_names
    loaded = tuple(op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            names, loaded = names + _names(inner)[0], loaded + _names(inner)[1]
    return names, loaded
