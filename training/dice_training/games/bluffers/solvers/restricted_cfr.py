"""Restricted-game CFR: a sound strategy for one player of a round too large to solve in full.

The player is confined to a small tree, and calls wherever that ends. Its rival may make any bid,
so what the player wins in the tree, it wins against every opponent. The tree grows where the
rival profits from the forced calls, and is solved again. The positions where the player may raise
are *open*.
"""

import numpy as np

from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_training.games.bluffers.solvers.cfr import Solver
from dice_training.games.bluffers.solvers.round import OPENING, Round, mass_where_true
from dice_training.games.bluffers.solvers.strategy import Table, entries_of, make_table
from dice_training.games.bluffers.solvers.tree import CALL, MOST_RUNGS, Tree

GROWTH = 0.5  # the part by which the open positions grow at each stage
STAGE_ITERATIONS, LAST_ITERATIONS = 20, 150
CURIOSITY = 0.005  # the chance that growth credits to a bid which the player never makes
LOWEST, HIGHEST = -1.5, 1.0  # the quantities to choose among, from the number that should match


def grow_table(round_: Round, size: int, steps: int, rarest: float) -> Table:
    """Both players' strategies, each free to raise at `size` positions. Elsewhere it is silent."""
    parts = []
    for player in (0, 1):
        solver = grow_strategy(round_, player, size)
        tree = solver.tree
        chooses = (tree.depths % 2 == player) & (np.diff(tree.first_move) > 1)
        table = make_table(solver, steps, rarest)
        rows = np.isin(table.keys, tree.keys[chooses])
        parts.append([column[rows] for column in table])
    both = Table(*map(np.concatenate, zip(*parts, strict=True)))
    order = np.argsort(both.keys, kind="stable")
    return Table(*(column[order] for column in both))


def grow_strategy(round_: Round, player: int, size: int) -> Solver:
    """A solver whose average strategy for `player` is the result."""
    if len(round_.actions) > MOST_RUNGS:
        raise ValueError(f"this round has {len(round_.actions)} bids, over {MOST_RUNGS}")
    choices = _choices(round_)
    openings = np.flatnonzero(round_.raises[OPENING]) if player else np.zeros(0, np.int64)
    open_keys = np.append(0, 1 << openings)
    solver = Solver(round_, _make_tree(round_, player, choices, open_keys))
    while len(open_keys) < size:
        solver.iterate(STAGE_ITERATIONS)
        gains = _gains(round_, solver.tree, solver.totals, player)
        wanted = min(int(GROWTH * len(open_keys)) + 20, size - len(open_keys))
        best = np.argsort(-gains, kind="stable")[:wanted]
        if gains[best[0]] == 0:
            break
        open_keys = np.union1d(open_keys, solver.tree.keys[best[gains[best] > 0]])
        solver = solver.moved_to(_make_tree(round_, player, choices, open_keys))
    solver.iterate(LAST_ITERATIONS)
    return solver


def _choices(round_: Round) -> Bools:
    """[standing rung, rung]: the player's raises. Above `HIGHEST`, only each face's cheapest."""
    quantities, faces = round_.quantities, round_.faces
    excess = quantities - np.einsum("pfh,ph->f", round_.matches, round_.chances)[faces]
    has_cheaper = round_.raises @ ((faces[:, None] == faces) & (quantities[:, None] < quantities))
    choices: Bools = round_.raises & (excess >= LOWEST) & ((excess <= HIGHEST) | ~has_cheaper)
    return choices


def _make_tree(round_: Round, player: int, choices: Bools, open_keys: Ints) -> Tree:
    # Each raise leads to one forced call for each face, besides the positions that are open.
    room = len(open_keys) * (1 + choices.sum(axis=1).max()) * (1 + round_.faces.max())
    tree = Tree.empty(int(room))
    return tree.cut(_fill(tree, round_, player, choices, open_keys))


@kernel
def _fill(tree: Tree, round_: Round, player: int, choices: Bools, open_keys: Ints) -> int:
    position, move, child = 0, 0, 1
    while position < child:
        key, own = tree.keys[position], tree.depths[position] % 2 == player
        move += position > 0  # the call comes first
        closed_faces = 0
        for rung in range(choices.shape[1] if not own or _holds(open_keys, key) else 0):
            face = 1 << round_.faces[rung]
            if (choices if own else round_.raises)[tree.rungs[position], rung]:
                if closed_faces & face:
                    continue  # a lower bid on this face is called just the same, and is safer
                if not own and not _holds(open_keys, key | 1 << rung):
                    closed_faces |= face
                tree.keys[child], tree.depths[child] = key | 1 << rung, tree.depths[position] + 1
                tree.rungs[child], tree.parents[child], tree.targets[move] = rung, position, child
                move, child = move + 1, child + 1
        position += 1
        tree.first_move[position] = move
    return child


@kernel
def _holds(ascending: Ints, key: int) -> bool:
    start, end = entries_of(ascending, key)
    return start < end


def _gains(round_: Round, tree: Tree, totals: Floats, player: int) -> Floats:
    """For each forced call: what the player would gain by its best raise, if that were called."""
    gains = np.zeros(len(tree.keys))
    entries = np.flatnonzero(tree.targets != CALL)  # [position - 1]: the move that leads there
    credits = totals[: tree.first_move[1]].sum() * CURIOSITY ** (tree.depths // 2).astype(float)
    scratch = np.zeros((3, totals.shape[1]), np.float32)
    tails = np.zeros(round_.dice.max() + 2, np.float32)
    _write_gains(round_, tree, totals, player, entries, credits, scratch, tails, gains)
    return gains


@kernel
def _write_gains(
    round_: Round,
    tree: Tree,
    totals: Floats,
    player: int,
    entries: Ints,
    credits: Floats,
    scratch: Floats,
    tails: Floats,
    gains: Floats,
) -> None:
    hands, calls, raises, best = round_.num_hands[player], scratch[0], scratch[1], scratch[2]
    for position in range(1, len(tree.keys)):
        forced = tree.first_move[position + 1] - tree.first_move[position] == 1
        reach, standing = totals[entries[position - 1]], tree.rungs[position]
        if tree.depths[position] % 2 != player or not forced or tree.parents[position] == 0:
            continue
        mass = mass_where_true(round_, standing, 1 - player, reach, tails, calls)
        best[:], faces_tried = 0, 0
        for rung in range(standing + 1, len(round_.faces) if mass > 0 else 0):
            if round_.raises[standing, rung] and not faces_tried & 1 << round_.faces[rung]:
                faces_tried |= 1 << round_.faces[rung]
                mass_where_true(round_, rung, 1 - player, reach, tails, raises)
                for hand in range(hands):
                    best[hand] = max(best[hand], raises[hand] - (mass - calls[hand]))
        own = totals[entries[tree.parents[position] - 1]]
        credit = credits[position]
        for hand in range(hands):
            gains[position] += best[hand] * (own[hand] + credit * round_.chances[player, hand])
