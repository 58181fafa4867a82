"""The replay file of some matches: the games that it holds already, and adding more as they end.

Each line gets a key "match" with the match's `id`, the game's `number` in it, and what cannot be
found again from the moves. The file may hold any other games too.
"""

import json
import os
import threading
import warnings
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from dice_envs.game import Game
from dice_envs.runtime.checks import check_integer
from dice_training.storage.archive import describe_game, reading
from dice_training.storage.files import lines_of
from dice_training.storage.journal import Journal, WorkName
from dice_training.storage.replays import (
    Replay,
    append_games,
    check_replay_file,
    parse_record,
    read_record,
)
from dice_training.storage.transcripts import is_shared, transcript_files, transcripts_beside


class SavedGame(NamedTuple):
    number: int  # in its match
    replay: Replay
    invalid_replies: list[int]  # by seat
    fallback_moves: list[int]  # by seat
    # Digests of the players who remember, as the game began and as it ended, if they were taken.
    memory: list[str] | None = None


Line = tuple[str, bytes]  # where it is, for messages, and what it says


class MatchFile(Journal):
    """Opening it removes what a kill has left of a game that was being written."""

    work = "match"
    _check_kind = staticmethod(check_replay_file)

    def __init__(self, path: Path, game: Game) -> None:
        super().__init__(path)
        self._description = json.loads(json.dumps(describe_game(game)))
        self._defaults = json.loads(json.dumps(type(game)().option_values()))
        self._writing, self._is_open = threading.Lock(), True
        # Lines that name no match, such as those of release 0.1.0, by their deal and players.
        self._loose: dict[str, deque[Line]] = defaultdict(deque)
        self._loose_counts: dict[str, tuple[int, int]] = {}
        _drop_torn_line(path)
        self._index_games()
        for transcripts in transcript_files(path):
            self._index_transcripts(transcripts)

    def find(
        self, match_id: str, number: int, deal: int, players: Sequence[str], take_loose: bool
    ) -> SavedGame | None:
        """A match's game. With `take_loose`, a line that names no match will do if it fits."""
        line, key = self.entries[match_id].get(number), _key(f"{deal:016x}", list(players))
        if line is None and take_loose and self._loose.get(key):
            line = self._loose[key].popleft()
        if line is None:
            return None
        where, text = line
        try:
            replay = parse_record(record := read_record(text, where), where)
            with reading(where):
                if _key(record["deal"], replay.players) != key or not self._is_our_game(record):
                    raise ValueError("it is not the game that its match has under that number")
                memory = record.get("match", {}).get("memory")
                memory = memory and [str(memory[0]), str(memory[1])]
                return SavedGame(number, replay, *self._counts_in(record), memory)
        except ValueError as error:
            warnings.warn(f"{error}; that game is played again", stacklevel=1)
            return None

    def add(self, match: WorkName, games: Sequence[SavedGame]) -> None:
        """Several threads may call this."""
        notes = [
            match._asdict()
            | {k: v for k, v in each._asdict().items() if k != "replay" and v is not None}
            for each in games
        ]
        with self._writing:
            if self._is_open:
                append_games(self.path, [each.replay for each in games], notes)

    def close(self) -> None:
        """A table that is still waiting for a reply must not write once the lock is gone."""
        with self._writing:
            self._is_open = False

    def _index_games(self) -> None:
        for where, text in lines_of(self.path):
            with suppress(ValueError), reading(where):  # `dice replay` reports damaged lines.
                record = read_record(text, where)
                if note := record.get("match"):
                    self._index(note["id"], note.get("pairing"), note["number"], (where, text))
                elif self._is_our_game(record):
                    self._loose[_key(record["deal"], record["players"])].append((where, text))

    def _index_transcripts(self, path: Path) -> None:
        """Transcripts are written first, so the last may be of a game that was never saved."""
        if path == transcripts_beside(self.path):
            _drop_torn_line(path)
        size = kept = 0
        for _, text in lines_of(path):
            size, is_orphan = size + len(text), False
            with suppress(ValueError, RecursionError), reading(path):
                record = json.loads(text)
                if note := record.get("match"):
                    saved = self.entries.get(note["id"])
                    is_orphan = saved is not None and note["number"] not in saved
                else:
                    self._loose_counts[_seat_key(record, record["seat"])] = (
                        sum(move["invalid_replies"] for move in record["moves"]),
                        sum(move["fallback"] for move in record["moves"]),
                    )
            kept = kept if is_orphan else size
        if kept < size and not is_shared(path, self.path):
            os.truncate(path, kept)

    def _is_our_game(self, record: dict[str, Any]) -> bool:
        """An option that a line leaves out was added after it was written, and has its default."""
        if (stored := record["game"]) == self._description:
            return True
        return bool(stored | {"options": self._defaults | stored["options"]} == self._description)

    def _counts_in(self, record: dict[str, Any]) -> tuple[list[int], list[int]]:
        """The invalid replies and the fallback moves, by seat."""
        seats = range(len(record["players"]))
        if note := record.get("match"):
            counts = [(note["invalid_replies"][n], note["fallback_moves"][n]) for n in seats]
        else:
            counts = [self._loose_counts.get(_seat_key(record, n), (0, 0)) for n in seats]
        invalid, fallbacks = (
            [check_integer("a count", each, 0, 2**31) for each in column]
            for column in zip(*counts, strict=True)
        )
        return invalid, fallbacks


def _key(*parts: Any) -> str:
    return repr(parts)


def _seat_key(record: dict[str, Any], seat: int) -> str:
    return _key(record["deal"], record["players"], record["actions"], seat)


def _drop_torn_line(path: Path) -> None:
    """Cut off a last line that begins as ours do, and has neither a line end nor a whole record."""
    last, opening = b"", b'{"format":'
    for _, last in lines_of(path):  # noqa: B007
        pass
    start = last.strip(b"\0")[: len(opening)]  # A power cut can leave NULs.
    if last and not last.endswith((b"\n", b"\r")) and opening.startswith(start):
        try:
            json.JSONDecoder().raw_decode(last.decode("latin-1"))
        except (ValueError, RecursionError):
            os.truncate(path, path.stat().st_size - len(last))
