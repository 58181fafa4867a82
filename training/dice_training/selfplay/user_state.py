"""Saving the state of a user's algorithm, subclass or callback, without pickle."""

import hashlib
import random
from collections import deque
from collections.abc import Mapping
from typing import Any

import cloudpickle
import numpy as np
import torch

from dice_envs import Bot, Game

_SEQUENCES = {kind.__name__: kind for kind in (list, tuple, set, deque)}


class UserState:
    """An attribute that cannot be saved is lost only if training has changed it."""

    def __init__(self) -> None:
        self._first_digests: dict[str, str | None] = {}

    def note_start(self, attributes: Mapping[str, Any]) -> None:
        for name, value in attributes.items():
            if name not in self._first_digests:
                self._first_digests[name] = _digest(value)

    def save(self, attributes: Mapping[str, Any]) -> dict[str, Any]:
        saved, lost = {}, []
        for name, value in attributes.items():
            try:
                saved[name] = encode_state(value)
            except (TypeError, RecursionError):
                if self._first_digests.get(name, "") != _digest(value):
                    lost.append(name)
        return {"saved": saved, "lost": lost}


def restore(model: Any, state: Mapping[str, Any], skipped: list[str]) -> None:
    """Raises `ValueError` if an attribute was lost, unless it is one of `skipped`."""
    lost = [name for name in state["lost"] if name not in skipped]
    for name, saved in state["saved"].items():
        try:
            if name not in skipped:
                vars(model)[name] = decode_state(saved, vars(model).get(name), model.device)
        except TypeError:
            lost.append(name)
    if lost:
        raise ValueError(describe_lost(lost))


def describe_lost(names: list[str]) -> str:
    return (
        f"training changed {', '.join(f'model.{name}' for name in names)}, which cannot be "
        "restored. Keep such state in numbers, arrays, tensors and containers, or in objects that "
        "__init__ makes. If it is not needed, add its name to the list from _excluded_save_params"
    )


def encode_state(value: Any) -> Any:
    """As JSON's values and arrays, which an archive holds. Raises `TypeError` if it cannot."""
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if isinstance(value, torch.Tensor):
        dtype, tensor = str(value.dtype).removeprefix("torch."), value.detach().cpu()
        array = (tensor.float() if dtype == "bfloat16" else tensor).numpy()
        return {"tensor": encode_state(array), "dtype": dtype, "on_cpu": value.device.type == "cpu"}
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
        return {"array": np.array(value), "scalar": isinstance(value, np.generic)}
    if kind in _SEQUENCES.values():
        limit = getattr(value, "maxlen", None)
        return {"sequence": [*map(encode_state, value)], "type": kind.__name__, "maxlen": limit}
    if isinstance(value, dict):
        return {"dict": [[encode_state(key), encode_state(item)] for key, item in value.items()]}
    return {"object": encode_state(_accessors(value)[0]()), "type": kind.__name__}


def decode_state(saved: Any, current: Any, device: torch.device) -> Any:
    """`current` is what the new model has in that place. Objects are restored into it."""
    if not isinstance(saved, dict):
        return saved
    if "array" in saved:
        return saved["array"][()] if saved["scalar"] else saved["array"].copy()
    if "tensor" in saved:
        tensor = torch.tensor(saved["tensor"]["array"], dtype=getattr(torch, saved["dtype"]))
        if isinstance(current, torch.Tensor) and current.requires_grad and current.is_leaf:
            current.data = tensor.to(current.device)  # an optimiser may hold this very tensor
            return current
        return tensor if saved["on_cpu"] else tensor.to(device)
    if "sequence" in saved:
        old = dict(enumerate(current)) if isinstance(current, list | tuple | deque) else {}
        items = [decode_state(item, old.get(i), device) for i, item in enumerate(saved["sequence"])]
        kind: Any = _SEQUENCES[saved["type"]]
        return deque(items, saved["maxlen"]) if kind is deque else kind(items)
    if "dict" in saved:
        old = current if isinstance(current, dict) else {}
        pairs = [(decode_state(key, None, device), item) for key, item in saved["dict"]]
        restored = old.copy()  # which keeps its class, such as a defaultdict's
        restored.clear()
        restored.update({key: decode_state(item, old.get(key), device) for key, item in pairs})
        return restored
    if type(current).__name__ != saved["type"]:
        raise TypeError("only an object that exists can be restored")
    get_state, set_state = _accessors(current)
    set_state(decode_state(saved["object"], get_state(), device))
    return current


def _accessors(value: Any) -> tuple[Any, Any]:
    """Functions that get and set an object's state. Raises `TypeError` if it hides any."""
    if hasattr(value, "state_dict") and hasattr(value, "load_state_dict"):
        return value.state_dict, value.load_state_dict
    if isinstance(value, torch.Generator):
        return value.get_state, value.set_state
    if isinstance(value, random.Random):
        return value.getstate, value.setstate
    if isinstance(value, np.random.Generator):
        bits = value.bit_generator
        return lambda: bits.state, lambda state: setattr(bits, "state", state)
    # Pickle would store an ordinary object as just its class and its attributes.
    is_data = not (callable(value) or isinstance(value, Bot | Game))
    if is_data and isinstance(parts := value.__reduce_ex__(2), tuple):
        is_bare = parts[0].__name__ == "__newobj__" and len(parts[1]) == 1 and not any(parts[3:])
        if is_bare and isinstance(parts[2], dict | None):
            return lambda: vars(value), vars(value).update
    raise TypeError(f"a {type(value).__name__} cannot be saved")


def _digest(value: Any) -> str | None:
    """Tells whether a value has changed. The pickle is never stored or loaded."""
    if isinstance(value, Bot | Game):  # these only fill caches
        return None
    try:
        return hashlib.sha256(cloudpickle.dumps(value)).hexdigest()
    except Exception:  # an open file, a lock or a connection, which is not training state
        return None
