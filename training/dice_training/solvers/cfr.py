"""Counterfactual regret minimisation over public histories, with all hands at once.

A pass goes down the histories, handing each its players' reach, and comes back up with the value
of each of the learner's hands. Full passes run discounted CFR. Sampled passes, for graphs of
limited memory, follow one of the rival's raises at each turn and run linear CFR.
"""

from typing import NamedTuple

import numpy as np

from dice_envs.arrays import Floats, Ints, Records
from dice_envs.core import CORE_FIELDS
from dice_envs.jit import inlined_math, math_kernel
from dice_envs.rng import uniform
from dice_training.solvers.graph import CALL, FORGOT, Graph, mover_of
from dice_training.solvers.round import Round, mass_where_true

SAMPLED_VISITS = 50_000
RETRY = 0.05  # how often a sampled pass tries a move that no hand makes
TREMBLE = np.float32(0.02)  # the reach that the learner grants each of its moves in any case
FAINT = 0.01  # a line that is less likely than this is followed only now and then
TINY = np.float32(1e-20)
ZERO, HALF = np.float32(0), np.float32(0.5)


class Work(NamedTuple):
    """The solver's tables, and the histories of the pass in progress, parents first."""

    sampled: bool
    faint: float
    neg: float
    retry: float
    regrets: Floats  # [move, hand]
    totals: Floats  # [move, hand]: the average strategy, before it is normalised
    positions: Ints  # [visit]
    first_child: Ints
    moves: Ints  # the move that led to each visit
    reach: Floats  # [visit, hand]: the rival's, with the chance of its hand
    own_reach: Floats  # the learner's, when sampling
    values: Floats  # the learner's
    scale: Floats  # [hand]
    flow: Floats
    tails: Floats
    random: Records


class Solver:
    def __init__(self, round_: Round, graph: Graph, sampled: bool, seed: int = 0) -> None:
        self.round, self.graph, self.iterations = round_, graph, 0
        hands = int(round_.num_hands.max())
        visits = SAMPLED_VISITS if sampled else len(graph.keys) + 1

        def rows(count: int) -> Floats:
            return np.zeros((count, hands), np.float32)

        self.totals = rows(len(graph.targets))
        self._work = Work(
            sampled=sampled,retry=float(__import__("os").environ.get("R",.05)),faint=float(__import__("os").environ.get("F",.01)),neg=float(__import__("os").environ.get("N",1)),
            regrets=rows(len(graph.targets)),
            totals=self.totals,
            positions=np.zeros(visits, np.int64),
            first_child=np.zeros(visits, np.int64),
            moves=np.zeros(visits, np.int64),
            reach=rows(visits),
            own_reach=rows(visits if sampled else 1),
            values=rows(visits),
            scale=rows(1)[0],
            flow=rows(1)[0],
            tails=np.zeros(round_.dice.max() + 2, np.float32),
            random=np.zeros(1, np.dtype(CORE_FIELDS, align=True)),
        )
        self._work.random["rng"] = seed

    def run(self, iterations: int) -> None:
        for _ in range(iterations):
            self.iterations += 1
            _iterate(self.round, self.graph, self._work, self.iterations)


@math_kernel
def _iterate(round_: Round, graph: Graph, work: Work, iteration: int) -> None:
    for learner in range(2):
        rival, visit, count = 1 - learner, 0, 1
        _copy(work.reach[0], round_.chances[rival], round_.num_hands[rival])
        work.own_reach[0] = 1
        while visit < count:
            work.first_child[visit] = count
            if mover_of(graph.keys[work.positions[visit]]) == learner:
                count = _try_moves(round_, graph, work, learner, visit, count)
            else:
                count = _answer(round_, graph, work, rival, visit, count, iteration)
            visit += 1
        work.first_child[count] = count

        for visit in range(count - 1, -1, -1):
            if mover_of(graph.keys[work.positions[visit]]) == learner:
                _learn(graph, work, round_.num_hands[learner], visit, iteration)
            else:
                for child in range(work.first_child[visit], work.first_child[visit + 1]):
                    for hand in range(round_.num_hands[learner]):
                        work.values[visit, hand] += work.values[child, hand]


@inlined_math
def _try_moves(round_: Round, graph: Graph, work: Work, learner: int, visit: int, count: int) -> int:
    """Value the learner's call, and list its raises as visits. Returns the new count of visits."""
    position, hands = work.positions[visit], round_.num_hands[learner]
    first, end = graph.first_move[position], graph.first_move[position + 1]
    reach, values = work.reach[visit], work.values[visit]
    if work.sampled:
        _normalise(work, first, end, hands)
    for move in range(first, end):
        if graph.targets[move] == CALL:
            rung = graph.rungs[position]
            total = mass_where_true(round_, rung, 1 - learner, reach, work.tails, values)
            for hand in range(hands):
                values[hand] = np.float32(total) - 2 * values[hand]
        elif not work.sampled or _samples_move(work, visit, count, move, move == first, hands):
            work.positions[count], work.moves[count] = graph.targets[move], move
            _copy(work.reach[count], reach, round_.num_hands[1 - learner])
            count += 1
    return count


@inlined_math
def _samples_move(work: Work, visit: int, child: int, move: int, is_first: bool, hands: int) -> bool:
    regrets, made = work.regrets[move], is_first
    for hand in range(hands):
        made |= regrets[hand] > 0
    if child + 2 >= len(work.positions) or not (made or uniform(work.random[0]) < work.retry):
        return False
    before, after = work.own_reach[visit], work.own_reach[child]
    for hand in range(hands):
        after[hand] = before[hand] * max(regrets[hand] * work.scale[hand], TREMBLE)
    return True


@inlined_math
def _answer(
    round_: Round, graph: Graph, work: Work, rival: int, visit: int, count: int, iteration: int
) -> int:
    """Split the rival's reach among its moves, and add that to its average strategy."""
    position, hands = work.positions[visit], round_.num_hands[rival]
    first, end = graph.first_move[position], graph.first_move[position + 1]
    reach, values, flow = work.reach[visit], work.values[visit], work.flow
    weight = np.float32(iteration) ** 2
    _normalise(work, first, end, hands)
    values[:] = 0
    own_hands, likelihood = round_.num_hands[1 - rival], ZERO
    for hand in range(own_hands if work.sampled else 0):
        likelihood += work.own_reach[visit, hand] * round_.chances[1 - rival, hand]
    for move in range(first, end):
        regrets, totals, mass = work.regrets[move], work.totals[move], ZERO
        floor = TINY if move == first else ZERO
        for hand in range(hands):
            flow[hand] = reach[hand] * (max(regrets[hand], floor) * work.scale[hand])
            mass += flow[hand]
        if mass < 1e-12:
            continue
        for hand in range(hands):
            totals[hand] += weight * flow[hand]
        if graph.targets[move] == CALL:
            mass_where_true(round_, graph.rungs[position], rival, flow, work.tails, values)
            for hand in range(round_.num_hands[1 - rival]):
                values[hand] = 2 * values[hand] - mass
            continue
        chance = min(1.0, mass * likelihood / work.faint) if work.sampled else 1.0
        if chance == 1 or uniform(work.random[0]) < chance:
            if work.sampled:
                if count + 2 >= len(work.positions):
                    continue
                _copy(work.own_reach[count], work.own_reach[visit], own_hands)
            work.positions[count] = graph.targets[move]
            for hand in range(hands):
                work.reach[count, hand] = flow[hand] / np.float32(chance)
            count += 1
    return count


@inlined_math
def _learn(graph: Graph, work: Work, hands: int, visit: int, iteration: int) -> None:
    position, expected = work.positions[visit], work.flow
    first, end = graph.first_move[position], graph.first_move[position + 1]
    _normalise(work, first, end, hands)
    # The visit itself stands for the call, whose value it holds.
    children = work.first_child[visit]
    start, stop = children - (graph.targets[first] == CALL), work.first_child[visit + 1]
    expected[:] = 0
    for child in range(start, stop):
        move, source = (work.moves[child], child) if child >= children else (first, visit)
        regrets, values = work.regrets[move], work.values[source]
        floor = TINY if move == first else ZERO
        for hand in range(hands):
            expected[hand] += max(regrets[hand], floor) * work.scale[hand] * values[hand]

    # Histories that share a position count by how often the learner plays into each.
    shares = work.own_reach[visit if graph.keys[position] & FORGOT else 0]
    discount = np.float32(1 - 1 / (1 + iteration * np.sqrt(iteration)))
    for child in range(start, stop):
        move, source = (work.moves[child], child) if child >= children else (first, visit)
        regrets, values = work.regrets[move], work.values[source]
        if work.sampled:
            for hand in range(hands):
                regret = regrets[hand] + np.float32(iteration) * shares[hand] * (values[hand] - expected[hand])
                regrets[hand] = regret if regret > 0 else min(regret * np.float32(work.neg), -TINY)
        else:
            for hand in range(hands):
                regret = regrets[hand] + (values[hand] - expected[hand])
                regrets[hand] = regret * discount if regret > 0 else min(regret * HALF, -TINY)
    _copy(work.values[visit], expected, hands)


@inlined_math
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


@inlined_math
def _copy(target: Floats, source: Floats, length: int) -> None:
    for index in range(length):
        target[index] = source[index]
