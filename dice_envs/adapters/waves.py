"""The kernel that plays one-learner games on to the learner's next decision.

It makes the learner's move, moves the compiled opponents and writes the observations, all in one
call. When any other opponent is due, it returns to Python, which calls it again with the moves.

Seeded games depend on the order of the random draws. So the games move in waves: each opponent in
turn makes one move in all the games in which it was due when the wave began.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dice_envs.agents import first_unsound_row, policy_kernel_of
from dice_envs.jit import address_of, bound, inlined_kernel, kernel
from dice_envs.population import Members
from dice_envs.runtime.arrays import Bools, Floats, Ints, Records
from dice_envs.runtime.core import PLAYING, TRUNCATED
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.intrinsics import call_at, next_double, next_uint32, next_uint64
from dice_envs.runtime.loops import FORFEIT
from dice_envs.runtime.sampling import pick_weighted

CHUNK = 96  # games that an opponent decides at a time, so that their arrays stay in the cache
STEP, DEAL, DEALT, DUE, MOVED = range(5)  # the stages at which the kernel can begin
DONE, REFUSED = -1, -2  # what it returns, unless that is the index of an opponent who is due
NOBODY = 2**62  # above every opponent's index
# The indices of `Work.counts`. The first three are the lengths of its lists of rows.
PLAYED, WAITING, MOVING, OPPONENT, IS_STEP = range(5)


class Episodes(NamedTuple):
    """For each game, how its episode stands."""

    observations: Floats  # what the learner sees, even if it is out
    masks: Bools
    rewards: Floats  # this and the next three are of the latest step
    terminated: Bools
    truncated: Bools
    forfeited: Bools
    over: Bools
    unpaid: Floats  # what the learner has earned since its latest step
    returns: Floats
    lengths: Ints

    @classmethod
    def empty(cls, engine: Engine) -> "Episodes":
        count, (observations, masks) = len(engine.states), _seen(engine.game, len(engine.states))
        rewards, unpaid = np.zeros((2, count), np.float32)
        terminated, truncated, forfeited, over = np.zeros((4, count), np.bool_)
        flags = terminated, truncated, forfeited, over
        totals = np.zeros(count), np.zeros(count, np.int64)
        return cls(observations, masks, rewards, *flags, unpaid, *totals)


class Seats(NamedTuple):
    """Who sits where, and the settings of the games."""

    learners: Ints  # [game]
    lineups: Ints  # [game]
    next_lineups: Ints  # [game]: from its next deal
    opponents: Ints  # [lineup, place]
    draws: Ints  # [lineup]: how many members a deal draws
    members: Members  # [game, place]
    fixed: int  # the learner's seat, or -1 to draw it
    may_forfeit: bool
    most_steps: int  # of an episode


class Work(NamedTuple):
    """Lists of rows, with what goes with each row."""

    counts: Ints
    streams: Ints  # the addresses of bit generators: each game's own or 0, and then the shared one
    played: Ints  # the games of this step or deal, and afterwards those of them that are over
    waiting: Ints  # those that were waiting for an opponent when the wave began
    turns: Ints  # for each of those, that opponent
    moving: Ints
    seats: Ints
    actions: Ints
    paid: Floats
    # For one chunk of the games:
    observations: Floats
    masks: Bools
    weights: Floats
    members: Members
    draws: Floats

    @classmethod
    def empty(cls, engine: Engine) -> "Work":
        game, count, chunk = engine.game, len(engine.states), min(len(engine.states), CHUNK)
        played, waiting, turns, moving, seats, actions = np.zeros((6, count), np.int64)
        return cls(
            np.zeros(IS_STEP + 1, np.int64),
            np.zeros(count + 1, np.int64),
            *(played, waiting, turns, moving, seats, actions),
            np.zeros((count, game.num_players), np.float32),
            *_seen(game, chunk),
            np.zeros((chunk, game.num_actions), np.float32),
            np.zeros(chunk, np.uint64),
            np.zeros(chunk),
        )


class Loops(NamedTuple):
    """The addresses of a game's loops."""

    start: int
    find_illegal: int
    step: int
    observe: int


def bind_waves(
    engine: Engine, episodes: Episodes, seats: Seats, work: Work, index: int, opponent: Any
) -> Callable[[int], int]:
    """The kernel as a function of its stage. It moves this opponent itself, if that is compiled.

    STEP reads an action for every game from `work.actions`, and MOVED one for each game in
    `work.moving`. DEAL starts the games in `work.played`, and DEALT takes them as they are.
    """
    kernels, games = engine.game.kernels, (engine.states, engine.game.rules)
    seen, rows = (work.observations, work.masks), work.played
    loops = Loops(
        address_of(kernels.start, *games, rows),
        address_of(kernels.find_illegal, *games, rows, rows, 0),
        address_of(kernels.step, *games, rows, rows, work.paid),
        address_of(kernels.observe, *games, rows, rows, *seen),
    )
    policy, *arguments = policy_kernel_of(opponent, work.members) or [None]
    address = address_of(policy, *seen, work.weights, *arguments) if policy else 0
    arrays = episodes, seats, work
    return bound(_play_on, *games, loops, *arrays, index, address, tuple(arguments), then=[STEP])


def _seen(game: Any, count: int) -> tuple[Floats, Bools]:
    observations = np.zeros((count, game.observation_size), np.float32)
    return observations, np.zeros((count, game.num_actions), np.bool_)


@kernel
def _play_on(
    games: Records,
    rules: Records,
    loops: Loops,
    episodes: Episodes,
    seats: Seats,
    work: Work,
    opponent: int,
    policy: int,
    arguments: Any,
    stage: int,
) -> int:
    counts = work.counts
    if stage == STEP and not _take_actions(games, rules, loops, episodes, seats, work):
        return REFUSED
    if stage == DEAL:
        call_at(loops.start, (games, rules, work.played[: counts[PLAYED]]))
    if stage in (DEAL, DEALT):
        _take_seats(episodes, seats, work)
    if stage < DUE:
        counts[IS_STEP], counts[WAITING], counts[OPPONENT] = stage == STEP, counts[PLAYED], NOBODY
        for i in range(counts[PLAYED]):
            work.waiting[i] = work.played[i]

    while True:
        if stage == DUE and not _choose(games, rules, loops, seats, work, policy, arguments):
            return opponent
        rows = work.moving[: counts[MOVING]]
        call_at(loops.step, (games, rules, rows, work.actions, work.paid))
        for i in range(len(rows)):
            episodes.unpaid[rows[i]] += work.paid[i, seats.learners[rows[i]]]
        if not _find_due(games, seats, work):
            _finish(games, rules, loops, episodes, seats, work)
            return DONE
        if counts[OPPONENT] != opponent:
            return int(counts[OPPONENT])
        stage = DUE


@inlined_kernel
def _take_actions(
    games: Records, rules: Records, loops: Loops, episodes: Episodes, seats: Seats, work: Work
) -> bool:
    """If one is refused, its game is the first of `work.moving`, and no episode has changed."""
    count, known = 0, work.masks.shape[1]
    for row in range(len(games)):
        if not episodes.over[row]:  # the action of a game that is over is ignored
            work.moving[count], work.turns[count] = row, work.actions[row]
            work.actions[count], count = work.actions[row], count + 1
    call_at(loops.find_illegal, (games, rules, work.moving[:count], work.actions, known))
    for i in range(count):
        # Only an action that exists can forfeit. Any other is a bug in the caller.
        if work.actions[i] == FORFEIT and not (seats.may_forfeit and 0 <= work.turns[i] < known):
            work.moving[0] = work.moving[i]
            return False
    for row in range(len(games)):
        episodes.rewards[row] = 0
        episodes.terminated[row] = episodes.truncated[row] = episodes.forfeited[row] = False
    for i in range(count):
        work.played[i], episodes.forfeited[work.moving[i]] = work.moving[i], work.actions[i] < 0
    work.counts[PLAYED] = work.counts[MOVING] = count
    return True


@inlined_kernel
def _take_seats(episodes: Episodes, seats: Seats, work: Work) -> None:
    """A game with its own stream also uses up the draws of the shared one."""
    rows, players, shared = work.played[: work.counts[PLAYED]], work.paid.shape[1], work.streams[-1]
    work.counts[MOVING] = 0
    for row in rows:
        seats.lineups[row], seats.learners[row] = seats.next_lineups[row], seats.fixed
        episodes.unpaid[row] = episodes.returns[row] = episodes.lengths[row] = 0
        for stream in (shared, work.streams[row]):
            if stream and seats.fixed < 0:
                seats.learners[row] = _integer_below(stream, players)
    for lineup in range(len(seats.draws)):
        for row in rows:
            for stream in (shared, work.streams[row]):
                if stream and seats.draws[lineup] and seats.lineups[row] == lineup:
                    for place in range(players):
                        is_new = place < seats.draws[lineup]
                        members = seats.members[row]
                        members[place] = next_uint64(stream) if is_new else members[0]


@inlined_kernel
def _integer_below(stream: int, count: int) -> int:
    """As `Generator.integers` draws it, by Lemire's method."""
    while True:
        product = np.int64(next_uint32(stream)) * count
        if product % 2**32 >= 2**32 % count:
            return int(product >> 32)


@inlined_kernel
def _find_due(games: Records, seats: Seats, work: Work) -> bool:
    """List in `work.moving` the games of the next opponent to move, if there is any."""
    counts, opponent = work.counts, NOBODY
    for i in range(counts[WAITING]):
        if work.turns[i] > counts[OPPONENT]:
            opponent = min(opponent, work.turns[i])
    if opponent == NOBODY:  # the wave is over
        count = 0
        for row in work.waiting[: counts[WAITING]]:
            place = games[row].to_move - seats.learners[row]  # a negative one wraps round the table
            if place and not _is_over(games[row], seats.learners[row]):
                turn = seats.opponents[seats.lineups[row], place]
                work.waiting[count], work.turns[count], count = row, turn, count + 1
                opponent = min(opponent, turn)
        counts[WAITING] = count
    count = 0
    for i in range(counts[WAITING]):
        if work.turns[i] == opponent:
            work.moving[count], count = work.waiting[i], count + 1
    counts[OPPONENT], counts[MOVING] = opponent, count
    return count > 0


@inlined_kernel
def _choose(
    games: Records,
    rules: Records,
    loops: Loops,
    seats: Seats,
    work: Work,
    policy: int,
    arguments: Any,
) -> bool:
    """False if Python must ask the opponent, or must say what is wrong with its answer."""
    for first in range(0, work.counts[MOVING] if policy else 0, CHUNK):
        rows = work.moving[first : min(first + CHUNK, work.counts[MOVING])]
        count = len(rows)
        observations, masks = work.observations[:count], work.masks[:count]
        weights = work.weights[:count]
        weights[:] = 0
        for i in range(count):
            row = rows[i]
            work.seats[i] = games[row].to_move
            work.members[i] = seats.members[row, games[row].to_move - seats.learners[row]]
            for stream in (work.streams[-1], work.streams[row]):
                if stream:
                    work.draws[i] = next_double(stream)
        call_at(loops.observe, (games, rules, rows, work.seats, observations, masks))
        call_at(policy, (observations, masks, weights) + arguments)  # noqa: RUF005, for Numba
        if first_unsound_row(weights, masks) >= 0:
            return False
        pick_weighted(weights, work.draws, work.actions[first:])
    return policy != 0


@inlined_kernel
def _finish(
    games: Records, rules: Records, loops: Loops, episodes: Episodes, seats: Seats, work: Work
) -> None:
    ended = 0
    for i in range(work.counts[PLAYED]):
        row = work.played[i]
        seen = episodes.observations[row:], episodes.masks[row:]
        where = games, rules, work.played[i : i + 1], seats.learners[row:]
        call_at(loops.observe, where + seen)
        is_over = _is_over(games[row], seats.learners[row])
        if work.counts[IS_STEP]:
            episodes.rewards[row], episodes.unpaid[row] = episodes.unpaid[row], 0
            episodes.returns[row] += episodes.rewards[row]
            episodes.lengths[row] += 1
            is_cut, is_late = (
                games[row].status == TRUNCATED,
                episodes.lengths[row] >= seats.most_steps,
            )
            episodes.terminated[row] = is_over and not is_cut
            episodes.truncated[row] = is_cut or is_late
            is_over |= is_late
        episodes.over[row] = is_over
        if is_over:
            work.played[ended], ended = row, ended + 1
    work.counts[PLAYED] = ended


@inlined_kernel
def _is_over(game: Any, learner: int) -> bool:
    return bool(game.status != PLAYING or game.out[learner])
