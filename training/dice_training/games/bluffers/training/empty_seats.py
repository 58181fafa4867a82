"""A smaller table within a larger one: the last seats start without dice."""

from dice_envs.bluffers.rules import reset_places_and_palifico, start_round
from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Ints, Records
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.rng import below


def keep_seats(engine: Engine, rows: Ints, players: Ints) -> None:
    _keep_seats(engine.states, engine.game.rules, rows, players)


@kernel
def _keep_seats(states: Records, all_rules: Records, rows: Ints, players: Ints) -> None:
    for i in range(len(rows)):
        game, rules = states[rows[i]], all_rules[0]
        game.dice_counts[players[i] :] = 0
        reset_places_and_palifico(game, rules)
        start_round(game, rules, below(game, players[i]))
