"""Loops over many games, for any game. Each game's `kernels.py` binds its own rules to them.

`rows` picks the games to work on, and every other array has one entry for each of the rows.
"""

from collections.abc import Callable
from typing import Any

from dice_envs.jit import inlined
from dice_envs.runtime.arrays import Bools, Floats, Ints, Records
from dice_envs.runtime.core import PLAYING
from dice_envs.runtime.prefetch import prefetch

Rule = Callable[..., Any]

FORFEIT = -1  # stands in for an illegal action that is to end the game


@inlined
def start_each(start_game: Rule, games: Records, rules: Records, rows: Ints) -> None:
    for row in rows:
        start_game(games[row], rules[0])


@inlined
def find_illegal_in(
    is_legal: Rule, games: Records, rules: Records, rows: Ints, actions: Ints
) -> int:
    """Replace each illegal action with FORFEIT. Return the index of the first, or -1."""
    first = -1
    for i in range(len(rows) - 1, -1, -1):
        if not is_legal(games[rows[i]], rules[0], actions[i]):
            actions[i] = FORFEIT
            first = i
    return first


@inlined
def step_each(
    play: Rule, games: Records, rules: Records, rows: Ints, actions: Ints, rewards: Floats
) -> None:
    for i in range(len(rows)):
        play(games[rows[i]], rules[0], actions[i], rewards[i])


@inlined
def observe_each(
    write_observation: Rule,
    write_mask: Rule,
    games: Records,
    rules: Records,
    rows: Ints,
    seats: Ints,
    observations: Floats,
    masks: Bools,
) -> None:
    for i in range(len(rows)):
        game, viewer = games[rows[i]], seats[i]
        write_observation(game, rules[0], viewer, observations[i])
        masks[i] = False
        if viewer == game.to_move and game.status == PLAYING:
            write_mask(game, rules[0], masks[i])


@inlined
def reveal_each(
    write_privileged: Rule,
    games: Records,
    rules: Records,
    rows: Ints,
    seats: Ints,
    privileged: Floats,
) -> None:
    for i in range(len(rows)):
        write_privileged(games[rows[i]], rules[0], seats[i], privileged[i])


@inlined
def tally_each(
    count_stats: Rule, games: Records, rules: Records, rows: Ints, actions: Ints, counts: Ints
) -> None:
    for i in range(len(rows)):
        count_stats(games[rows[i]], rules[0], actions[i], counts)


@inlined
def advance_each(
    play: Rule,
    start_game: Rule,
    write_observation: Rule,
    write_mask: Rule,
    games: Records,
    rules: Records,
    actions: Ints,
    results: tuple[Floats, Ints, Ints, Floats, Bools],
) -> None:
    """Step, restart if finished, and observe: all while a game is in the processor's cache."""
    rewards, statuses, seats, observations, masks = results
    for i in range(len(games)):
        game = games[i]
        prefetch(games[min(i + 2, len(games) - 1)])
        play(game, rules[0], actions[i], rewards[i])
        statuses[i] = game.status
        if game.status != PLAYING:
            start_game(game, rules[0])
        seats[i] = game.to_move
        write_observation(game, rules[0], game.to_move, observations[i])
        masks[i] = False
        write_mask(game, rules[0], masks[i])
