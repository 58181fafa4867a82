"""From a file or a shipped name, plus overrides, to a resolved config."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from dice_envs.errors import advice
from dice_envs.registry import named_game, registered_games, stored_game_type
from dice_envs.runtime.checks import hint
from dice_envs.runtime.imports import find_stored, import_named, is_import_spec, is_trusting
from dice_training.config.defaults import SECTIONS, with_defaults
from dice_training.config.leniency import as_plain, game_name, tidy_config
from dice_training.config.limits import check_fits_in_memory, check_limits
from dice_training.config.messages import explain
from dice_training.config.schema import Config
from dice_training.config.yaml_text import parse_yaml, read_yaml
from dice_training.migrations import RETIRED_KEYS, current_config
from dice_training.storage.archive import naming, read_archive, reading
from dice_training.storage.run_folder import RUN_CONFIG, RunFolder

MOST_FAULTS = 20
_NAMED_BY_PATH = "selfplay.partners."  # what follows is one key, whatever dots it has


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

    Numbers are decimal, and may be written as `3e-4` or `5_000_000`, or in quotes. Choices may be
    in any letter case. A file may be UTF-8, or UTF-16 with a byte-order mark, and may use YAML's
    anchors and merges. Unknown or repeated keys, tabs and tags are refused. So are files over 1 MB
    or 10,000 values, and sizes that exceed the machine's memory. A stored config may call a factory
    only under `trust_code`.

    Args:
        source: A YAML file, a run folder, or the name of a shipped config.
        overrides: Each is "KEY=VALUE", as for --set.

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
        with naming(key):
            values = _with_value(values, _key_path(key), value)
    # A run's config is a stored file, which may not cause an import.
    path = _find(source) if source else None
    is_stored = path and path.name == RUN_CONFIG and RunFolder(path.parent).is_run()
    try:
        return resolve(values, lambda key: not is_stored or key in changes, bool(is_stored))
    except ValueError as error:
        raise ValueError(
            f"{source or 'the config'}{f' with {_overrides()}' if changes else ''}: {error}"
        ) from error


def _overrides() -> str:
    return advice("overrides", "--set")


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
            raise ValueError(
                f"{_overrides()} takes KEY=VALUE, like env.num_players=4, not {override!r}"
            )
        if key in changes:
            raise ValueError(f"{_overrides()} repeats the key {key!r}; keep one")
        changes[key] = parse_yaml(text, f"{_overrides()} {key}")
    return changes


def make_config(values: Mapping[str, Any]) -> Config:
    """Check a config that is given as nested dicts, and fill in every default.

    Args:
        values: What the YAML would hold. Only "game" is required.

    Raises:
        ValueError: If it breaks a rule. The message names the key.
    """
    if not isinstance(values, Mapping):
        raise ValueError(f"a config is a mapping of keys to values, not {values!r:.80}")
    return resolve(values, lambda key: True)


def stored_config(values: Mapping[str, Any]) -> Config:
    """For the config in a checkpoint, which may not cause an import."""
    return resolve(values, lambda key: False, is_stored=True)


def resolve(
    written: Mapping[str, Any], may_import: Callable[[str], bool], is_stored: bool = False
) -> Config:
    """Migrate, merge the defaults, and validate.

    `may_import` says of a key whether the user gave it, and not a stored file.
    """
    given = as_plain(written)
    for section in ("env", *SECTIONS):
        given[section] = {} if given.get(section) is None else given[section]
    values, retired = given, dict[str, Any]()
    has_sections = all(isinstance(given[section], dict) for section in ("env", *SECTIONS))
    if has_sections and isinstance(given.get("game"), str):  # or else validation will object
        if is_stored:
            given, retired = current_config(given)
        for key, idle in RETIRED_KEYS.items():  # A copy of a printed config has every key.
            if given["selfplay"].get(key, idle) == idle:
                given["selfplay"].pop(key, None)
        given["game"] = game_name(given["game"])
        game_type = (named_game if may_import("game") else stored_game_type)(given["game"])
        given = tidy_config(given, game_type)
        with naming("env"):
            game = game_type(**given["env"])
        values = with_defaults(game, given) | {"env": game.option_values()}
    try:
        config = Config.model_validate(values)
    except ValidationError as error:
        raise ValueError("; ".join(map(explain, error.errors()[:MOST_FAULTS]))) from error
    config._retired = retired
    config._defaults = {
        section: getattr(config, section).model_dump(exclude=set(given[section]))
        for section in SECTIONS
    } | {"": config.model_dump(exclude=set(given))}
    for key, spec in (("ppo.network", config.ppo.network), ("algorithm", config.algorithm)):
        if is_import_spec(spec):
            with naming(key):
                if may_import(key):
                    import_named(spec)
                find_stored(spec, f"--import {spec}")
    for key, specs in (
        ("selfplay.partners", config.selfplay.partners),
        ("evaluation.against", config.evaluation.against),
    ):
        for spec in filter(is_import_spec, specs):
            # Even a function that is already imported may not be called on a stored file's word.
            if is_stored and not (is_trusting() or may_import(key) or may_import(f"{key}.{spec}")):
                raise ValueError(
                    f"{key} names {spec}, and calling that runs its code. If you trust it, "
                    + advice("use dice_envs.trust_code()", "pass --trust-code")
                )
    # The network of a run whose start does not exist yet is checked when training begins.
    check_limits(config, knows_network=not config.init_from or "network" in values["ppo"])
    if not is_stored:  # A stored run can be read on any machine, and is checked when it trains.
        check_fits_in_memory(config)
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
    if isinstance(node, list) and path[0].isdecimal():
        if (at := int(path[0])) >= len(node):
            raise ValueError(f"a list of {len(node)} has no entry {at}; entries count from 0")
        return [*node[:at], _with_value(node[at], path[1:], value), *node[at + 1 :]]
    node = node if isinstance(node, dict) else {}
    return node | {path[0]: _with_value(node.get(path[0]), path[1:], value)}
