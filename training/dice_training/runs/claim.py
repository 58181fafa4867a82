"""Taking a folder for a new run, or for the next part of the run that it holds."""

import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dice_envs.errors import advice
from dice_envs.game import Game
from dice_training.config import Config
from dice_training.config.changes import describe_changes, with_begun_defaults
from dice_training.storage.archive import described_game, read_archive, reading, stamp
from dice_training.storage.files import PARTIAL, write_atomically
from dice_training.storage.locks import locked
from dice_training.storage.run_folder import SCHEDULES, RunFolder

LIBRARIES = ("dice-envs", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib")
# Keys that may differ when a run is resumed.
FREE_KEYS: Any = {
    **dict.fromkeys(("total_steps", "time_limit", "checkpoint_every", "evaluation"), True),
    **dict.fromkeys(("device", "threads", "processes"), True),
    "ppo": {"kernels"},
}
LOCK = ".lock"


@contextmanager
def claim(folder: RunFolder, config: Config, resume: bool) -> Iterator[None]:
    """Hold the folder for this process, after checking that the run may start or resume there."""
    path, out = folder.path, advice("out", "--out")
    if path.exists() and not path.is_dir():
        raise ValueError(f"{path} is a file; choose a new folder with {out}")
    if holds_files(path) and not folder.is_run():
        raise ValueError(f"{path} holds other files; choose a new folder with {out}")
    path.mkdir(parents=True, exist_ok=True)
    with locked(
        path / LOCK, f"another process is training in {path}; stop it, or choose another {out}"
    ):
        check_existing(folder, config, resume)
        if not folder.latest.exists():
            write_description(folder, config)
        yield


def write_description(folder: RunFolder, config: Config) -> None:
    """Record the config, this process's library versions, and any change of `total_steps`."""
    before = folder.read_record() if folder.is_run() else {}
    versions = {"python": platform.python_version()} | {n: version(n) for n in LIBRARIES}
    used = [each for each in before.get("versions", ()) if each]
    used += [versions] * (versions not in used)
    record = stamp("run") | {"seed": config.seed, "versions": used}
    if schedules := _earlier_schedules(folder, config, before.get(SCHEDULES, {})):
        record[SCHEDULES] = schedules
    write_atomically(folder.record_file, json.dumps(record, indent=2) + "\n")
    write_atomically(folder.config_file, config.to_yaml())


def _earlier_schedules(folder: RunFolder, config: Config, known: dict[str, int]) -> dict[str, int]:
    if not folder.latest.exists():
        return {}
    content = read_archive(folder.latest, "checkpoint")
    with reading(folder.latest):
        total, steps = Config.model_validate(content["config"]).total_steps, int(content["steps"])
    # Going back to an older checkpoint undoes the changes that came after it.
    kept = {earlier: until for earlier, until in known.items() if until <= steps}
    return kept | ({str(total): steps} if steps and total != config.total_steps else {})


def holds_files(path: Path) -> bool:
    """True if the folder has more in it than locks and half-written files."""
    names = (each.name for each in path.glob("*"))
    return any(not name.startswith(LOCK) and not name.endswith(PARTIAL) for name in names)


def as_begun(
    config: Config, folder: RunFolder, content: dict[str, Any]
) -> tuple[Config, int | None]:
    """A run keeps the defaults that it began with. Also returns its number of processes.

    `content` is the latest checkpoint's.
    """
    if "training" not in content:
        return config, None
    with reading(folder.latest):
        trained = Config.model_validate(content["config"])
        processes = len(content["training"]["model"].get("collectors", [None]))
    return with_begun_defaults(config, trained), processes


def check_existing(
    folder: RunFolder, config: Config, resume: bool, content: dict[str, Any] | None = None
) -> None:
    """Raise if the folder holds a run that this config may not resume.

    `content` is the latest checkpoint's, if the caller has read it already.
    """
    if not folder.is_run():
        return
    if not resume:
        raise ValueError(
            f"{folder.path} already holds a run; "
            + advice(
                "set resume=True, or choose another out", "add --resume, or choose another --out"
            )
        )
    folder.read_record()
    if not folder.latest.exists():
        if folder.snapshots() or folder.best.exists() or folder.log_rows():
            raise ValueError(
                f"{folder.latest} is missing, so the run cannot resume; restore it, or start a new "
                "run with init_from set to another checkpoint"
            )
        return
    folder.log_rows()  # raises now, before anything is rewritten
    content = content or read_archive(folder.latest, "checkpoint")
    if "training" not in content:
        raise ValueError(f"{folder.latest} holds weights only; start a new run with init_from")
    # People can edit config.yaml, so the copy in the checkpoint is the one that counts.
    with reading(folder.latest):
        trained, steps = Config.model_validate(content["config"]), int(content["steps"])
        old = _settings(trained, described_game(content["game"]))
    new = _settings(config, config.make_game())
    if changes := describe_changes(old, new):
        how = advice(f"load_config({str(folder.path)!r})", f"dice train {folder.path} --resume")
        raise ValueError(
            f"{folder.path} was trained with another config: {changes}. Resume it as it "
            f"was, with {how} (first undo any edit to its "
            f"{folder.config_file.name}, or remove that file), or start a new run with init_from"
        )
    tests = (each.model_dump(include={"evaluation"}) for each in (trained, config))
    if steps >= config.total_steps and (changes := describe_changes(*tests)):
        # A run is evaluated as it trains, so the new settings could have no effect.
        raise ValueError(
            f"{folder.path} has finished, so it cannot be evaluated in another way: {changes}. "
            "Undo that change, train into a new folder, or judge it with "
            + advice("play_match", "dice eval")
        )
    if config.total_steps < min(steps, trained.total_steps):
        raise ValueError(
            f"{folder.path} has already done {steps:,} steps, so total_steps cannot be "
            f"{config.total_steps:,}; raise it, or use an earlier checkpoint as it is"
        )


def _settings(config: Config, game: Game) -> dict[str, Any]:
    fixed = config.model_dump(exclude=FREE_KEYS)
    return fixed | {"game": game.id, "env": game.option_values()}
