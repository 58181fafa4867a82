"""How a solved strategy plays after a bid of its own seat that it would never have made.

A coach and a teacher are asked about such positions, and a solver learns nothing about them. So the
strategy infers the rival's hand as the coach does. It calls if no raise is likelier to be right.
Otherwise it takes the cheapest raise on some face, in proportion to the square of its chance to
hold. So it bluffs at times, and nobody who reads its bids can be sure of its hand.
"""

from typing import Any, NamedTuple

import numpy as np

from dice_envs.bluffers.state import FACES
from dice_envs.jit import allocating_kernel, kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_training.games.bluffers.solvers.forced_call import SURE
from dice_training.games.bluffers.solvers.round import OPENING, Round, mass_where_true
from dice_training.games.bluffers.solvers.tree import CALL, MOST_RUNGS, entries_of
from dice_training.games.record import COACH_TREMBLE

TIE = 1e-6


class Moves(NamedTuple):
    """The call, and then the cheapest raise on each face that has one, the lowest first."""

    rungs: Ints
    right: Floats  # [move, hand]: the chance that it is right, or -1 for a move that is not there


@allocating_kernel
def play_off_path(
    table: Any, round_: Round, rows: Ints, bids: Bools, hands: Ints, weights: Floats
) -> None:
    """`bids` is `[row, action]`, and `hands` has the number of the hand in each of `rows`."""
    size, tails = round_.hands.shape[1], np.zeros(round_.dice.max() + 2, np.float32)
    beliefs, is_off = np.zeros((2, size), np.float32), np.zeros((2, size), np.bool_)
    moves = Moves(np.zeros(FACES, np.int64), np.zeros((FACES, size), np.float32))
    blind = Moves(moves.rungs.copy(), moves.right.copy())
    for i, row in enumerate(rows):
        is_new = i == 0
        for action in round_.actions:
            is_new = is_new or bids[row, action] != bids[rows[i - 1], action]
        if is_new:
            _infer(table, round_, bids[row], beliefs, is_off, moves, blind, tails)
        weights[row] = 0
        for rung in moves.rungs:
            action = -1 if rung == CALL else round_.actions[rung]
            weights[row, action] = _chance_of(rung, moves, hands[i])


@kernel
def _infer(
    table: Any,
    round_: Round,
    bids: Bools,
    beliefs: Floats,
    is_off: Bools,
    moves: Moves,
    blind: Moves,
    tails: Floats,
) -> None:
    """Go through the round by Bayes' rule, and leave the mover's choice in `moves`."""
    for player in range(2):
        for hand in range(beliefs.shape[1]):
            beliefs[player, hand], is_off[player, hand] = round_.chances[player, hand], False
    mover, standing, key = 0, OPENING, 0
    for rung in range(len(round_.actions)):
        if not bids[round_.actions[rung]]:
            continue
        _list_moves(round_, mover, standing, beliefs[1 - mover], moves, tails)
        _list_moves(round_, mover, standing, round_.chances[1 - mover], blind, tails)
        legal = round_.raises[standing].sum() + (standing != OPENING)
        first, end = entries_of(table.keys, key)
        for hand in range(round_.num_hands[mover]):
            made = total = 0.0
            for entry in range(first, end):
                total += table.weights[entry, hand]
                made += table.weights[entry, hand] * (table.rungs[entry] == rung)
            if is_off[mover, hand]:
                chance = _chance_of(rung, moves, hand)
            else:
                chance = made / total if total else 1.0 * (_forced_move(blind, hand) == rung)
            is_off[mover, hand] |= chance == 0
            beliefs[mover, hand] *= (1 - COACH_TREMBLE) * chance + COACH_TREMBLE / legal
        scale = 1 / beliefs[mover].sum()
        for hand in range(round_.num_hands[mover]):
            beliefs[mover, hand] *= scale
        mover, standing, key = 1 - mover, rung, key | 1 << min(rung, MOST_RUNGS - 1)
    _list_moves(round_, mover, standing, beliefs[1 - mover], moves, tails)


@kernel
def _list_moves(
    round_: Round, mover: int, standing: int, rival: Floats, moves: Moves, tails: Floats
) -> None:
    moves.rungs[:], moves.right[:], count, faces = CALL, -1, 1, 0
    if standing != OPENING:
        mass_where_true(round_, standing, 1 - mover, rival, tails, moves.right[0])
        for hand in range(round_.num_hands[mover]):
            moves.right[0, hand] = 1 - moves.right[0, hand]
    for rung in range(standing + 1, len(round_.actions)):
        if round_.raises[standing, rung] and not faces >> round_.faces[rung] & 1:
            mass_where_true(round_, rung, 1 - mover, rival, tails, moves.right[count])
            moves.rungs[count], count, faces = rung, count + 1, faces | 1 << round_.faces[rung]


@kernel
def _chance_of(rung: int, moves: Moves, hand: int) -> float:
    own = total = 0.0
    for move in range(1, len(moves.rungs)):
        if moves.rungs[move] != CALL and moves.right[move, hand] > moves.right[0, hand] - TIE:
            weight = moves.right[move, hand] ** 2 + TIE
            own, total = own + weight * (moves.rungs[move] == rung), total + weight
    return own / total if total else 1.0 * (rung == CALL)


@kernel
def _forced_move(blind: Moves, hand: int) -> int:
    """As `ForcedCall` plays."""
    best = 1
    for move in range(2, len(blind.rungs)):
        best = move if blind.right[move, hand] > blind.right[best, hand] + TIE else best
    return int(blind.rungs[best] if blind.right[0, hand] <= 1 - SURE else CALL)
