"""Checks of users' values. Kernels check nothing, so everything passes through here first."""

import difflib
import math
import operator
from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, TypeGuard

import numpy as np


def as_integer(value: Any) -> int | None:
    """The value of a Python or NumPy integer, or of a 0-d array or tensor of one; else None."""
    if type(value) is int:
        return value
    if getattr(value, "ndim", 0) != 0:
        return None
    plain = value.item() if hasattr(value, "item") else value
    if isinstance(plain, bool):
        return None
    try:
        return operator.index(plain)
    except TypeError:
        return None


def check_integer(name: str, value: Any, lowest: int, highest: int | None = None) -> int:
    """Check that an option is a whole number in a range.

    Args:
        name: The option's, for the message.
        value: What the user gave.
        lowest: The least that is allowed.
        highest: The most, if there is a limit.

    Returns:
        The value, as a Python integer.

    Raises:
        ValueError: If it is anything else.
    """
    number = as_integer(value)
    if number is None or number < lowest or (highest is not None and number > highest):
        allowed = f"of at least {lowest}" if highest is None else f"from {lowest} to {highest}"
        raise ValueError(f"{name} must be a whole number {allowed}, not {value!r}")
    return number


def check_positive(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a number above 0, not {value!r}")
    return float(value)


def check_seed(seed: Any) -> int | None:
    return None if seed is None else check_integer("seed", seed, 0)


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        allowed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {allowed}, not {value!r}{hint(value, choices)}")
    return str(value)


def is_list(value: Any) -> TypeGuard[Sequence[Any]]:
    """True for any sequence but text, such as a tuple, an array or Hydra's `ListConfig`."""
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray)


def as_builtin(value: Any) -> Any:
    """Turn mappings into dicts and sequences into lists, at any depth. Tuples and arrays stay."""
    if isinstance(value, Mapping):
        return {key: as_builtin(item) for key, item in value.items()}
    if is_list(value) and not isinstance(value, tuple | np.ndarray):
        return [as_builtin(item) for item in value]
    return value


def hint(word: Any, known: Iterable[str]) -> str:
    """A " (did you mean …?)" for a misspelt word, or nothing."""
    nearest = difflib.get_close_matches(str(word).lower(), list(known), n=1, cutoff=0.7)
    return f" (did you mean {nearest[0]!r}?)" if nearest else ""
