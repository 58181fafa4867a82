"""Saved games: one line of JSON each, holding the random state that dealt it and its moves."""

import codecs
import functools
import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from dice_envs.adapters.aec import DiceAECEnv
from dice_envs.game import Game
from dice_envs.runtime.arrays import Floats, Records
from dice_envs.runtime.checks import as_integer, check_integer
from dice_envs.runtime.core import PLAYING, TERMINATED, TRUNCATED
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.loops import FORFEIT
from dice_training.migrations import current_transcript
from dice_training.storage.archive import check_stamp, describe_game, described_type, reading, stamp
from dice_training.storage.files import append_text, lines_of, start_of
from dice_training.storage.transcripts import (
    Transcripts,
    check_transcript_file,
    is_shared,
    transcript_files,
    transcript_lines,
    transcripts_beside,
)

MOST_WARNINGS = 5
_FIRST_BYTES = b'{"format":"replay"'
_STAMP = re.compile(rb'^\0*\{.*"format": ?"replay"', re.MULTILINE)


@dataclass(frozen=True)
class Replay:
    """A finished game, which plays the same way again.

    Attributes:
        game: The game, with its options.
        deal: The random state before the first roll.
        players: Their names, by seat.
        actions: The id of each move. If a player forfeited, the last is -1.
        winners: The seats that share the win.
        transcripts: By seat, each language model's `transcript`. They are saved in a file of their
            own, and a game that is read back has None.
    """

    game: Game
    deal: int
    players: list[str]
    actions: list[int]
    winners: list[int]
    transcripts: Transcripts | None = field(default=None, repr=False, compare=False)

    @property
    def is_forfeited(self) -> bool:
        """Whether a player gave the game up."""
        return self.actions[-1:] == [FORFEIT]

    def positions(self) -> Iterator[tuple[Engine, Any]]:
        """An engine at the start and after each move, with the rewards that the move paid."""
        states, rewards = history_of(self)
        for move, paid in enumerate(rewards):
            yield Engine.of(self.game, states[move : move + 1]), paid

    def movers(self) -> list[int]:
        """The seat that made each move."""
        seats: list[int] = history_of(self)[0]["to_move"][:-1].tolist()
        return seats

    def env(
        self, move: int = 0, *, render_mode: str | None = None, render_seat: int | str = "all"
    ) -> DiceAECEnv:
        """An AEC environment after that many moves, in which `actions[move]` came next.

        It rolls as the game did. A forfeit is no move, so the last position is the one before it.
        """
        move = check_integer("move", move, 0, len(self.actions) - self.is_forfeited)
        env = self.game.env(render_mode=render_mode, render_seat=render_seat)
        env.render_mode = None  # "human" would show every move on the way
        env.reset(seed=0)
        dealt = deal_game(self.game, self.deal)
        env.restore(replace(env.snapshot(), state=dealt.states.tobytes()))
        env.agent_selection = env.possible_agents[dealt.states["to_move"][0]]
        for action in self.actions[:move]:
            env.step(action)
            # Seats that are out take their empty step, unless the game has ended.
            while any(env.last(observe=False)[2:4]) and env.view().to_move is not None:
                env.step(None)
        env.render_mode = render_mode
        return env

    def to_json(self) -> str:
        """Its line in a replay file."""
        return _line(self, {})


def history_of(replay: Replay) -> tuple[Records, Floats]:
    """The state at the start and after each move, and what that move paid to each seat."""
    game, given, known = replay.game, replay.actions, replay.game.num_actions
    try:
        actions = np.array(given, np.int64) if set(map(type, given)) <= {int} else None
    except OverflowError:
        actions = None
    if actions is None:
        numbers = map(as_integer, given)
        actions = np.array([n if n in range(FORFEIT, known) else known for n in numbers], np.int64)
    states = np.zeros(len(given) + 1, game.state_dtype)
    rewards = np.zeros((len(states), game.num_players), np.float32)
    states["rng"][0] = replay.deal
    if (made := game.kernels.replay(states, game.rules, actions, known, rewards)) < len(given):
        if states["status"][made] != PLAYING:
            raise ValueError(f"move {made + 1} comes after the end of the game")
        error = Engine.of(game, states[made : made + 1]).illegal_action(0, given[made])
        raise ValueError(f"move {made + 1}: {error}") from error
    return states, rewards


_description = functools.lru_cache(maxsize=32)(describe_game)


def _line(replay: Replay, extra: dict[str, Any]) -> str:
    fields = {"game": _description(replay.game), **_identity(replay)}
    fields |= {"winners": replay.winners, **extra}
    return json.dumps(stamp("replay") | fields, separators=(",", ":"))


def _identity(replay: Replay) -> dict[str, Any]:
    return {"deal": f"{replay.deal:016x}", "players": replay.players, "actions": replay.actions}


def _seat_results(replay: Replay) -> list[dict[str, Any]]:
    """What a transcript says of its seat's game, by seat."""
    states, rewards = history_of(replay)
    movers, totals = states["to_move"][:-1], rewards.sum(axis=0, dtype=np.float64)
    return [
        {"reward": round(total, 6), "move_numbers": np.flatnonzero(movers == seat).tolist()}
        for seat, total in enumerate(totals.tolist())
    ]


def deal_game(game: Game, deal: int) -> Engine:
    engine = Engine(game, 1, seed=0)
    engine.states["rng"] = deal
    engine.start(engine.all_rows)
    return engine


def save_replays(path: str | os.PathLike[str], replays: Iterable[Replay]) -> None:
    """Add games to the end of a replay file.

    The transcripts of NAME.jsonl go to NAME.transcripts.jsonl, and likewise for any other suffix.

    A game is one line of JSON. It has `format` ("replay"), `version` (1), and the `game`, with its
    `name`, `version` and `options`, where an absent option has its default. `deal` is in
    hexadecimal, and `players`, `actions` and `winners` are as in a `Replay`.

    Args:
        path: The file, which is created if need be.
        replays: The games.

    Raises:
        ValueError: If the file holds something other than games.
        OSError: If it cannot be written. It is then as it was.
    """
    check_replay_file(path := Path(path))
    append_games(path, list(replays))


def append_games(
    path: Path, replays: Sequence[Replay], matches: Sequence[dict[str, Any]] = ()
) -> None:
    """Add games to a file that has been checked. `matches` has each line's key "match"."""
    extras = [{"match": each} for each in matches] or [{}] * len(replays)
    games = list(zip(replays, extras, strict=True))
    said = "".join(
        transcript_lines(_identity(replay) | extra, replay.transcripts, _seat_results(replay))
        for replay, extra in games
        if replay.transcripts
    )
    # Transcripts go first, so that a kill never leaves a saved game without them.
    if said:
        append_text(transcripts_beside(path), said)
    append_text(path, "".join(f"{_line(replay, extra)}\n" for replay, extra in games))


def is_replay_file(path: Path) -> bool:
    return bool(_STAMP.search(start_of(path)))


def check_replay_file(path: Path) -> None:
    """Raise unless games can be added to this file without spoiling it."""
    if path.is_file() and not (is_replay_file(path) or _FIRST_BYTES.startswith(start_of(path))):
        raise ValueError(f"{path} is not a replay file in UTF-8; save the games to another file")
    check_transcript_file(transcripts_beside(path))
    append_text(path, "")


class ReplayFile(Sequence[Replay]):
    """The games of a file, each played through only when it is asked for.

    A line that is not a whole record is passed over with a warning.
    """

    def __init__(self, path: Path) -> None:
        self._lines: list[tuple[str, bytes]] = []
        faults = []
        for where, line in _lines_of(path):
            try:
                read_record(line, where)
                self._lines.append((where, line))
            except ValueError as error:
                faults.append(error)
        _report(faults, path, any_good=bool(self._lines))

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, index: Any) -> Any:
        where, line = self._lines[index]
        return parse_record(read_record(line, where), where)


def _lines_of(path: Path) -> Iterator[tuple[str, bytes]]:
    """Each line that is not blank, after its place for messages."""
    for where, line in lines_of(path):
        if where.endswith("line 1") and line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise ValueError(f"{path} is in UTF-16; save it as UTF-8")
        if line.strip():
            yield where, line


def read_replays(path: str | os.PathLike[str]) -> list[Replay]:
    """Read every game of a replay file, and check each by playing it through.

    Returns:
        The games. A line that cannot be read is passed over, with a warning that names it.

    Raises:
        ValueError: If no game can be read.
    """
    replays, faults = [], []
    for where, line in _lines_of(Path(path)):
        try:
            replays.append(parse_record(read_record(line, where), where))
        except ValueError as error:
            faults.append(error)
    _report(faults, path, any_good=bool(replays))
    return replays


def read_transcripts(path: str | os.PathLike[str]) -> list[dict[str, Any]]:
    """Read the transcripts that were saved beside a replay file, in the newest format.

    A line has `format` ("transcript"), `version` (2), and the `deal`, `players`, `actions` and
    `match` of its game's replay. It has the model's `seat` and total `reward`, and in
    `move_numbers` the index of each of its moves. Each of its `moves` has the `messages`, the
    number of `invalid_replies`, the `move`, and whether that was a `fallback`. A reply also has any
    `reasoning`, `refusal` and `finish_reason` from the server.

    Returns:
        A dict for each model in each game, with those keys and the game's `replay`. A line that
        cannot be read, or whose game is missing, is passed over with a warning.

    Raises:
        ValueError: If there are none that can be read.
    """
    beside = transcripts_beside(path := Path(path))
    if not (files := transcript_files(path)):
        raise ValueError(f"there is no {beside}; give a replay file in which a model played")
    replays = {json.dumps(_identity(replay)): replay for replay in read_replays(path)}
    transcripts, faults = list[dict[str, Any]](), []
    for file in reversed(files):
        has_strangers, known = is_shared(file, path), {_seat_of(each) for each in transcripts}
        found = []
        for where, line in _lines_of(file):
            try:
                record = read_record(line, where, "transcript")
                with reading(where):
                    identity = {key: record[key] for key in ("deal", "players", "actions")}
                    if replay := replays.get(json.dumps(identity)):
                        found.append(_with_replay(record, replay))
                    elif not has_strangers:
                        raise ValueError(f"its game is not in {path}")
            except ValueError as error:
                faults.append(error)
        transcripts[:0] = [each for each in found if _seat_of(each) not in known]
    _report(faults, beside, any_good=bool(transcripts))
    return transcripts


def _seat_of(transcript: dict[str, Any]) -> tuple[int, int]:
    return id(transcript["replay"]), transcript["seat"]


def _with_replay(transcript: dict[str, Any], replay: Replay) -> dict[str, Any]:
    seat = range(len(replay.players))[transcript["seat"]]  # any other counts as damage
    if transcript["version"] < stamp("transcript")["version"]:
        transcript = current_transcript(transcript, _seat_results(replay)[seat])
    return transcript | {"replay": replay}


def common_game(replays: Sequence[Replay]) -> Game:
    """The first replay's game, once it is known that all have it, with the same options."""
    if not any(len(replay.actions) - replay.is_forfeited for replay in replays):
        raise ValueError("there are no games to export")
    first = replays[0].game
    wanted = {"game": first.id, **first.option_values()}
    for number, game in enumerate((replay.game for replay in replays), 1):
        if game is not first and (own := {"game": game.id, **game.option_values()}) != wanted:
            key = next(key for key in own if own[key] != wanted[key])
            difference = game.differences(first) or [f"{key}={own[key]!r}, not {wanted[key]!r}"]
            raise ValueError(f"game {number} is unlike the first: {'; '.join(difference)}")
    return first


def replay_arrays(replays: Iterable[Replay]) -> dict[str, Any]:
    """Turn games into one row for each decision, for imitation and offline learning.

    Args:
        replays: Games that all have the same options.

    Returns:
        By name: the mover's `observations`, `action_masks`, `actions` and `seats`; the game's index
        as `games`, and the random state behind its rolls as `deals`; `rewards`, for every seat; and
        whether the move ended the game, as `terminated` and `truncated`.

    Raises:
        ValueError: If the games differ, or there are none.
    """
    games = list(replays)
    lengths = [len(replay.actions) - replay.is_forfeited for replay in games]
    first, count = common_game(games), sum(lengths)
    moves = (move for replay in games for move in replay.actions if move != FORFEIT)
    arrays: dict[str, Any] = {
        "observations": np.empty((count, first.observation_size), np.float32),
        "action_masks": np.empty((count, first.num_actions), np.bool_),
        "actions": np.fromiter(moves, np.int64, count),
        "seats": np.empty(count, np.int64),
        "games": np.repeat(np.arange(len(games)), lengths),
        "deals": np.repeat(np.array([replay.deal for replay in games], np.uint64), lengths),
        "rewards": np.zeros((count, first.num_players), np.float32),
        "terminated": np.zeros(count, np.bool_),
        "truncated": np.zeros(count, np.bool_),
    }
    for replay, length, end in zip(games, lengths, np.cumsum(lengths).tolist(), strict=True):
        if not length:
            continue
        (states, rewards), rows = history_of(replay), slice(end - length, end)
        engine = Engine.of(first, states[:length])
        arrays["observations"][rows], arrays["action_masks"][rows] = engine.observe(engine.all_rows)
        arrays["seats"][rows], arrays["rewards"][rows] = (
            engine.states["to_move"],
            rewards[1:][:length],
        )
        # A forfeit is no action, so it has no row, and counts with the move before it.
        arrays["rewards"][end - 1] = rewards[length:].sum(axis=0)
        arrays["terminated"][end - 1] = states["status"][-1] == TERMINATED
        arrays["truncated"][end - 1] = states["status"][-1] == TRUNCATED
    return arrays


def _report(faults: list[ValueError], path: object, any_good: bool) -> None:
    if not any_good:
        raise faults[0] if faults else ValueError(f"{path} holds no games")
    for fault in faults[:MOST_WARNINGS]:
        warnings.warn(f"{fault}; it is passed over", stacklevel=3)
    if len(faults) > MOST_WARNINGS:
        warnings.warn(f"{path}: so are {len(faults) - MOST_WARNINGS:,} more lines", stacklevel=3)


def read_record(line: bytes, where: str, kind: str = "replay") -> Any:
    """A line's JSON, once it is known to be of that kind and of a version that we read."""
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{where} is damaged: it is not a whole line of JSON") from error
    check_stamp(record, where, kind)
    return record


@functools.lru_cache(maxsize=32)
def _shared(game_type: type[Game], options: str) -> Game:
    """One object serves all the replays of one table."""
    return game_type(**json.loads(options))


def parse_record(record: Any, where: str) -> Replay:
    """The game in a line's JSON, once it has been checked by playing it through."""
    with reading(where):
        description, players = record["game"], record["players"]
        game = _shared(described_type(description), json.dumps(description["options"]))
        if not isinstance(players, list) or list(map(type, players)) != [str] * game.num_players:
            raise ValueError(f"players must be a list of {game.num_players} names")
        deal = check_integer("deal", int(record["deal"], 16), 0, 2**64 - 1)
        replay = Replay(game, deal, players, list(record["actions"]), record["winners"])
        last = history_of(replay)[0][-1]
        if last["status"] == PLAYING:
            raise ValueError("the moves stop before the game ends")
        if (winners := last["won"].nonzero()[0].tolist()) != replay.winners:
            raise ValueError(f"the moves give the win to {winners}, not to {replay.winners!r:.40}")
    return replay
