"""The runs of a sweep: each combination of settings, with each seed."""

import hashlib
import json
import math
import os
import re
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple

from dice_envs.errors import advice
from dice_envs.runtime.checks import check_integer
from dice_training.config.changes import flat_keys, given_values
from dice_training.config.leniency import as_plain, unquoted
from dice_training.config.loading import parse_overrides, read_values, resolve_values
from dice_training.config.schema import Config

MOST_RUNS = 10_000
LONGEST_NAME = 80


class PlannedRun(NamedTuple):
    name: str  # its folder within the sweep's
    config: Config
    is_finished: bool = False  # by an earlier sweep


def plan_sweep(
    source: str | os.PathLike[str] | Config | Mapping[str, Any],
    vary: Mapping[str, Any],
    seeds: int | None,
    overrides: Iterable[str],
) -> list[PlannedRun]:
    """Every config is checked here, before any run starts."""
    if isinstance(source, Config | Mapping):
        origin, values = None, given_values(source) if isinstance(source, Config) else source
    else:
        origin, values = source, read_values(source)
    values = as_plain(values)
    section = _checked_section(values.pop("sweep", None) or {})
    fixed = parse_overrides([overrides] if isinstance(overrides, str) else overrides)
    seeds = check_integer(
        "seeds", unquoted(section.get("seeds", 1)) if seeds is None else seeds, 1, MOST_RUNS
    )
    grid = _grid(section.get("vary", {})) | _grid(vary)
    settings = section.get("settings", [{}])
    varied = {*grid, *(key for setting in settings for key in setting)}
    if "seed" in varied:
        raise ValueError(
            f"a sweep varies the seed by itself; say how many with {advice('seeds', '--seeds')}"
        )
    if both := varied & fixed.keys():
        raise ValueError(f"{min(both)} is both varied and set; keep one")
    if (count := seeds * len(settings) * math.prod(map(len, grid.values()))) > MOST_RUNS:
        raise ValueError(f"that is {count:,} runs, over {MOST_RUNS:,}; vary less")

    groups: dict[str, Config] = {}
    names: dict[str, str] = {}  # by the text of the config
    for setting, choice in product(settings, product(*grid.values())):
        changes = setting | dict(zip(grid, choice, strict=True))
        config, name = resolve_values(origin, values, fixed | changes), _folder_name(changes)
        if config.processes == "auto":  # the runs share the cores
            config = config.model_copy(update={"processes": 1})
        text = json.dumps(config.model_dump(), sort_keys=True)
        if twin := names.get(text):
            raise ValueError(f"{name} and {twin} are the same settings; keep one")
        groups[name], names[text] = config, name
    # Seed by seed, so that a sweep that is stopped early has something to compare.
    return [
        PlannedRun(
            f"{name}/seed_{config.seed + n}", config.model_copy(update={"seed": config.seed + n})
        )
        for n in range(seeds)
        for name, config in groups.items()
    ]


def _checked_section(section: Any) -> dict[str, Any]:
    if not (
        isinstance(section, dict)
        and section.keys() <= {"seeds", "vary", "settings"}
        and isinstance(section.get("vary", {}), dict)
        and isinstance(settings := section.get("settings", [{}]), list)
        and {*map(type, settings)} == {dict}
    ):
        raise ValueError(
            "a config's sweep section takes seeds (a number), vary (a list of values for each key) "
            "and settings (a list of sets of keys and values)"
        )
    return section


def _grid(vary: Any) -> dict[str, list[Any]]:
    """The values to try, by dotted key. The keys may also be nested, as in a config."""
    if not isinstance(vary, Mapping):
        raise ValueError(f"vary takes a list of values for each key, not {vary!r}")
    grid: dict[str, Any] = {}
    for key, choices in as_plain(vary).items():
        grid |= flat_keys({key: choices}) or {key: choices}
    for key, choices in grid.items():
        if not isinstance(choices, list) or not choices:
            raise ValueError(f"{key} needs a list of values to vary over, not {choices!r}")
    return grid


def _folder_name(changes: Mapping[str, Any]) -> str:
    """A name that any filesystem allows. A digest keeps apart those that had to be changed."""
    name = ",".join(f"{key}={shown(value)}" for key, value in changes.items()) or "base"
    safe = re.sub(r"[^a-z0-9_.,=+-]+", "_", name.lower())[:LONGEST_NAME]
    return name if safe == name else f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def shown(value: Any) -> str:
    """A value as --set takes it."""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
