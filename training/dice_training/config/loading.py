"""From a file or a shipped name, plus overrides, to a resolved config."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from dice_envs.registry import GAMES
from dice_envs.runtime.checks import check_choice, hint
from dice_training.config.limits import check_limits
from dice_training.config.schema import GAME_DEFAULTS, Config
from dice_training.config.yaml_text import parse_yaml, read_yaml
from dice_training.storage.run_folder import RUN_CONFIG

SECTIONS = ("env", "ppo", "selfplay", "evaluation")


def shipped_configs() -> dict[str, Path]:
    package = Path(__file__).parent.parent
    # A wheel holds the configs in the package; a checkout holds them at its top.
    folder = (
        package / "configs" if (package / "configs").is_dir() else package.parents[1] / "configs"
    )
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def load_config(source: str | os.PathLike[str], overrides: Iterable[str] = ()) -> Config:
    """Read a YAML file, a run folder's config or a shipped one. Overrides are KEY=VALUE."""
    values = read_yaml(_find(source))
    if not isinstance(values, dict):
        found = "is empty" if values is None else "is not a set of keys and values"
        raise ValueError(f"{source}: the config {found}; it needs at least 'game: bluffers'")
    changes = parse_overrides(overrides)
    for key, value in changes.items():
        values = _with_value(values, key.split("."), value)
    try:
        return make_config(values)
    except ValueError as error:
        raise ValueError(f"{source}{' with --set' if changes else ''}: {error}") from error


def parse_overrides(overrides: Iterable[str]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for override in overrides:
        key, equals, text = (part.strip() for part in override.partition("="))
        if not equals or not all(key.split(".")):
            raise ValueError(f"--set takes KEY=VALUE, like env.num_players=4, not {override!r}")
        if key in changes:
            raise ValueError(f"--set repeats the key {key!r}; keep one")
        changes[key] = parse_yaml(text, f"--set {key}")
    return changes


def make_config(values: Mapping[str, Any]) -> Config:
    """Check a config that is given as nested dicts, and fill in every default."""
    values = {
        key: value for key, value in values.items() if key not in SECTIONS or value is not None
    }
    game = values.get("game")
    for section, defaults in GAME_DEFAULTS.get(game if isinstance(game, str) else "", {}).items():
        if isinstance(values.setdefault(section, {}), Mapping):
            values[section] = {**defaults, **values[section]}
    try:
        config = Config.model_validate(values)
    except ValidationError as error:
        raise ValueError("; ".join(map(_explain, error.errors()[:5]))) from error
    check_choice("game", config.game, GAMES)
    try:
        config = config.model_copy(update={"env": config.make_game().option_values()})
    except ValueError as error:
        raise ValueError(f"env: {error}") from error
    check_limits(config)
    return config


def _find(source: str | os.PathLike[str]) -> Path:
    path, shipped = Path(source), shipped_configs()
    if path.exists() and not path.is_dir():
        return path
    if str(source) in shipped:
        return shipped[str(source)]
    if (path / RUN_CONFIG).is_file():
        return path / RUN_CONFIG
    raise ValueError(
        f"{source} is not a file, a run or a shipped config{hint(source, shipped)}; "
        f"the shipped ones are {', '.join(shipped)}"
    )


def _with_value(node: Any, path: list[str], value: Any) -> Any:
    """A copy, since YAML aliases may share the original."""
    if not path:
        return value
    node = node if isinstance(node, dict) else {}
    return node | {path[0]: _with_value(node.get(path[0]), path[1:], value)}


def _explain(error: Any) -> str:
    *parents, name = error["loc"]
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "missing":
        return f"the key {key!r} is missing; choose one of {', '.join(GAMES)}"
    if error["type"] == "extra_forbidden":
        section: Any = Config.model_fields[parents[0]].annotation if parents else Config
        known = section.model_fields
        return f"unknown key {key!r}{hint(name, known) or ' (use ' + ', '.join(known) + ')'}"
    wanted = {
        "int_type": "should be a whole number",
        "model_type": "should be a section of keys and values",
        "string_pattern_mismatch": "should be auto, cpu, mps, cuda or cuda:N",
    }.get(error["type"], error["msg"].removeprefix("Input "))
    return f"{key} {wanted}, not {error['input']!r:.80}"
