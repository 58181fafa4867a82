"""What language models were asked and answered: a line of JSON for each seat of each saved game."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dice_training.migrations import shared_transcripts
from dice_training.storage.archive import stamp
from dice_training.storage.files import start_of

_FIRST_BYTES = b'{"format":"transcript"'

Transcripts = Mapping[int, Sequence[Mapping[str, Any]]]  # by seat, an entry for each move


def transcripts_beside(replay_file: Path) -> Path:
    """The name keeps the suffix, so that games.1 and games.2 each have their own file."""
    return replay_file.with_name(f"{replay_file.stem}.transcripts{replay_file.suffix}")


def transcript_files(replay_file: Path) -> list[Path]:
    """The files that hold its transcripts, the older first."""
    names = dict.fromkeys([shared_transcripts(replay_file), transcripts_beside(replay_file)])
    return [path for path in names if path.is_file()]


def is_shared(transcripts: Path, replay_file: Path) -> bool:
    """Whether the file may also hold the transcripts of another replay file."""
    others = (path for path in replay_file.parent.iterdir() if path.name != replay_file.name)
    return transcripts != transcripts_beside(replay_file) or any(
        shared_transcripts(path) == transcripts and b'"replay"' in start_of(path)
        for path in others
        if path.stem == replay_file.stem and path.is_file()
    )


def check_transcript_file(path: Path) -> None:
    """Raise if the name is taken by a file that holds something else."""
    start = b"".join(start_of(path).split()) if path.exists() else b""
    if not _FIRST_BYTES.startswith(start[: len(_FIRST_BYTES)]):
        raise ValueError(f"{path} is not a transcript file; save the games under another name")


def transcript_lines(
    game: Mapping[str, Any], transcripts: Transcripts, seat_results: Sequence[Mapping[str, Any]]
) -> str:
    """`game` holds the keys that find the replay."""
    lines = (
        stamp("transcript") | {**game, "seat": seat, **seat_results[seat], "moves": moves}
        for seat, moves in transcripts.items()
    )
    return "".join(f"{json.dumps(line, separators=(',', ':'), default=repr)}\n" for line in lines)
