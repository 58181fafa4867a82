"""The games of a match: the rolls of each, the agent's seat, and the draws of opponents."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from dice_envs.jit import kernel
from dice_envs.players import Player
from dice_envs.population import Members, draw_members
from dice_envs.runtime.arrays import Floats, Ints, Records
from dice_envs.runtime.rng import STREAM, uniform

TABLES = 4096  # games in progress at once


class Deals(NamedTuple):
    numbers: Ints  # in the match
    starts: Any  # the random states
    seats: Ints
    members: Members  # [games, places]: the draws of those that are populations or mixtures


def deal(games: range, draw_places: Sequence[int], seed: int, paired: bool) -> Iterator[Deals]:
    """Deal the games with these numbers, in batches.

    If `paired`, each set of rolls and draws is played once from each seat.
    """
    players = len(draw_places)
    random, repeats = np.random.default_rng(seed), players if paired else 1
    member_stream = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[3]))
    for first in range(0, games.stop, TABLES):
        if first % (TABLES * repeats) == 0:
            starts = random.integers(2**64, size=TABLES, dtype=np.uint64)
            members = draw_members(member_stream, (TABLES, players))[:, draw_places]
        numbers = np.arange(max(first, games.start), min(first + TABLES, games.stop))
        if len(numbers):
            sets = numbers // repeats % TABLES
            yield Deals(numbers, starts[sets], numbers % players, members[sets])


class MoveDraws:
    """The uniform numbers that pick the agents' moves in a batch of consecutive games.

    Each game has a stream of its own, so it goes the same way whatever is played beside it.
    """

    def __init__(self, seed: int, numbers: Ints) -> None:
        source = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=[0]))
        starts = source.advance(int(numbers[0])).random_raw(len(numbers))
        self._streams = starts.view(STREAM)

    def next(self, rows: Ints) -> Floats:
        draws = np.empty(len(rows))
        _draw(self._streams, rows, draws)
        return draws


@kernel
def _draw(streams: Records, rows: Ints, draws: Floats) -> None:
    for index in range(len(rows)):
        draws[index] = uniform(streams[rows[index]])


def by_seat(by_place: Sequence[Any], seat: int) -> list[Any]:
    """Turn a list that begins at the agent, who is in `seat`, into one that begins at seat 0."""
    return [by_place[other - seat] for other in range(len(by_place))]


def remembers(entrants: Sequence[Any]) -> bool:
    """Whether any player remembers. It would know its rivals' dice if rolls were dealt twice."""
    return any(isinstance(entrant, Player) and entrant.remembers for entrant in entrants)


def match_seed(seed: int, number: int, entrants: Sequence[Any]) -> int:
    """The seed of one of several matches. They share their rolls unless a player remembers."""
    if number == 0 or not remembers(entrants):
        return seed
    return int(np.random.SeedSequence(seed, spawn_key=[2, number]).generate_state(1)[0])
