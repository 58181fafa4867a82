"""The file from which an interrupted score goes on: one line of JSON for each finished job."""

import json
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dice_training.storage.archive import check_stamp, stamp
from dice_training.storage.files import append_text, lines_of, start_of
from dice_training.storage.locks import locked

_FIRST_BYTES = b'{"format":"score"'


@contextmanager
def open_score_file(path: Path) -> Iterator["ScoreFile"]:
    """Keeps other scores out of the file."""
    first_line = start_of(path).partition(b"\n")[0] if path.is_file() else b""
    if not _FIRST_BYTES.startswith(first_line[: len(_FIRST_BYTES)]):
        raise ValueError(f"{path} is not a saved score in UTF-8; save to another file")
    append_text(path, "")
    real = path.resolve()
    busy = f"another score is saving to {path}; wait for it to end, or save to another file"
    with locked(real.with_name(f".{real.name}.lock"), busy):
        yield ScoreFile(path)


class ScoreFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.results: dict[str, Any] = {}  # by key
        self.first_keys: dict[str, str] = {}  # by pairing, which lines of 0.2.0 lack
        for where, text in lines_of(path):
            try:
                line = json.loads(text)
            except (ValueError, RecursionError):
                continue  # a blank line, or what a kill has left of one
            check_stamp(line, where, "score")
            key, result = str(line.get("key")), line.get("result")
            if line.get("crc32") != _checksum(key, result):
                warnings.warn(f"{where} is damaged, and is not counted", stacklevel=1)
                continue
            self.results[key] = result
            if "pairing" in line:
                self.first_keys.setdefault(str(line["pairing"]), key)

    def add(self, key: str, pairing: str, result: Any) -> None:
        line = {"key": key, "pairing": pairing, "crc32": _checksum(key, result), "result": result}
        append_text(self.path, json.dumps(stamp("score") | line, separators=(",", ":")) + "\n")


def _checksum(key: str, result: Any) -> int:
    return zlib.crc32(json.dumps([key, result], sort_keys=True).encode())
