"""The file from which an interrupted score goes on: one line of JSON for each finished job."""

import json
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dice_training.storage.archive import check_stamp, stamp
from dice_training.storage.files import append_text, start_of
from dice_training.storage.locks import locked

_FIRST_BYTES = b'{"format":"score"'


@contextmanager
def open_score_file(path: Path) -> Iterator[dict[str, Any]]:
    """Gives the results that the file holds, by key, and keeps other scores out of it."""
    first_line = start_of(path).partition(b"\n")[0] if path.is_file() else b""
    if not _FIRST_BYTES.startswith(first_line[: len(_FIRST_BYTES)]):
        raise ValueError(f"{path} is not a saved score in UTF-8; save to another file")
    append_text(path, "")
    real = path.resolve()
    busy = f"another score is saving to {path}; wait for it to end, or save to another file"
    with locked(real.with_name(f".{real.name}.lock"), busy):
        yield dict(_results_in(path))


def save_result(path: Path, key: str, result: Any) -> None:
    line = stamp("score") | {"key": key, "crc32": _checksum(key, result), "result": result}
    append_text(path, json.dumps(line, separators=(",", ":")) + "\n")


def _results_in(path: Path) -> Iterator[tuple[str, Any]]:
    with path.open("rb") as file:
        for number, text in enumerate(file, 1):
            try:
                line = json.loads(text)
            except (ValueError, RecursionError):
                continue  # a blank line, or what a kill has left of one
            check_stamp(line, where := f"{path}, line {number}", "score")
            key, result = str(line.get("key")), line.get("result")
            if line.get("crc32") == _checksum(key, result):
                yield key, result
            else:
                warnings.warn(f"{where} is damaged, and is not counted", stacklevel=1)


def _checksum(key: str, result: Any) -> int:
    return zlib.crc32(json.dumps([key, result], sort_keys=True).encode())
