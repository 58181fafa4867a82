"""A match whose games are played in turn, at one table or at several side by side."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from threading import Event
from typing import Any

import numpy as np

from dice_envs.agents import Agent, name_of
from dice_envs.game import Game
from dice_envs.players import AgentPlayer, Player
from dice_envs.seating import Seating
from dice_training.evaluation.deals import Deals, remembers
from dice_training.evaluation.scoresheet import Played, Scoresheet
from dice_training.evaluation.table import Table, TableInWrappers

Fixture = tuple[int, tuple[int, int, np.random.Generator]]  # a game's number, and how it starts


def play_in_turn(
    game: Game,
    wrapped: Any,
    entrants: Sequence[Agent | Player],
    deals: Callable[[], Iterable[Deals]],
    seed: int,
    sheet: Scoresheet,
    concurrency: int,
) -> None:
    """`entrants` go by place. `wrapped` is the environment to play in, if there is one."""
    players = [each if isinstance(each, Player) else AgentPlayer(each) for each in entrants]
    first, called_off = Seating(game, players), Event()
    seatings = [first, *(first.for_another_table() for _ in range(1, concurrency))]
    rest = [name_of(each) for each in entrants], sheet.wants_replays, called_off
    tables = [
        Table(game, seating, *rest)
        if wrapped is None
        else TableInWrappers(
            wrapped if seating is first else _copied(wrapped), game, seating, *rest
        )
        for seating in seatings
    ]
    if concurrency == 1:
        for _, fixture in _fixtures(deals(), seed):
            sheet.add(tables[0].play(*fixture))
        return
    # What a player learns depends on which games it gets, so that must not be left to timing.
    queues = [_fixtures(deals(), seed)] * concurrency
    if remembers(entrants):
        queues = [
            islice(_fixtures(deals(), seed), n, None, concurrency) for n in range(concurrency)
        ]
    _play_side_by_side(dict(zip(tables, queues, strict=True)), sheet, called_off)


def _fixtures(deals: Iterable[Deals], seed: int) -> Iterator[Fixture]:
    """Each game has its own draws, whichever table plays it."""
    for dealt in deals:
        for number, start, seat in zip(*(column.tolist() for column in dealt), strict=True):
            draws = np.random.SeedSequence(seed, spawn_key=[1, number])
            yield number, (start, seat, np.random.default_rng(draws))


def _play_side_by_side(
    queues: dict[Table, Iterator[Fixture]], sheet: Scoresheet, called_off: Event
) -> None:
    """A thread for each table. The games reach the sheet in the order of their numbers."""
    running: dict[Future[Played], tuple[Table, int]] = {}
    waiting: dict[int, Played] = {}
    pool, scored = ThreadPoolExecutor(len(queues)), 0

    def start_next(table: Table) -> None:
        for number, fixture in islice(queues[table], 1):
            running[pool.submit(table.play, *fixture)] = table, number

    try:
        for table in queues:
            start_next(table)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                table, number = running.pop(future)
                waiting[number] = future.result()
                start_next(table)
            while scored in waiting:
                sheet.add(waiting.pop(scored))
                scored += 1
    finally:
        called_off.set()
        # Those in hand are saved first: the other tables may take long to answer.
        sheet.keep([each for number in sorted(waiting) for each in waiting[number].replays])
        pool.shutdown()
        late = [future.result() for future in running if not future.exception()]
        sheet.keep([each for played in late for each in played.replays])


def _copied(env: Any) -> Any:
    try:
        return copy.deepcopy(env)
    except Exception as error:
        raise ValueError(
            f"each table needs a copy of the wrapped environment ({error}); use concurrency=1"
        ) from error
