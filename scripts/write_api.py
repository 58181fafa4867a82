"""Write docs/api.md from the docstrings of every public name."""

import importlib
import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

PAGE = Path(__file__).parent.parent / "docs" / "api.md"
MODULES = [
    "dice_envs",
    "dice_envs.bluffers",
    "dice_envs.dwarven",
    "dice_envs.sb3",
    "dice_envs.open_spiel",
    "dice_envs.authoring",
    "dice_envs.jit",
    "dice_training",
    "dice_training.config",
]
CONSTANTS = {
    "GAMES": "The registered games' classes, by name. A later version is under its id, `name-vN`.",
    "MAX_SEATS": "The most players that any game may have, 16.",
}
INTRODUCTION = """# API

These names are public, and keep working from release to release. Other module paths are internal.
`python scripts/write_api.py` writes this page from the docstrings.
"""


def public_names() -> Iterator[tuple[str, str, Any]]:
    """Each once, under the first module that exports it."""
    seen: list[Any] = []
    for module in map(importlib.import_module, MODULES):
        for name in sorted(module.__all__, key=str.lower):
            value = getattr(module, name)
            if not inspect.ismodule(value) and not any(value is each for each in seen):
                seen.append(value)
                yield module.__name__, name, getattr(value, "py_func", value)


def sections(docstring: str) -> dict[str, str]:
    """The text before the first heading is under ""."""
    parts = re.split(r"^(Args|Attributes|Returns|Raises):\n", docstring, flags=re.MULTILINE)
    return dict(zip(["", *parts[1::2]], parts[::2], strict=True))


def entries(section: str) -> list[tuple[str, str]]:
    found = re.findall(r"^    (\S+): (.*(?:\n        .*)*)", section, re.MULTILINE)
    return [(name, _one_line(text)) for name, text in found]


def page() -> str:
    lines, last = [INTRODUCTION], ""
    for module, name, value in public_names():
        lines += [f"## `{module}`\n"] * (module != last)
        last = module
        if name in CONSTANTS:
            lines += [f"### `{name}`\n", CONSTANTS[name] + "\n"]
            continue
        parts = sections(inspect.getdoc(value) or "")
        lines.append(f"### `{name}`\n")
        if "Args" in parts or inspect.isroutine(value):
            lines.append(f"`{name}{_signature(value)}`\n")
        lines += _describe(parts)
        if inspect.isclass(value):
            lines += _table("member", list(_members(value)))
    return "\n".join(lines)


def _describe(parts: dict[str, str]) -> list[str]:
    lines = [f"{_one_line(paragraph)}\n" for paragraph in parts[""].strip().split("\n\n")]
    for heading, title in (("Args", "parameter"), ("Attributes", "attribute")):
        lines += _table(title, entries(parts.get(heading, "")))
    if "Returns" in parts:
        lines.append(f"**Returns:** {_one_line(parts['Returns'])}\n")
    raised = entries(parts.get("Raises", ""))
    return lines + [f"**Raises `{error}`:** {when}\n" for error, when in raised]


def _members(cls: type) -> Iterator[tuple[str, str]]:
    """Those with a docstring, which the class defines or has from a base that is not public."""
    public = [value for _, _, value in public_names() if value is not cls]
    own = [base for base in cls.__mro__ if base.__module__.startswith("dice_")]
    own = own[: next((index for index, base in enumerate(own) if base in public), None)]
    for name in dict.fromkeys(name for base in own for name in vars(base)):
        member = getattr(cls, name, None)
        is_property = isinstance(member, property | cached_property)
        member = getattr(member, "py_func", member)
        is_shown = name[0] != "_" and (is_property or inspect.isroutine(member)) and member.__doc__
        if is_shown and getattr(member, "__name__", name) == name:
            label = name if is_property else name + _signature(member)
            yield label, _one_line(str(member.__doc__).split("\n\n")[0])


def _signature(value: Any) -> str:
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(value).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(parameters))


def _table(title: str, rows: list[tuple[str, str]]) -> list[str]:
    body = [f"| `{name}` | {text} |" for name, text in rows]
    return ["\n".join([f"| {title} | |", "|---|---|", *body, ""])] if rows else []


def _one_line(text: str) -> str:
    return " ".join(text.split())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
