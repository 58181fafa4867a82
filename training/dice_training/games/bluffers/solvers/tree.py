"""The public histories of a round, and the moves between them."""

from typing import NamedTuple

import numpy as np

from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Bools, Ints
from dice_training.games.bluffers.solvers.round import OPENING, Round

MOST_RUNGS = 63  # a key is one int64
CALL = -1  # as a move's target, and as its rung


class Tree(NamedTuple):
    """Positions come in order of their number of bids, so the opening is first."""

    keys: Ints  # [position]: one bit for each rung that has been bid
    depths: Ints  # [position]: how many bids that is. Its parity is the player to move
    rungs: Ints  # [position]: the standing bid
    parents: Ints
    first_move: Ints  # [position + 1]: a position's moves run up to the next one's first
    targets: Ints  # [move]: the position that it leads to

    @classmethod
    def empty(cls, size: int) -> "Tree":
        return cls(
            keys=np.zeros(size, np.int64),
            depths=np.zeros(size, np.int8),
            rungs=np.full(size, OPENING, np.int8),
            parents=np.zeros(size, np.int32),
            first_move=np.zeros(size + 1, np.int64),
            targets=np.full(2 * (size - 1), CALL, np.int32),
        )

    def cut(self, size: int) -> "Tree":
        """The first `size` positions, with their moves."""
        lengths = (size, size, size, size, size + 1, 2 * (size - 1))
        return Tree(*(array[:length].copy() for array, length in zip(self, lengths, strict=True)))

    def move_keys(self) -> Ints:
        """A name for each move that holds in any tree of the round."""
        sources = np.repeat(self.keys, np.diff(self.first_move))
        return np.where(self.targets == CALL, ~sources, self.keys[self.targets])


def count_positions(raises: Bools) -> float:
    steps = raises[:OPENING].astype(np.float64)
    ending_at, positions = raises[OPENING].astype(np.float64), 1.0
    for _ in range(len(steps)):
        positions += float(ending_at.sum())
        ending_at = ending_at @ steps
    return positions


def make_tree(round_: Round) -> Tree:
    tree = Tree.empty(int(count_positions(round_.raises)))
    _grow(tree, round_.raises)
    return tree


@kernel
def _grow(tree: Tree, raises: Bools) -> None:
    move, child = 0, 1
    for position in range(len(tree.keys)):
        move += position > 0  # the call comes first
        for rung in range(raises.shape[1]):
            if raises[tree.rungs[position], rung]:
                tree.keys[child] = tree.keys[position] | 1 << rung
                tree.depths[child] = tree.depths[position] + 1
                tree.rungs[child], tree.parents[child], tree.targets[move] = rung, position, child
                move, child = move + 1, child + 1
        tree.first_move[position + 1] = move


@kernel
def entries_of(keys: Ints, key: int) -> tuple[int, int]:
    """The start and the end of the rows that have this key."""
    start, end = 0, len(keys)
    while start < end:
        middle = (start + end) // 2
        start, end = (middle + 1, end) if keys[middle] < key else (start, middle)
    while end < len(keys) and keys[end] == key:
        end += 1
    return start, end
