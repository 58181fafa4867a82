"""Equilibria of two-player Bluffer's Dice, round by round."""

import math
import time
from collections.abc import Callable
from itertools import product

from dice_envs.bluffers.game import BluffersDice
from dice_envs.bluffers.posterior import count_hands
from dice_envs.errors import advice
from dice_envs.game import Game
from dice_training.games.bluffers.solvers.best_response import BestResponse
from dice_training.games.bluffers.solvers.cfr import Solver
from dice_training.games.bluffers.solvers.round import make_round, raise_table, two_player_game
from dice_training.games.bluffers.solvers.strategy import Dice, StrategyAgent, Table, make_table
from dice_training.games.bluffers.solvers.tree import MOST_RUNGS, count_positions
from dice_training.games.results import Progress, RoundSolution, Solution
from dice_training.machine import check_memory

FIRST_CHECK, CHECK_GROWTH = 50, 1.4  # iterations
BYTES_PER_POSITION, BYTES_PER_POSITION_AND_HAND = 120, 56


def solve(source: Game, target: float, seconds: float, progress: Progress) -> Solution:
    """Solve every round that the game can reach, each to `target` or for at most `seconds`."""
    game = two_player_game(source, "the solver")
    rounds = _reachable_rounds(game)
    _check_size(game, rounds[0])
    tables, solutions = {}, []
    for index, dice in enumerate(rounds):

        def report(done: float, index: int = index) -> None:
            progress((index + done) / len(rounds))

        tables[dice], solution = solve_round(game, dice, target, seconds, report)
        solutions.append(solution)
    return Solution(StrategyAgent(game, tables, "equilibrium"), solutions)


def solve_round(
    game: BluffersDice, dice: Dice, target: float, seconds: float, report: Callable[[float], object]
) -> tuple[Table, RoundSolution]:
    solver = Solver(make_round(game, dice))
    solver.iterate()
    deadline, next_check = time.monotonic() + seconds, FIRST_CHECK
    while True:
        while solver.iterations < next_check and time.monotonic() < deadline:
            solver.iterate()
        table, solution = judge(game, solver)
        if solution.exploitability <= target or time.monotonic() >= deadline:
            return table, solution
        report(math.log(solution.exploitability) / math.log(min(target, 0.5)))
        next_check = int(next_check * CHECK_GROWTH)


def judge(game: BluffersDice, solver: Solver) -> tuple[Table, RoundSolution]:
    """The average strategy as it would be saved, measured by exact best responses."""
    opener, other = solver.round.dice.tolist()
    table = make_table(solver, steps=2**16 - 1, rarest=1e-8)
    agent = StrategyAgent(game, {(opener, other): table})
    first, second = (BestResponse(game, agent, (opener, other), seat).solve() for seat in (0, 1))
    gap = max(0.0, first + second - 1)
    return table, RoundSolution((opener, other), first - second, gap, solver.iterations)


def _reachable_rounds(game: BluffersDice) -> list[Dice]:
    first, second = game.options.starting_dice
    counts = [(first, second)]
    if game.options.uneven_starts or not game.options.single_round:
        counts = list(product(range(first, 0, -1), range(second, 0, -1)))
    return list(dict.fromkeys(dice for pair in counts for dice in (pair, pair[::-1])))


def _check_size(game: BluffersDice, dice: Dice) -> None:
    raises = raise_table(game, sum(dice))
    hands = count_hands(max(dice), game.options.num_sides)
    task = f"solving {dice[0]} v {dice[1]} dice"
    remedy = f"use fewer, as with {advice('num_dice=1', '--set env.num_dice=1')}"
    needed = count_positions(raises) * (BYTES_PER_POSITION + hands * BYTES_PER_POSITION_AND_HAND)
    check_memory(needed, task, remedy)
    if raises.shape[1] > MOST_RUNGS:
        raise ValueError(f"{task} takes {raises.shape[1]} bids, over {MOST_RUNGS}; {remedy}")
