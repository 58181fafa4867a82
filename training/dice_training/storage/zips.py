"""The zips of `SelfPlayPPO.save`: Stable-Baselines3's own, with one of our checkpoints inside."""

import io
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dice_training.storage.archive import archive_bytes, parse_archive
from dice_training.storage.files import write_atomically

MEMBER = "dice_envs.safetensors"


def write_own_zip(target: Any, stock: io.BytesIO, content: Mapping[str, Any]) -> None:
    """`target` is a path, to which ".zip" is added if it has no suffix, or a file object."""
    with zipfile.ZipFile(stock, "a") as archive:
        archive.writestr(MEMBER, archive_bytes("checkpoint", content))
    if isinstance(target, str | os.PathLike):
        write_atomically(Path(target if Path(target).suffix else f"{target}.zip"), stock.getvalue())
    else:
        target.write(stock.getvalue())


def read_own_zip(source: Any) -> dict[str, Any] | None:
    """The checkpoint's content. None for any other file, or a folder."""
    if isinstance(source, str | os.PathLike) and not os.path.exists(source):
        source = f"{source}.zip"
    if not zipfile.is_zipfile(source):
        return None
    try:
        with zipfile.ZipFile(source) as archive:
            stored = archive.read(MEMBER) if MEMBER in archive.namelist() else None
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{source} is damaged ({error}); copy it again") from error
    return None if stored is None else parse_archive(stored, source, "checkpoint")
