"""Solve every round of two-player Bluffer's Dice for `expert`, and store the tables."""

from itertools import product

from dice_envs.bluffers.game import BluffersDice
from dice_training.games.bluffers.agents.expert import EXPERT_TABLES
from dice_training.games.bluffers.solvers.cfr import Solver
from dice_training.games.bluffers.solvers.restricted_cfr import grow_table
from dice_training.games.bluffers.solvers.round import make_round
from dice_training.games.bluffers.solvers.strategy import Dice, StrategyAgent, Table, make_table

FULL_ITERATIONS = {2: 2000, 3: 300}  # by the dice in play, for the rounds that are solved in full


def solve_table(game: BluffersDice, dice: Dice) -> Table:
    round_ = make_round(game, dice)
    if sum(dice) not in FULL_ITERATIONS:
        return grow_table(round_, size=200 * (dice[0] * dice[1] + 1), steps=64, rarest=2e-3)
    solver = Solver(round_)
    solver.iterate(FULL_ITERATIONS[sum(dice)])
    return make_table(solver, steps=1024, rarest=1e-5)


def main() -> None:
    game, tables = BluffersDice(), {}
    for dice in product(range(1, 6), range(1, 6)):
        tables[dice] = solve_table(game, dice)
        print(f"{dice[0]} v {dice[1]}: {len(tables[dice].keys):,} rows", flush=True)
    StrategyAgent(game, tables).save(EXPERT_TABLES)


if __name__ == "__main__":
    main()
