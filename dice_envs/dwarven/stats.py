"""A Dwarven Dice player's behaviour statistics, counted just before each of its moves."""

from dice_envs.dwarven.pieces import (
    BOMB_GEMS,
    CAPTURES,
    CHALLENGE,
    COMMIT,
    KEEP,
    POINTS,
    SET_SIZE,
    SPEND_AXE,
    SPEND_BOMB,
)
from dice_envs.dwarven.rules import challenge_target, total
from dice_envs.dwarven.state import Rules, State
from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Ints

TURNS, GEMS_MINED, CAPTURES_MADE, POINTS_CAPTURED, CHALLENGES, POINTS_AT_STAKE = range(6)
STATS = {
    "gems_mined_per_turn": (GEMS_MINED, TURNS),
    "captures_per_turn": (CAPTURES_MADE, TURNS),
    "points_per_capture": (POINTS_CAPTURED, CAPTURES_MADE),
    "challenges_per_turn": (CHALLENGES, TURNS),
    "points_per_challenge": (POINTS_AT_STAKE, CHALLENGES),
}


@kernel
def count_stats(game: State, rules: Rules, action: int, counts: Ints) -> None:
    counts[TURNS] += game.just_rolled
    if SPEND_AXE <= action < COMMIT:
        counts[GEMS_MINED] += min(BOMB_GEMS if action == SPEND_BOMB else 1, total(game.bag))
    elif COMMIT <= action < KEEP and game.committed[action - COMMIT] == SET_SIZE - 1:
        colour = CAPTURES[action - COMMIT]
        counts[CAPTURES_MADE] += 1
        counts[POINTS_CAPTURED] += game.table[colour] * POINTS[colour]
    elif action >= CHALLENGE:
        defender, colour = challenge_target(game, rules, action)
        counts[CHALLENGES] += 1
        counts[POINTS_AT_STAKE] += game.gems[defender, colour] * POINTS[colour]
