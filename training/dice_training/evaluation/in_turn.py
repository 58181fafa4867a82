"""A match whose games are played in turn, at one table or at several side by side."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from queue import SimpleQueue
from threading import Event, Thread
from typing import Any

import numpy as np

from dice_envs.drawn_players import as_player
from dice_envs.game import Game
from dice_envs.mixture import Opponent
from dice_envs.seating import Seating
from dice_training.evaluation.deals import Deals, remembers
from dice_training.evaluation.scoresheet import Played, Scoresheet
from dice_training.evaluation.table import Fixture, MatchTable, TableInWrappers

Start = tuple[int, int, int, list[int]]  # one game's row of `Deals`


def play_in_turn(
    game: Game,
    wrapped: Any,
    entrants: Sequence[Opponent],
    deals: Callable[[], Iterable[Deals]],
    seed: int,
    sheet: Scoresheet,
    concurrency: int,
) -> None:
    """`entrants` go by place. `wrapped` is the environment to play in, if there is one."""
    players = [as_player(each) for each in entrants]
    first, called_off = Seating(game, players), Event()
    seatings = [first, *(first.for_another_table() for _ in range(1, concurrency))]
    tables = [
        MatchTable(game, seating, sheet, called_off)
        if wrapped is None
        else TableInWrappers(
            wrapped if seating is first else _copied(wrapped), game, seating, sheet, called_off
        )
        for seating in seatings
    ]

    def fixtures(offset: int = 0, step: int = 1) -> Iterator[Fixture]:
        for number, start, seat, members in islice(_starts(deals()), offset, None, step):
            # Each game has its own draws, whichever table plays it.
            random = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[1, number]))
            saved = sheet.recall(number, tables[0].deal_from(start), seat)
            yield Fixture(number, start, seat, members, random, saved)

    if concurrency == 1:
        for fixture in fixtures():
            sheet.add(fixture.number, tables[0].play(fixture))
        return
    queues = [fixtures()] * concurrency
    if remembers(entrants):
        # What a player learns depends on which games it gets, so that must not be left to timing.
        queues = [fixtures(offset, concurrency) for offset in range(concurrency)]
    _play_side_by_side(dict(zip(tables, queues, strict=True)), sheet, called_off)


def _starts(deals: Iterable[Deals]) -> Iterator[Start]:
    for dealt in deals:
        yield from zip(*(column.tolist() for column in dealt), strict=True)


def _play_side_by_side(
    queues: dict[MatchTable, Iterator[Fixture]], sheet: Scoresheet, called_off: Event
) -> None:
    """Each game runs in a thread, which saves it when it ends."""
    ended: SimpleQueue[tuple[MatchTable, int, Played | BaseException]] = SimpleQueue()
    running: dict[MatchTable, Thread] = {}

    def play(table: MatchTable, fixture: Fixture) -> None:
        try:
            ended.put((table, fixture.number, table.play(fixture)))
        except BaseException as error:
            ended.put((table, fixture.number, error))

    def start_next(table: MatchTable) -> None:
        for fixture in islice(queues[table], 1):
            # As a daemon, a thread that waits for a slow reply does not hold up Ctrl-C.
            thread = Thread(target=play, args=(table, fixture), daemon=True)
            thread.start()
            running[table] = thread

    try:
        for table in queues:
            start_next(table)
        while running:
            table, number, played = ended.get()
            del running[table]
            if isinstance(played, BaseException):
                raise played
            start_next(table)
            sheet.add(number, played)
    except Exception:
        called_off.set()
        for thread in running.values():  # A reply that is on its way may still end a game.
            thread.join()
        raise
    finally:
        called_off.set()


def _copied(env: Any) -> Any:
    try:
        return copy.deepcopy(env)
    except Exception as error:
        raise ValueError(
            f"each table needs a copy of the wrapped environment ({error}); use concurrency=1"
        ) from error
