"""The solver and matches, beside OpenSpiel."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from dice_envs.bluffers.game import BluffersDice
from dice_training.agents.shipped import load_pretrained
from dice_training.bench.jobs import open_spiel_job
from dice_training.bench.measure import Row, compare, rates
from dice_training.evaluation.matches import play_match
from dice_training.games.bluffers.solvers.cfr import Solver
from dice_training.games.bluffers.solvers.round import make_round
from dice_training.games.bluffers.solvers.solve import judge

GOAL, CHECK_EVERY = 0.001, 10


def solving(seconds: float) -> Iterator[Row]:
    import pyspiel

    game = BluffersDice(num_dice=1, single_round=True, aces="wild_high")

    def our_solver() -> Solver:
        return Solver(make_round(game, (1, 1)))

    our_solver().iterate()
    ours = _time_to_goal(
        our_solver, Solver.iterate, lambda solver: judge(game, solver)[1].exploitability
    )
    peers_game = pyspiel.load_game("liars_dice")
    peer = _time_to_goal(
        lambda: pyspiel.CFRPlusSolver(peers_game),
        lambda solver: solver.evaluate_and_update_policy(),
        lambda solver: pyspiel.exploitability(peers_game, solver.average_policy()),
    )
    title = f"solving one die to {GOAL} v OpenSpiel's CFR+"
    yield Row(title, ours, peer, "s", peer / ours, "≥ 50", "measuring exploitability is not timed")


def matches(seconds: float) -> Iterator[Row]:
    game = BluffersDice()
    agent = load_pretrained(game, version=0)  # a plain network, as most that users train are
    work = {
        "match": lambda: play_match(game, agent, "probabilistic", 8192).games,
        "open_spiel": open_spiel_job(),
    }
    speed = rates(work, seconds)
    note = "the peer's figure is 5,000 games for each 100,000 of OpenSpiel's decisions"
    title = "match, pretrained-v0 v probabilistic"
    yield compare(title, speed["match"], speed["open_spiel"] / 20, "games/s", "≥ 1", note)


def _time_to_goal(
    make: Callable[[], Any], iterate: Callable[[Any], object], measure: Callable[[Any], float]
) -> float:
    started = time.perf_counter()
    solver = make()
    taken = time.perf_counter() - started
    while True:
        started = time.perf_counter()
        for _ in range(CHECK_EVERY):
            iterate(solver)
        taken += time.perf_counter() - started
        if measure(solver) <= GOAL:
            return taken
