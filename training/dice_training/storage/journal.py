"""Files of finished work, with a line of JSON for each piece, from which a stopped command goes on.

A match's journal is a replay file, in match_file.py. A score's has the result of each job.
"""

import json
import warnings
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

from dice_training.storage.archive import check_stamp, stamp
from dice_training.storage.files import append_text, lines_of, start_of
from dice_training.storage.locks import locked


class WorkName(NamedTuple):
    """What a piece of work is saved under."""

    id: str
    # This covers what was played, and the players' names and fingerprints, but not their code.
    # Up to 0.2.0 it was the id.
    pairing: str


class Journal:
    """A subclass reads its file when it is made, and gives each entry to `_index`."""

    work: str  # "match" or "score", for messages

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: dict[str, dict[int, Any]] = defaultdict(dict)  # by id, and then by number
        self._first_ids: dict[str, str] = {}  # by pairing

    @classmethod
    @contextmanager
    def open(cls, path: Path, *arguments: Any) -> Iterator[Self]:
        """Keeps other commands out of the file, since they might do the same work."""
        cls._check_kind(path)
        real = path.resolve()
        busy = f"another {cls.work} is saving to {path}; wait for it, or save to another file"
        with locked(real.with_name(f".{real.name}.lock"), busy):
            journal = cls(path, *arguments)
            try:
                yield journal
            finally:
                journal.close()

    def has(self, work_id: str) -> bool:
        return bool(self.entries.get(work_id))

    def has_another(self, name: WorkName) -> bool:
        """Whether the first work under this pairing was done with other code or values."""
        return self._first_ids.get(name.pairing, name.id) != name.id

    def close(self) -> None:
        """Is called before the lock is given up."""

    def _index(self, work_id: str, pairing: str | None, number: int, entry: Any) -> None:
        self.entries[work_id][number] = entry
        if pairing is not None:
            self._first_ids.setdefault(pairing, work_id)

    @staticmethod
    def _check_kind(path: Path) -> None:
        """Raise unless the file is new or of this kind, and can be written."""
        raise NotImplementedError


class ScoreFile(Journal):
    work = "score"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        for where, text in lines_of(path):
            try:
                line = json.loads(text)
            except (ValueError, RecursionError):
                continue  # a blank line, or what a kill has left of one
            check_stamp(line, where, "score")
            key, result, pairing = str(line.get("key")), line.get("result"), line.get("pairing")
            if line.get("crc32") == _checksum(key, result):
                self._index(key, pairing and str(pairing), 0, result)
            else:
                warnings.warn(f"{where} is damaged, and is not counted", stacklevel=1)

    def find(self, work_id: str) -> Any:
        return self.entries[work_id].get(0)

    def add(self, name: WorkName, result: Any) -> None:
        line = stamp("score") | {"key": name.id, "pairing": name.pairing}
        line |= {"crc32": _checksum(name.id, result), "result": result}
        append_text(self.path, json.dumps(line, separators=(",", ":")) + "\n")

    @staticmethod
    def _check_kind(path: Path) -> None:
        opening = b'{"format":"score"'
        first_line = start_of(path).partition(b"\n")[0] if path.is_file() else b""
        if not opening.startswith(first_line[: len(opening)]):
            raise ValueError(f"{path} is not a saved score in UTF-8; save to another file")
        append_text(path, "")


def _checksum(key: str, result: Any) -> int:
    return zlib.crc32(json.dumps([key, result], sort_keys=True).encode())
