"""Refusing a script that new processes would run again when they import its classes."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from dice_envs.runtime.imports import imported, is_import_spec
from dice_training.config import Config


def check_main_guard(config: Config) -> None:
    """Call this before starting processes that will import what the config names.

    It raises if importing one of those modules would make this same call. A script that has no
    guard at all is refused at once. If the call is merely outside the guard, the first process
    that imports the script is refused, so the copies still end there.
    """
    needed = set(_modules_named(config.model_dump()))
    frames = [info.frame for info in inspect.stack(0)]
    for frame in frames:
        name, file = frame.f_globals.get("__name__"), frame.f_globals.get("__file__")
        is_top_level = frame.f_code.co_name == "<module>" and frame.f_code.co_filename == file
        if not (is_top_level and name in needed):
            continue
        own_code = (each.f_code for each in frames if each.f_globals is frame.f_globals)
        if name != "__main__" or not any("__main__" in code.co_consts for code in own_code):
            raise ValueError(
                f"new processes must import {file} for the code that the config names, and would "
                f"then run line {frame.f_lineno} again. Put the lines that start training under "
                '`if __name__ == "__main__":`'
            )


def _modules_named(value: Any) -> Iterator[str]:
    """A running script's classes are named after its file, but their module is `__main__`."""
    if is_import_spec(value):
        yield value.partition(":")[0]
        yield getattr(imported(value), "__module__", "")
    elif isinstance(value, Mapping | list):
        for part in [*value, *value.values()] if isinstance(value, Mapping) else value:
            yield from _modules_named(part)
