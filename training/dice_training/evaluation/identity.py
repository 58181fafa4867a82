"""Telling whether an agent is the one that played some saved games, without asking it for a move.

The evidence is a digest of the user's own code and of all the values that this code can read:
attributes, closures, defaults and globals. It leaves out what differs between two runs of one
agent and cannot change a move: random generators, locks, connections, counts and logs that the
code only adds to, and limits that only decide whether it raises an error.

A class of ours lists in `_defined_by` the attributes that decide its play. Only their values go
into the digest, so saved games still count after such a class has been rewritten.
"""

import dis
import functools
import hashlib
import inspect
import logging
import random
import sys
import sysconfig
import threading
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import Enum
from itertools import pairwise
from types import CodeType, FunctionType, MethodType, ModuleType, NoneType
from typing import Any, NamedTuple

import numpy as np
from pettingzoo import AECEnv

from dice_envs.game import Game
from dice_envs.text.credentials import is_credential

_PLAIN = (bool, int, float, complex, str, bytes, range, slice, NoneType, type(...))
_STATELESS = (
    *(np.random.Generator, np.random.RandomState, random.Random, logging.Logger),
    *(type(threading.Lock()), type(threading.RLock()), threading.Semaphore, threading.Condition),
    *(threading.Event, threading.Thread, threading.local),
)
_LIBRARY_FOLDERS = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_LOADS = {f"LOAD_{kind}" for kind in ("ATTR", "METHOD", "GLOBAL", "NAME", "DEREF", "CONST")}
_USES = ("read", "add", "limit", "global", "catch")
_OURS = ("dice_envs", "dice_training")
_BYTES_IN_A_VALUE = 4096  # an array of this size takes as long to digest as one Python value
TOO_TANGLED = "value that is nested too deeply, or that another thread is changing"
# Playing leaves its traces in an agent. By the digest after that, this has the one before.
_BEGAN_AS: dict[str, str] = {}


class Evidence(NamedTuple):
    digest: str
    has_own_code: bool
    unreadable: str  # a type whose values are hidden from the digest, or "" if there is none
    size: int  # how many values it took


def evidence_of(value: Any, game: Game, with_fingerprints: bool = True) -> Evidence:
    """With fingerprints, one that a user has defined stands for that object's attributes."""
    walk = _Walk(value, game if with_fingerprints else None)
    try:
        walk.add(value)
        walk.add_what_is_read()
    except Exception:
        walk.unreadable = TOO_TANGLED
    return Evidence(walk.hash.hexdigest()[:16], walk.has_own_code, walk.unreadable, walk.size)


@contextmanager
def identified(values: Iterable[Any], game: Game) -> Iterator[dict[int, Evidence]]:
    """The evidence for each value, by its id. Playing inside this context does not change it."""
    distinct, found = {id(value): value for value in values}, {}
    for key, value in distinct.items():
        evidence = evidence_of(value, game)
        found[key] = evidence._replace(digest=_BEGAN_AS.get(evidence.digest, evidence.digest))
    try:
        yield found
    finally:
        for key, before in found.items():
            if before.has_own_code:
                _BEGAN_AS[evidence_of(distinct[key], game).digest] = before.digest


class _Walk:
    def __init__(self, root: Any, game: Game | None) -> None:
        self.hash, self.size = hashlib.sha256(), 0
        self.has_own_code, self.unreadable = False, ""
        self._game, self._own_package = game, _package_of(type(root))
        self._seen: dict[int, tuple[int, Any]] = {}  # holding a value keeps its id from reuse
        self._uses = {use: frozenset[str]() for use in _USES}
        self._if_read: list[tuple[str, Any]] = []  # these count only if some code reads the name

    def add(self, value: Any) -> None:
        self.size += 1
        if type(value) in _PLAIN:
            self._note(value)
        elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            self._note((value.dtype.name, value.shape))
            self.hash.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
            self.size += value.nbytes // _BYTES_IN_A_VALUE
        elif isinstance(value, tuple) and not self._is_own(type(value)):
            self._add_all(value)
        elif isinstance(value, set | frozenset):  # whose order differs from process to process
            self._add_all(sorted(value, key=self._rank))
        elif isinstance(value, CodeType):
            self._add_all((value.co_code, value.co_names, value.co_consts))
        elif isinstance(value, MethodType):
            self._add_all((value.__func__, value.__self__))
        elif id(value) in self._seen:
            self._note(["seen", self._seen[id(value)][0]])
        elif not isinstance(value, _STATELESS):
            self._seen[id(value)] = len(self._seen), value
            self._add_new(value)

    def add_what_is_read(self) -> None:
        while True:
            # Where errors are caught, a limit that raises one may change the move after all.
            read = self._uses["read"].union(self._uses["limit"] if self._uses["catch"] else ())
            if not (due := [pair for pair in self._if_read if pair[0] in read]):
                return
            self._if_read = [pair for pair in self._if_read if pair[0] not in read]
            self._add_all(due)

    def _add_new(self, value: Any) -> None:
        torch = sys.modules.get("torch")
        if type(value) in (list, deque):
            self._add_all(value)
        elif type(value) is dict:
            self._add_all(value.items())
        elif isinstance(value, ModuleType | FunctionType | type):
            self._add_code(value)
        elif torch and isinstance(value, torch.Tensor):
            self.add(value.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy())
        elif torch and isinstance(value, torch.Generator):
            return
        elif isinstance(value, functools.partial):
            self._add_all((value.func, value.args, value.keywords))
        elif isinstance(value, Enum):
            self._add_all((value.name, value.value))
        else:
            self._add_object(value)

    def _add_code(self, code: Any) -> None:
        """A library's module, class or function is known by its name, and by its closure."""
        is_own = self._is_own(code)
        self.has_own_code |= is_own
        if isinstance(code, FunctionType):
            if is_own or "<locals>" in code.__code__.co_qualname:
                return self._add_function(code, is_own)
        elif is_own and isinstance(code, ModuleType):
            return self._if_read.extend(_without_hidden(vars(code)).items())
        elif is_own:
            self._add_all(base for base in code.__bases__ if self._is_own(base))
            return self._add_named(_without_hidden(vars(code)))
        return self._note(code.__name__)

    def _add_function(self, function: FunctionType, is_own: bool) -> None:
        code, names = function.__code__, {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # the variable has no value yet
                names[name] = cell.cell_contents
        if is_own:
            uses = _uses_in(code)
            self._uses = {use: names | uses[use] for use, names in self._uses.items()}
            self._add_all((code, function.__defaults__, function.__kwdefaults__))
            scope = function.__globals__
            names |= {name: scope[name] for name in uses["global"] & scope.keys()}
        self._add_named(names)

    def _add_object(self, value: Any) -> None:
        cls, state = type(value), _attributes_of(value)
        is_own, parts = self._is_own(cls), getattr(cls, "_defined_by", None)
        if is_own:
            self.add(cls)
        if isinstance(value, Game):
            return self._add_all((value.id, value.changed_options()))
        self._add_all(getattr(value, name, None) for name in parts or ())
        if is_own and (fingerprint := self._own_fingerprint(value)) is not None:
            self.add(fingerprint)
        elif parts is not None or isinstance(value, AECEnv):  # its base class keeps state there too
            self._if_read.extend(sorted(state.items()) if is_own else ())
        elif is_own and not isinstance(value, (*_PLAIN, tuple, list, dict, deque, np.ndarray)):
            self._add_named(state)
        elif wrapped := _function_within(value):
            self.add(wrapped)
        elif not is_own and hasattr(cls, "close"):
            self._add_connection(value, state)
        else:
            self._add_as_pickled(value)
        return None

    def _add_connection(self, value: Any, state: Mapping[str, Any]) -> None:
        """A file, a client or the like is known by where it leads. Its key may change."""
        texts = {name: each for name, each in state.items() if isinstance(each, str)}
        places = {k: v for k, v in texts.items() if k[0] != "_" and not is_credential(k)}
        self._add_all((type(value).__name__, str(getattr(value, "base_url", "")), places))

    def _add_as_pickled(self, value: Any) -> None:
        try:
            recipe = value.__reduce_ex__(4)
        except Exception:
            self.unreadable = self.unreadable or type(value).__name__
            return self._note(type(value).__name__)
        if isinstance(recipe, str):
            return self._note(recipe)
        # After the maker, its arguments and the state come iterators over any items.
        return self._add_all((*recipe[:3], *(list(items or ()) for items in recipe[3:5])))

    def _own_fingerprint(self, value: Any) -> Any:
        method = getattr(type(value), "fingerprint", None)
        plays = callable(value) or any(hasattr(value, name) for name in ("act", "probabilities"))
        is_defined = isinstance(method, FunctionType) and self._is_own(method)
        return value.fingerprint(self._game) if self._game and plays and is_defined else None

    def _add_named(self, values: Mapping[str, Any]) -> None:
        """The functions go first, since their code says which of the other values matter."""
        for name in sorted(values, key=lambda name: (not callable(values[name]), name)):
            may_be_idle = name in self._uses["add"] or name in self._uses["limit"]
            if may_be_idle and not callable(values[name]):
                self._if_read.append((name, values[name]))
            else:
                self._add_all((name, values[name]))

    def _add_all(self, values: Iterable[Any]) -> None:
        self._note("(")
        for value in values:
            self.add(value)
        self._note(")")

    def _note(self, value: Any) -> None:
        self.hash.update(f"{value!a},".encode())

    def _rank(self, value: Any) -> str:
        walk = _Walk(value, self._game)
        walk.add(value)
        return walk.hash.hexdigest()

    def _is_own(self, code: Any) -> bool:
        """Whether the user wrote a module, class or function. The agent's package is theirs."""
        package = _package_of(code)
        if package in _OURS or package in sys.stdlib_module_names:
            return False
        return package == self._own_package or not _is_installed(package)


def _package_of(code: Any) -> str:
    if isinstance(code, FunctionType):  # a decorator's wrapper claims the module of what it wraps
        return str(code.__globals__.get("__name__") or code.__module__).partition(".")[0]
    name = code.__name__ if isinstance(code, ModuleType) else code.__module__
    return str(name).partition(".")[0]


def _is_installed(package: str) -> bool:
    module = sys.modules.get(package)
    place = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), "")
    return package != "__main__" and (place.startswith(_LIBRARY_FOLDERS) or "-packages" in place)


def _without_hidden(members: Mapping[str, Any]) -> dict[str, Any]:
    """A class's or a module's members, without those that Python and `abc` add."""
    return {
        name: value
        for name, value in sorted(members.items())
        if isinstance(value, FunctionType) or not name.startswith(("__", "_abc_"))
        if not type(value).__name__.endswith(("_descriptor", "_tuplegetter"))
    }


def _attributes_of(value: Any) -> dict[str, Any]:
    slots = [name for base in type(value).__mro__ for name in vars(base).get("__slots__", ())]
    in_slots = {name: getattr(value, name, None) for name in slots if not name.startswith("__")}
    return in_slots | dict(getattr(value, "__dict__", {}))


def _function_within(value: Any) -> Any:
    """The function that a decorator was given, if the value is what that decorator made."""
    if callable(value) or hasattr(type(value), "__get__"):
        for name in ("py_func", "__wrapped__", "fget", "func"):
            if inspect.getattr_static(value, name, None) is not None:
                return getattr(value, name)
    return None


@functools.cache
def _uses_in(code: CodeType) -> dict[str, frozenset[str]]:
    """The names that some code loads, by what for. Text counts too, since `getattr` takes it.

    "catch" is empty unless the code catches errors.
    """
    steps, uses = list(dis.get_instructions(code)), {use: set[str]() for use in _USES}
    # In `self.stats.calls += 1` or `log.append(x)`, the names start where that statement does.
    additions = {
        step.positions[::2]  # the first line and column
        for step in steps
        if step.positions and step.positions.col_offset is not None
        if (step.opname == "BINARY_OP" and step.argrepr in ("+=", "-="))
        or (step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval in ("append", "extend"))
    }
    guards = set(_guard_offsets(steps))
    for step in steps:
        if step.opname in _LOADS and isinstance(step.argval, str):
            is_added_to = step.positions and step.positions[::2] in additions
            use = "add" if is_added_to else "limit" if step.offset in guards else "read"
            uses[use].add(step.argval)
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                uses["global"].add(step.argval)
    kinds = Counter(step.opname for step in steps)
    if kinds["PUSH_EXC_INFO"] > kinds["WITH_EXCEPT_START"]:
        uses["catch"].add(code.co_name)
    inner = [_uses_in(each) for each in code.co_consts if isinstance(each, CodeType)]
    return {use: frozenset(uses[use]).union(*(each[use] for each in inner)) for use in _USES}


def _guard_offsets(steps: list[dis.Instruction]) -> Iterator[int]:
    """The instructions of each statement like `if spent > budget: raise Error`."""
    for index, (last, after) in enumerate(pairwise(steps)):
        for step in reversed(steps[:index]) if last.opname == "RAISE_VARARGS" else ():
            is_test = "_IF_" in step.opname and step.offset < step.argval <= after.offset
            leaves = step.opcode in dis.hasjrel and not is_test
            if leaves or step.opname.startswith(("STORE", "POP_TOP", "RETURN", "RAISE", "DELETE")):
                break
            yield step.offset
