"""What language models were asked and answered: a line of JSON for each seat of each saved game."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dice_training.storage.archive import stamp
from dice_training.storage.files import start_of

_FIRST_BYTES = b'{"format":"transcript"'

Transcripts = Mapping[int, Sequence[Mapping[str, Any]]]  # by seat, an entry for each move


def transcripts_beside(replay_file: Path) -> Path:
    return replay_file.with_name(f"{replay_file.stem}.transcripts.jsonl")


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
