"""Solve the small rounds of two-player Bluffer's Dice for `expert`.

Rounds of up to three dice are solved in full. Larger ones are solved as if a call were forced
after some number of bids, and `pretrained` plays on from there. Such a table is kept only if a
best response hurts it less than it hurts `pretrained`.
"""

import math
import time

from dice_envs.bluffers.game import BluffersDice
from dice_envs.game import Agent
from dice_training.shipped import EXPERT_TABLES, load_pretrained
from dice_training.solvers.best_response import BestResponse
from dice_training.solvers.cfr import Solver
from dice_training.solvers.round import make_round
from dice_training.solvers.strategy import Dice, StrategyAgent, Table, make_table

# For each round: the most bids, and the iterations.
PLANS: dict[Dice, tuple[int | None, int]] = {
    (1, 1): (None, 2000),
    (2, 1): (None, 200),
    (2, 2): (8, 100),
    (3, 1): (7, 100),
    (3, 2): (6, 80),
    (4, 1): (5, 80),
    (3, 3): (5, 80),
}
JUDGING_SECONDS = 2.0


def solve_table(game: BluffersDice, dice: Dice, most_bids: int | None, iterations: int) -> Table:
    solver = Solver(make_round(game, dice), most_bids)
    for _ in range(iterations):
        solver.iterate()
    return make_table(solver, 64, 1e-3) if most_bids else make_table(solver, 1024, 1e-5)


def exploitability(game: BluffersDice, agent: Agent, dice: Dice) -> float:
    total = -1.0
    for responder in (0, 1):
        search = BestResponse(game, agent, dice, responder)
        search.deepen(math.inf)
        deadline = time.monotonic() + JUDGING_SECONDS
        while not search.exact and time.monotonic() < deadline:
            search.deepen(deadline)
        total += search.win_chance
    return total


def main() -> None:
    game, tables = BluffersDice(), {}
    network = load_pretrained(game)
    for pair, plan in PLANS.items():
        for dice in dict.fromkeys((pair, pair[::-1])):
            table = solve_table(game, dice, *plan)
            tabular = StrategyAgent(game, {dice: table}, fallback=network)
            gains = [exploitability(game, agent, dice) for agent in (tabular, network)]
            print(
                f"{dice[0]} v {dice[1]}: table {gains[0]:.4f}, network {gains[1]:.4f}", flush=True
            )
            if gains[0] < gains[1]:
                tables[dice] = table
    StrategyAgent(game, tables).save(EXPERT_TABLES)


if __name__ == "__main__":
    main()
