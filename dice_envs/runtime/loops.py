"""The compiled loops over many games, each with one game's rules inside it.

`rows` picks the games to work on, and every other array has one entry for each of the rows.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from dice_envs.jit import inlined_kernel, kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints, Records
from dice_envs.runtime.core import PLAYING, open_game
from dice_envs.runtime.intrinsics import prefetch

FORFEIT = -1  # stands in for an illegal action that is to end the game

# Rewards, statuses, seats, observations, masks, and the last states of the games that ended.
Results = tuple[Floats, Ints, Ints, Floats, Bools, Records]


class Kernels(NamedTuple):
    start: Callable[..., None]
    find_illegal: Callable[..., int]
    step: Callable[..., None]
    observe: Callable[..., None]
    reveal: Callable[..., None]
    tally: Callable[..., None]
    advance: Callable[..., None]
    replay: Callable[..., int]


@functools.cache
def bind_loops(game_type: Any) -> Kernels:
    """The loops for a subclass of `Game`. Nothing compiles until it is called."""
    start_game, is_legal, play = game_type.start_game, game_type.is_legal, game_type.play
    write_observation, write_privileged = game_type.write_observation, game_type.write_privileged
    forfeit, count_stats = game_type.forfeit, game_type.count_stats

    @inlined_kernel
    def ask_each_action(game: Any, rules: Any, mask: Bools) -> None:
        for action in range(len(mask)):
            mask[action] = is_legal(game, rules, action)

    write_mask = game_type.write_mask or ask_each_action

    @inlined_kernel
    def apply(game: Any, rules: Any, action: int, rewards: Floats) -> None:
        rewards[:] = 0
        if action == FORFEIT:
            forfeit(game, rules, rewards)
        else:
            play(game, rules, action, rewards)

    @kernel
    def start(games: Records, rules: Records, rows: Ints) -> None:
        for row in rows:
            open_game(games[row])
            start_game(games[row], rules[0])

    @kernel
    def find_illegal(games: Records, rules: Records, rows: Ints, actions: Ints, count: int) -> int:
        """Replace each action that is illegal, or not one of the game's `count`, with FORFEIT.

        Returns the index of the first, or -1.
        """
        first = -1
        for i in range(len(rows) - 1, -1, -1):
            if not 0 <= actions[i] < count or not is_legal(games[rows[i]], rules[0], actions[i]):
                actions[i] = FORFEIT
                first = i
        return first

    @kernel
    def step(games: Records, rules: Records, rows: Ints, actions: Ints, rewards: Floats) -> None:
        for i in range(len(rows)):
            apply(games[rows[i]], rules[0], actions[i], rewards[i])

    @kernel
    def observe(
        games: Records, rules: Records, rows: Ints, seats: Ints, vectors: Floats, masks: Bools
    ) -> None:
        for i in range(len(rows)):
            game, viewer, vector = games[rows[i]], seats[i], vectors[i]
            vector[:] = 0
            write_observation(game, rules[0], viewer, vector)
            masks[i] = False
            if viewer == game.to_move and game.status == PLAYING:
                write_mask(game, rules[0], masks[i])

    @kernel
    def reveal(games: Records, rules: Records, rows: Ints, seats: Ints, vectors: Floats) -> None:
        for i in range(len(rows)):
            vectors[i] = 0
            write_privileged(games[rows[i]], rules[0], seats[i], vectors[i])

    @kernel
    def tally(games: Records, rules: Records, rows: Ints, actions: Ints, counts: Ints) -> None:
        for i in range(len(rows)):
            count_stats(games[rows[i]], rules[0], actions[i], counts)

    @kernel
    def advance(games: Records, rules: Records, actions: Ints, results: Results) -> None:
        """Step, restart if finished, and observe: all while a game is in the processor's cache."""
        rewards, statuses, seats, observations, masks, endings = results
        ended = 0
        for i in range(len(games)):
            game, vector = games[i], observations[i]
            prefetch(games[min(i + 2, len(games) - 1)])
            apply(game, rules[0], actions[i], rewards[i])
            statuses[i] = game.status
            if game.status != PLAYING:
                endings[ended] = game  # packed at the front, which stays in the cache
                ended += 1
                open_game(game)
                start_game(game, rules[0])
            seats[i] = game.to_move
            vector[:] = 0
            write_observation(game, rules[0], game.to_move, vector)
            masks[i] = False
            write_mask(game, rules[0], masks[i])

    @kernel
    def replay(history: Records, rules: Records, actions: Ints, count: int, rewards: Floats) -> int:
        """Deal `history[0]`, and write the state after each move. Returns how many could be made.

        The last action may be FORFEIT.
        """
        open_game(history[0])
        start_game(history[0], rules[0])
        for i, action in enumerate(actions):
            history[i + 1] = history[i]
            game, is_forfeit = history[i + 1], action == FORFEIT and i == len(actions) - 1
            if game.status != PLAYING:
                return i
            if not is_forfeit and not (0 <= action < count and is_legal(game, rules[0], action)):
                return i
            apply(game, rules[0], action, rewards[i + 1])
        return len(actions)

    return Kernels(start, find_illegal, step, observe, reveal, tally, advance, replay)
