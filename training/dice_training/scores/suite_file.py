"""What a suite's YAML file may say. docs/scores.md has an example."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError

from dice_envs.runtime.checks import hint
from dice_training.config.leniency import unquoted
from dice_training.config.loading import MOST_FAULTS
from dice_training.config.messages import explain
from dice_training.config.schema import Section
from dice_training.config.yaml_text import read_yaml

MOST_GAMES = 10**6


def _names(value: Any) -> Any:
    names = value if isinstance(value, list) else [value]
    if not (names and all(isinstance(name, str) and name for name in names)):
        raise ValueError(f"name one agent, or list one for each other seat, not {value!r:.80}")
    return value


Whole = Annotated[int, BeforeValidator(unquoted)]
Options = Annotated[dict[str, Any], BeforeValidator(lambda value: {} if value is None else value)]


class ScenarioSection(Section):
    opponents: Annotated[str | list[str], BeforeValidator(_names)]
    env: Options = {}
    games: Annotated[Whole, Field(ge=1, le=MOST_GAMES)] | None = None


class ExploiterSection(Section):
    games: Annotated[Whole, Field(ge=0, le=MOST_GAMES)] = 0
    env: Options = {}


class SuiteFile(Section):
    game: str
    scenarios: Annotated[dict[str, ScenarioSection], Field(min_length=1)]
    name: str = ""
    version: Annotated[Whole, Field(ge=0)] = 1
    description: str = ""
    env: Options = {}
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 0
    games: Annotated[Whole, Field(ge=1, le=MOST_GAMES)] = 1200
    exploiter: ExploiterSection = ExploiterSection()


def read_suite_file(path: Path) -> SuiteFile:
    if not isinstance(values := read_yaml(path), dict):
        found = "is empty" if values is None else "is not a set of keys and values"
        raise ValueError(f"{path}: the suite {found}; it needs the keys 'game' and 'scenarios'")
    try:
        return SuiteFile.model_validate({"name": path.stem} | values)
    except ValidationError as error:
        faults = "; ".join(map(_explain, error.errors()[:MOST_FAULTS]))
        raise ValueError(f"{path}: {faults}") from error


def _explain(error: Any) -> str:
    *above, name = error["loc"]
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        sections: list[type[Section]] = [SuiteFile, ExploiterSection, ScenarioSection]
        known = sections[len(above)].model_fields
        return f"unknown key {key!r}" + (hint(name, known) or f" (use {', '.join(known)})")
    if error["type"] == "missing" and key != "game":
        return f"the key {key!r} is missing"
    if key == "scenarios":
        return "scenarios should name at least one, as in 'scenarios: {easy: {opponents: random}}'"
    return explain(error)
