"""Saved games: one line of JSON each, holding the random state that dealt it and its moves."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dice_envs.game import Game
from dice_envs.runtime.checks import check_integer
from dice_envs.runtime.core import PLAYING, TERMINATED, TRUNCATED
from dice_envs.runtime.engine import Engine
from dice_training.storage.archive import check_stamp, describe_game, described_game, reading, stamp
from dice_training.storage.files import append_text

LONGEST_LINE = 20_000_000


@dataclass(frozen=True)
class Replay:
    """A finished game, which plays the same way again.

    Attributes:
        game: The game, with its options.
        deal: The random state before the first roll.
        players: Their names, by seat.
        actions: The id of each move.
        winners: The seats that share the win.
    """

    game: Game
    deal: int
    players: list[str]
    actions: list[int]
    winners: list[int]

    def positions(self) -> Iterator[tuple[Engine, Any]]:
        """One engine, at the start and after each move, with the rewards that the move paid."""
        engine = deal_game(self.game, self.deal)
        yield engine, np.zeros(self.game.num_players, np.float32)
        for number, action in enumerate(self.actions, 1):
            if engine.states["status"][0] != PLAYING:
                raise ValueError(f"move {number} comes after the end of the game")
            try:
                checked = engine.check_one(action, forfeit=False)
            except ValueError as error:
                raise ValueError(f"move {number}: {error}") from error
            yield engine, engine.step(engine.all_rows, checked)[0]

    def to_json(self) -> str:
        """Its line in a replay file."""
        fields = {"game": describe_game(self.game), "deal": f"{self.deal:016x}"}
        return json.dumps(stamp("replay") | vars(self) | fields, separators=(",", ":"))


def deal_game(game: Game, deal: int) -> Engine:
    engine = Engine(game, 1, seed=0)
    engine.states["rng"] = deal
    engine.start(engine.all_rows)
    return engine


def save_replays(path: str | os.PathLike[str], replays: Iterable[Replay]) -> None:
    """Add games to the end of a replay file.

    Args:
        path: The file, which is created if need be.
        replays: The games.

    Raises:
        ValueError: If the file holds something other than games.
        OSError: If it cannot be written. It is then as it was.
    """
    check_replay_file(Path(path))
    append_text(Path(path), "".join(f"{replay.to_json()}\n" for replay in replays))


def check_replay_file(path: Path) -> None:
    """Raise unless games can be added to this file without spoiling it."""
    if path.exists() and path.stat().st_size:
        try:
            next(_read(path), None)
        except ValueError as error:
            raise ValueError(f"{error}; save the games to another file") from error
    append_text(path, "")


def read_replays(path: str | os.PathLike[str]) -> list[Replay]:
    """Read every game of a file, and check each by playing it through.

    Args:
        path: The file.

    Returns:
        The games.

    Raises:
        ValueError: If a line is damaged, or there are no games.
    """
    if not (replays := list(_read(Path(path)))):
        raise ValueError(f"{path} holds no games")
    return replays


def replay_arrays(replays: Iterable[Replay]) -> dict[str, Any]:
    """Turn games into one row for each decision, for imitation and offline learning.

    Args:
        replays: Games of one kind and size.

    Returns:
        The arrays that docs/play.md lists, by name.

    Raises:
        ValueError: If the games differ, or there are none.
    """
    rows: list[dict[str, Any]] = []
    first: Game | None = None
    for number, replay in enumerate(replays):
        first = first or replay.game
        if differences := replay.game.differences(first):
            raise ValueError(f"game {number + 1} is unlike the first: {'; '.join(differences)}")
        for move, (engine, rewards) in enumerate(replay.positions()):
            status = engine.states["status"][0]
            if move:
                ends = {"terminated": status == TERMINATED, "truncated": status == TRUNCATED}
                rows[-1] |= {"rewards": rewards, **ends}
            if status == PLAYING:
                observations, masks = engine.observe(engine.all_rows)
                seen = {"observations": observations[0], "action_masks": masks[0]}
                seat = engine.movers(engine.all_rows)[0]
                rows.append(
                    seen | {"actions": replay.actions[move], "seats": seat, "games": number}
                )
    if not rows:
        raise ValueError("there are no games to export")
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _read(path: Path) -> Iterator[Replay]:
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), b""), 1):
            if line.strip():
                yield _parse(line, f"{path}, line {number}")


def _parse(line: bytes, where: str) -> Replay:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{where} is damaged: it is not a whole line of JSON") from error
    check_stamp(record, where, "replay")
    with reading(where):
        game, players = described_game(record["game"]), record["players"]
        if not isinstance(players, list) or list(map(type, players)) != [str] * game.num_players:
            raise ValueError(f"players must be a list of {game.num_players} names")
        deal = check_integer("deal", int(record["deal"], 16), 0, 2**64 - 1)
        replay = Replay(game, deal, players, list(record["actions"]), record["winners"])
        *_, (engine, _) = replay.positions()
        if engine.states["status"][0] == PLAYING:
            raise ValueError("the moves stop before the game ends")
        if (winners := list(engine.view(0, 0).winners)) != replay.winners:
            raise ValueError(f"the moves give the win to {winners}, not to {replay.winners!r:.40}")
    return replay
