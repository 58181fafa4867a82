"""The scores of the best bot and of `pretrained`, which come with each suite."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dice_training.games.registry import record_of
from dice_training.scores.results import AgentScore
from dice_training.scores.suites import Suite
from dice_training.storage.files import write_atomically

KEYS = ("agent", "score", "interval", "exploiter")


def baselines_of(suite: Suite) -> list[dict[str, Any]]:
    """Each has `KEYS`, as in an `AgentScore`. A suite of the user's own has none."""
    stored = json.loads(file.read_text("utf-8")) if (file := _file(suite)) and file.exists() else {}
    found: list[dict[str, Any]] = stored.get(suite.name, []) if suite.is_shipped else []
    return found


def save_baselines(suite: Suite, agents: Sequence[AgentScore]) -> None:
    if not (file := _file(suite)) or not suite.is_standard:
        raise ValueError(f"only a shipped suite, played as it ships, has baselines: {suite.name}")
    stored = json.loads(file.read_text("utf-8")) if file.exists() else {}
    entries = [{key: getattr(each, key) for key in KEYS} for each in agents]
    rounded = json.loads(json.dumps(entries), parse_float=lambda text: round(float(text), 4))
    lines = [
        f'"{name}": [\n  ' + ",\n  ".join(map(json.dumps, each)) + "\n]"
        for name, each in sorted((stored | {suite.name: rounded}).items())
    ]
    write_atomically(file, ("{\n" + ",\n".join(lines) + "\n}\n").encode())


def _file(suite: Suite) -> Path | None:
    folder = record_of(suite.game).suites
    return folder and Path(folder) / "baselines.json"
