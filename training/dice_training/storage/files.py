"""Writing files so that a reader, or a crash, never meets half of one."""

import codecs
import errno
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from dice_training.storage.locks import check_leases

PARTIAL = ".partial"
SNIFFED = 2**20  # how much of a file must show what kind it is
LONGEST_LINE = 20_000_000


def write_atomically(path: Path, content: bytes | str) -> None:
    check_leases(path)
    partial = path.with_name(f".{path.name}{PARTIAL}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, path)
    except OSError as error:
        raise OSError(error.errno, f"cannot write {path}: {error.strerror}") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def append_text(path: Path, text: str) -> None:
    """Add whole lines to a file. If that fails, the file is as it was."""
    check_leases(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - 1))
        gap = b"\n" if text and file.read(1) not in (b"", b"\n") else b""
        data = gap + text.encode()
        try:
            if file.write(data) != len(data):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError as error:
            file.truncate(size)
            raise OSError(error.errno, f"cannot write {path}: {error.strerror}") from error


def lines_of(path: Path) -> Iterator[tuple[str, bytes]]:
    """Each line with its end, which may be LF, CRLF or CR, after its place for messages."""
    with path.open(encoding="latin-1", newline="") as file:  # which maps every byte to itself
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), ""), 1):
            yield f"{path}, line {number}", line.encode("latin-1")


def start_of(path: Path) -> bytes:
    """A text file's first bytes, without the padding that an editor or a crash may have left."""
    with path.open("rb") as file:
        return file.read(SNIFFED).removeprefix(codecs.BOM_UTF8).strip(b"\0 \t\r\n")


def check_new_file(path: Path, is_ours: Callable[[bytes], bool] | None = None) -> None:
    """Raise now, before any work, if writing this file would fail or replace another.

    `is_ours` tells by a file's content that it is an earlier one of the same kind, which may go.
    """
    if path.exists() and not (is_ours and path.is_file() and is_ours(path.read_bytes())):
        raise ValueError(f"{path} exists already; remove it, or choose another name")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ValueError(f"cannot write {path}: {folder} is not a writable folder")


def as_cell(text: str) -> str:
    """For CSV: a spreadsheet would run text that starts like a formula."""
    return "'" * text.lstrip().startswith(("=", "+", "-", "@")) + text
