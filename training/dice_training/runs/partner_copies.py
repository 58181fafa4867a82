"""A run keeps a copy of each partner's file, so it resumes from anywhere against the same ones."""

from itertools import chain
from pathlib import Path

from dice_training.agents.loading import built_in, find_file
from dice_training.agents.shipped import training_aids
from dice_training.config import Config
from dice_training.storage.files import write_atomically
from dice_training.storage.run_folder import RunFolder


def partner_sources(config: Config, folder: RunFolder, resuming: bool) -> list[str]:
    """Where to load each partner from."""
    return [
        _find_again(folder, index, spec) if resuming and not _is_shipped(spec) else spec
        for index, spec in enumerate(config.selfplay.partners)
    ]


def copy_partners(folder: RunFolder, sources: list[str]) -> None:
    for index, source in enumerate(sources):
        if not _is_shipped(source) and (file := find_file(source)):
            copy = folder.partners / f"{index}{file.suffix}"
            if copy != file:
                write_atomically(copy, file.read_bytes())


def _find_again(folder: RunFolder, index: int, spec: str) -> str:
    """A run of an earlier release has no copies, but was likely started from a folder above it."""
    copies = (path for path in folder.partners.glob("*") if path.stem == str(index))
    nearby = (base / spec for base in (Path(), *folder.path.resolve().parents))
    return next((str(path) for path in chain(copies, nearby) if find_file(path)), spec)


def _is_shipped(spec: str) -> bool:
    return spec in built_in() or spec in training_aids()
