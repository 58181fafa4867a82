"""The shared loops, bound to this game's rules. Plain wrappers are what Numba can cache."""

from dice_envs.bluffers.observation import write_observation, write_privileged
from dice_envs.bluffers.rules import is_legal, play, start_game, write_mask
from dice_envs.bluffers.stats import count_stats
from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints, Records
from dice_envs.runtime.loops import (
    advance_each,
    find_illegal_in,
    observe_each,
    reveal_each,
    start_each,
    step_each,
    tally_each,
)


@kernel
def start(games: Records, rules: Records, rows: Ints) -> None:
    start_each(start_game, games, rules, rows)


@kernel
def find_illegal(games: Records, rules: Records, rows: Ints, actions: Ints) -> int:
    return find_illegal_in(is_legal, games, rules, rows, actions)


@kernel
def step(games: Records, rules: Records, rows: Ints, actions: Ints, rewards: Floats) -> None:
    step_each(play, games, rules, rows, actions, rewards)


@kernel
def observe(
    games: Records, rules: Records, rows: Ints, seats: Ints, vectors: Floats, masks: Bools
) -> None:
    observe_each(write_observation, write_mask, games, rules, rows, seats, vectors, masks)


@kernel
def reveal(games: Records, rules: Records, rows: Ints, seats: Ints, privileged: Floats) -> None:
    reveal_each(write_privileged, games, rules, rows, seats, privileged)


@kernel
def tally(games: Records, rules: Records, rows: Ints, actions: Ints, counts: Ints) -> None:
    tally_each(count_stats, games, rules, rows, actions, counts)


@kernel
def advance(
    games: Records, rules: Records, actions: Ints, results: tuple[Floats, Ints, Ints, Floats, Bools]
) -> None:
    advance_each(play, start_game, write_observation, write_mask, games, rules, actions, results)
