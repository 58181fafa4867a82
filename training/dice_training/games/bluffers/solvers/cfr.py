"""Discounted counterfactual regret minimisation over public histories, with all hands at once.

A pass goes down the histories, handing each the rival's reach, and comes back up with the value
of each of the learner's hands. It skips all that the rival never plays into.
"""

from typing import NamedTuple

import numpy as np

from dice_envs.jit import inlined, math_kernel
from dice_envs.runtime.arrays import Floats, Ints
from dice_training.games.bluffers.solvers.round import Round, mass_where_true
from dice_training.games.bluffers.solvers.tree import CALL, Tree, make_tree

TINY = np.float32(1e-20)
ZERO, HALF = np.float32(0), np.float32(0.5)


class Work(NamedTuple):
    """The solver's tables, and the state of the pass in progress."""

    regrets: Floats  # [move, hand]
    totals: Floats  # [move, hand]: the average strategy, before it is normalised
    visits: Ints  # the positions of this pass, parents first
    reach: Floats  # [position, hand]: the rival's, with the chance of its hand
    values: Floats  # [position, hand]: the learner's
    scale: Floats  # [hand]
    flow: Floats
    tails: Floats


class Solver:
    def __init__(self, round_: Round, tree: Tree | None = None) -> None:
        self.round, self.tree, self.iterations = round_, tree or make_tree(round_), 0
        hands, positions = int(round_.num_hands.max()), len(self.tree.keys)
        regrets, self.totals = np.zeros((2, len(self.tree.targets), hands), np.float32)
        reach, values = np.zeros((2, positions, hands), np.float32)
        scale, flow = np.zeros((2, hands), np.float32)
        visits, tails = np.zeros(positions, np.int64), np.zeros(round_.dice.max() + 2, np.float32)
        self._work = Work(regrets, self.totals, visits, reach, values, scale, flow, tails)

    def iterate(self, count: int = 1) -> None:
        for _ in range(count):
            self.iterations += 1
            for learner in range(2):
                _one_pass(self.round, self.tree, self._work, learner, self.iterations)

    def moved_to(self, tree: Tree) -> "Solver":
        """A solver of another tree, which starts from the regrets of the moves that both have."""
        solver = Solver(self.round, tree)
        _, old, new = np.intersect1d(self.tree.move_keys(), tree.move_keys(), True, True)
        solver._work.regrets[new] = self._work.regrets[old]
        return solver


@math_kernel
def _one_pass(round_: Round, tree: Tree, work: Work, learner: int, iteration: int) -> None:
    rival, visit, count = 1 - learner, 0, 1
    _copy(work.reach[0], round_.chances[rival], round_.num_hands[rival])
    while visit < count:
        position = work.visits[visit]
        if tree.depths[position] % 2 == learner:
            count = _try_moves(round_, tree, work, learner, position, count)
        else:
            count = _answer(round_, tree, work, rival, position, count, iteration)
        visit += 1

    discount = np.float32(1 - 1 / (1 + iteration**1.5))
    for visit in range(count - 1, -1, -1):
        position = work.visits[visit]
        if tree.depths[position] % 2 == learner:
            _learn(tree, work, round_.num_hands[learner], position, discount)
            for hand in range(round_.num_hands[learner] if position else 0):
                work.values[tree.parents[position], hand] += work.flow[hand]


@inlined
def _try_moves(
    round_: Round, tree: Tree, work: Work, learner: int, position: int, count: int
) -> int:
    """Value the learner's call, and list its raises for a visit. Returns the count of visits."""
    reach, values = work.reach[position], work.values[position]
    for move in range(tree.first_move[position], tree.first_move[position + 1]):
        if tree.targets[move] == CALL:
            rung = tree.rungs[position]
            total = mass_where_true(round_, rung, 1 - learner, reach, work.tails, values)
            for hand in range(round_.num_hands[learner]):
                values[hand] = np.float32(total) - 2 * values[hand]
        else:
            work.visits[count] = tree.targets[move]
            _copy(work.reach[tree.targets[move]], reach, round_.num_hands[1 - learner])
            count += 1
    return count


@inlined
def _answer(
    round_: Round, tree: Tree, work: Work, rival: int, position: int, count: int, iteration: int
) -> int:
    """Split the rival's reach among its moves, and add that to its average strategy."""
    hands, first, end = (
        round_.num_hands[rival],
        tree.first_move[position],
        tree.first_move[position + 1],
    )
    reach, values, flow = work.reach[position], work.values[position], work.flow
    _normalise(work, first, end, hands)
    values[:] = 0
    for move in range(first, end):
        regrets, totals, mass = work.regrets[move], work.totals[move], ZERO
        floor = TINY if move == first else ZERO
        for hand in range(hands):
            flow[hand] = reach[hand] * (max(regrets[hand], floor) * work.scale[hand])
            mass += flow[hand]
        if mass < 1e-12:
            continue
        for hand in range(hands):
            totals[hand] += np.float32(iteration) ** 2 * flow[hand]
        if tree.targets[move] == CALL:
            mass_where_true(round_, tree.rungs[position], rival, flow, work.tails, values)
            for hand in range(round_.num_hands[1 - rival]):
                values[hand] = 2 * values[hand] - mass
        else:
            work.visits[count] = tree.targets[move]
            _copy(work.reach[tree.targets[move]], flow, hands)
            count += 1
    return count


@inlined
def _learn(tree: Tree, work: Work, hands: int, position: int, discount: np.float32) -> None:
    """Update the learner's regrets, and leave the position's value in `work.flow`."""
    first, end, expected = tree.first_move[position], tree.first_move[position + 1], work.flow
    _normalise(work, first, end, hands)
    expected[:] = 0
    for move in range(first, end):
        regrets, values = (
            work.regrets[move],
            work.values[position if tree.targets[move] == CALL else tree.targets[move]],
        )
        floor = TINY if move == first else ZERO
        for hand in range(hands):
            expected[hand] += max(regrets[hand], floor) * work.scale[hand] * values[hand]
    for move in range(first, end):
        regrets, values = (
            work.regrets[move],
            work.values[position if tree.targets[move] == CALL else tree.targets[move]],
        )
        for hand in range(hands):
            regret = regrets[hand] + (values[hand] - expected[hand])
            # The cap keeps a halving regret out of the denormal range, where arithmetic is slow.
            regrets[hand] = regret * discount if regret > 0 else min(regret * HALF, -TINY)


@inlined
def _normalise(work: Work, first: int, end: int, hands: int) -> None:
    """One over each hand's positive regrets. With none, a hand takes the first move: the call."""
    scale = work.scale
    for hand in range(hands):
        scale[hand] = max(work.regrets[first, hand], TINY)
    for move in range(first + 1, end):
        regrets = work.regrets[move]
        for hand in range(hands):
            scale[hand] += max(regrets[hand], ZERO)
    for hand in range(hands):
        scale[hand] = np.float32(1) / scale[hand]


@inlined
def _copy(target: Floats, source: Floats, length: int) -> None:
    for index in range(length):
        target[index] = source[index]
