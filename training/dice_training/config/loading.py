"""From a file or a shipped name, plus overrides, to a resolved config."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from dice_envs.registry import named_game, registered_games, stored_game_type
from dice_envs.runtime.checks import hint
from dice_envs.runtime.imports import find_stored, import_named, import_spec, is_import_spec
from dice_training.config.defaults import section_defaults, with_suitable_steps
from dice_training.config.leniency import game_name, tidy_config
from dice_training.config.limits import check_limits
from dice_training.config.messages import explain
from dice_training.config.schema import WHEN_ABSENT, Config
from dice_training.config.yaml_text import parse_yaml, read_yaml
from dice_training.storage.archive import read_archive, reading
from dice_training.storage.run_folder import RUN_CONFIG, RunFolder

MOST_FAULTS = 20
_NAMED_BY_PATH = "selfplay.partners."  # what follows is one key, whatever dots it has
SECTIONS = ("env", "ppo", "selfplay", "evaluation")


def shipped_configs() -> dict[str, Path]:
    """List the configs that come with the package.

    Returns:
        Their paths, by name.
    """
    package = Path(__file__).parent.parent
    # A wheel holds the configs in the package; a checkout holds them at its top.
    folder = (
        package / "configs" if (package / "configs").is_dir() else package.parents[1] / "configs"
    )
    paths = [*folder.glob("*.yaml"), *folder.glob("recipes/*.yaml")]
    return {path.stem: path for path in sorted(paths, key=lambda path: path.stem)}


def load_config(source: str | os.PathLike[str], overrides: Iterable[str] = ()) -> Config:
    """Read a config, and fill in every default.

    Args:
        source: A YAML file, a run folder, or the name of a shipped config.
        overrides: Each is "KEY=VALUE", as for --set.

    Returns:
        The config.

    Raises:
        ValueError: If it cannot be read or breaks a rule. The message names the key or the line.
    """
    return resolve_values(source, read_values(source), parse_overrides(overrides))


def read_values(source: str | os.PathLike[str]) -> dict[str, Any]:
    """What a config's file says, with no default filled in."""
    values = _read(_find(source))
    if not isinstance(values, dict):
        found = "is empty" if values is None else "is not a set of keys and values"
        example = next(iter(registered_games()))
        raise ValueError(f"{source}: the config {found}; it needs at least 'game: {example}'")
    return values


def resolve_values(
    source: str | os.PathLike[str] | None, values: Mapping[str, Any], changes: Mapping[str, Any]
) -> Config:
    for key, value in changes.items():
        values = _with_value(values, _key_path(key), value)
    # A run's config is a stored file, which may not cause an import.
    path = _find(source) if source else None
    is_stored = path and path.name == RUN_CONFIG and RunFolder(path.parent).is_run()
    try:
        return _resolve(values, lambda key: not is_stored or key in changes, bool(is_stored))
    except ValueError as error:
        raise ValueError(
            f"{source or 'the config'}{' with --set' if changes else ''}: {error}"
        ) from error


def parse_overrides(overrides: Iterable[str]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for override in overrides:
        split = (
            override.rpartition
            if override.lstrip().startswith(_NAMED_BY_PATH)
            else override.partition
        )
        key, equals, text = (part.strip() for part in split("="))
        if not equals or not all(_key_path(key)):
            raise ValueError(f"--set takes KEY=VALUE, like env.num_players=4, not {override!r}")
        if key in changes:
            raise ValueError(f"--set repeats the key {key!r}; keep one")
        changes[key] = parse_yaml(text, f"--set {key}")
    return changes


def make_config(values: Mapping[str, Any]) -> Config:
    """Check a config that is given as nested dicts, and fill in every default.

    Args:
        values: What the YAML would hold. Only "game" is required.

    Returns:
        The config.

    Raises:
        ValueError: If it breaks a rule. The message names the key.
    """
    return _resolve(values, lambda key: True)


def stored_config(values: Mapping[str, Any]) -> Config:
    """For the config in a checkpoint, which may not cause an import."""
    return _resolve(values, lambda key: False, is_stored=True)


def given_values(config: Config) -> dict[str, Any]:
    """What the config was made from, without the defaults."""
    return config.model_dump(exclude_unset=True)


def with_defaults(config: Config, **sections: Mapping[str, Any]) -> Config:
    """The config, with these values for the keys that its author left out."""
    values = given_values(config)
    for name, defaults in sections.items():
        values[name] = {**defaults, **values.get(name, {})}
    return _resolve(values, lambda key: False)


def _resolve(
    values: Mapping[str, Any], may_import: Callable[[str], bool], is_stored: bool = False
) -> Config:
    """`may_import` says of a key whether the user gave it, and not a stored file."""
    values = {
        key: value for key, value in values.items() if key not in SECTIONS or value is not None
    }
    given = dict(values)
    if isinstance(values.get("game"), type):
        values["game"] = import_spec(values["game"])
    if isinstance(values.get("game"), str):
        values["game"] = game_name(values["game"])
        game_type = (named_game if may_import("game") else stored_game_type)(values["game"])
        values = tidy_config(values, game_type)
        for section, defaults in section_defaults(game_type, values, is_stored).items():
            if isinstance(values.setdefault(section, {}), Mapping):
                values[section] = {**defaults, **values[section]}
    try:
        config = Config.model_validate(values)
    except ValidationError as error:
        raise ValueError("; ".join(map(explain, error.errors()[:MOST_FAULTS]))) from error
    config = with_suitable_steps(config)
    for section in ("ppo", "selfplay", "evaluation"):
        implied = WHEN_ABSENT.get(section, ()) if is_stored else ()
        getattr(config, section).model_fields_set.intersection_update(
            [*given.get(section, ()), *implied]
        )
    try:
        config = config.model_copy(update={"env": config.make_game().option_values()})
    except ValueError as error:
        raise ValueError(f"env: {error}") from error
    for key, spec in (("ppo.network", config.ppo.network), ("algorithm", config.algorithm)):
        try:
            if is_import_spec(spec):
                if may_import(key):
                    import_named(spec)
                find_stored(spec, f"--import {spec}")
        except ValueError as error:
            raise ValueError(f"{key}: {error}") from error
    check_limits(config)
    return config


def _find(source: str | os.PathLike[str]) -> Path:
    path, shipped = Path(source), shipped_configs()
    if path.exists() and not path.is_dir():
        return path
    if str(source) in shipped:
        return shipped[str(source)]
    if (path / RUN_CONFIG).is_file() or RunFolder(path).latest.is_file():
        return path / RUN_CONFIG
    raise ValueError(
        f"{source} is not a file, a run or a shipped config{hint(source, shipped)}; "
        f"the shipped ones are {', '.join(shipped)}"
    )


def _key_path(key: str) -> list[str]:
    return key.split(".", 2 if key.startswith(_NAMED_BY_PATH) else -1)


def _read(path: Path) -> Any:
    """A run's checkpoint holds a copy of its config."""
    run = RunFolder(path.parent)
    if path != run.config_file or not run.latest.is_file():
        return read_yaml(path)
    if not path.exists():
        content = read_archive(run.latest, "checkpoint")
        with reading(run.latest):
            return content["config"]
    try:
        values = read_yaml(path)
        if not isinstance(values, dict):
            raise ValueError(f"{path} is not a set of keys and values")
    except ValueError as error:
        raise ValueError(f"{error}. Remove it, and the copy in the checkpoint is used") from error
    return values


def _with_value(node: Any, path: list[str], value: Any) -> Any:
    """A copy, since YAML aliases may share the original."""
    if not path:
        return value
    node = node if isinstance(node, dict) else {}
    return node | {path[0]: _with_value(node.get(path[0]), path[1:], value)}
