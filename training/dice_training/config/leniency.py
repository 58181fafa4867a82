"""Values as people type them: a choice in any letter case, and a number or a flag in quotes."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from dice_envs.game import Game
from dice_envs.runtime.checks import is_list
from dice_envs.runtime.imports import import_spec, is_import_spec
from dice_training.config.schema import Config, Variant
from dice_training.config.yaml_text import parse_yaml
from dice_training.games.record import PRETRAINED

_CHOICES = ("device", "precision", "optimizer", "network", "best_by", "processes")
_VERBATIM = ("game", "env", "algorithm", "algorithm_kwargs", "network_kwargs")


def as_plain(value: Any) -> Any:
    """A copy in the types that YAML gives, from Hydra's containers, NumPy's numbers and so on."""
    if isinstance(value, type):
        return import_spec(value)
    if isinstance(value, Mapping):
        return {as_plain(key): as_plain(item) for key, item in value.items()}
    if is_list(value):
        return [as_plain(item) for item in value]
    if hasattr(value, "item"):
        return value.item()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def game_name(name: str) -> str:
    return name if is_import_spec(name) else name.strip().lower()


def tidy_config(values: Any, game_type: type[Game], section: Any = Config) -> Any:
    if not isinstance(values, Mapping):  # validation will object
        return values
    tidy = _tidy_section(values, section, game_type)
    if isinstance(tidy.get("env"), Mapping):
        tidy["env"] = tidy_options(game_type, tidy["env"])
    return tidy


def tidy_options(game_type: type[Game], options: Mapping[str, Any]) -> dict[str, Any]:
    defaults = game_type().option_values()
    tidy = {
        str(key): value if isinstance(defaults.get(key), str) else unquoted(value)
        for key, value in options.items()
    }
    # Only the game knows its choices, and some may have capitals.
    lower = {key: value.lower() if isinstance(value, str) else value for key, value in tidy.items()}
    for candidate in (tidy, lower):
        with suppress(ValueError):
            game_type(**candidate)
            return candidate
    return tidy


def _tidy_section(values: Mapping[str, Any], section: Any, game_type: type[Game]) -> dict[str, Any]:
    def tidy(key: str, value: Any) -> Any:
        default = getattr(section.model_fields.get(key), "default", None)
        if isinstance(default, BaseModel) and isinstance(value, Mapping):
            return _tidy_section(value, type(default), game_type)
        if key == "variants" and isinstance(value, list):
            return [tidy_config(each, game_type, Variant) for each in value]
        if key in _CHOICES:
            return unquoted(game_name(value)) if isinstance(value, str) else value
        if key in ("bots", "partners") and isinstance(value, Mapping):
            renamed = {_agent_name(name, game_type): unquoted(v) for name, v in value.items()}
            return renamed if len(renamed) == len(value) else value
        if key == "against" and isinstance(value, list):
            return [_agent_name(name, game_type) for name in value]
        if key in ("init_from", "teacher"):
            return _agent_name(value, game_type)
        return value if key in _VERBATIM else unquoted(value)

    return {key: tidy(key, value) for key, value in values.items()}


def _agent_name(name: Any, game_type: type[Game]) -> Any:
    known = {each.lower(): each for each in (*game_type.bots, *PRETRAINED, "expert", "population")}
    is_name = isinstance(name, str) and not os.path.exists(name)
    return known.get(name.lower(), name) if is_name else name


def unquoted(value: Any) -> Any:
    """A number or a flag in quotes, as that number or flag. Any other text stays as it is."""
    if isinstance(value, list):
        return [unquoted(item) for item in value]
    if isinstance(value, str):
        with suppress(ValueError):
            if isinstance(read := parse_yaml(value, ""), int | float):
                return read
    return int(value) if isinstance(value, float) and value.is_integer() else value  # as in 5e6
