"""The training settings, and what keeps self-play from settling on games in which nobody mines.

Mining gives gems to whoever rolls the right set next, so a policy can learn to leave it to others.
Games then last until their turns run out, take over the rollouts, and pay their penalty too late
to teach anything. Random starts keep every stage of the game in the rollouts, and a stalled game
ends early, as a loss for every seat.
"""

from typing import Any

import numpy as np

from dice_envs.dwarven.pieces import NUM_COLOURS
from dice_envs.dwarven.rules import mine_at_random, total
from dice_envs.game import Game
from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Bools, Ints, Records
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.rng import below, uniform

TURNS_PER_GEM = 0.2, 0.6  # the range of the pace at which games are mined


def config_defaults(game: Game) -> dict[str, Any]:
    """Discounting and lasting shaping make a policy take points that self-play leaves lying.

    With two players, whatever one leaves the other gets, so the win itself teaches most of that.
    """
    gamma, shaping = (0.995, 0.7) if game.num_players == 2 else (0.97, 1.5)
    return {
        "total_steps": 8_000_000,
        "ppo": {
            "batch_size": 2048,
            "ent_coef": 0.02,
            "final_ent_fraction": 0.15,
            "gamma": gamma,
            "gae_lambda": 0.45,
        },
        "selfplay": {
            "shaping": shaping,
            "shaping_part": None,
            "waiting_values": True,
            "uneven_starts": 0.5,
            "max_idle_turns": 8,
        },
        "evaluation": {"against": ["greedy", "raider"]},
    }


def start_at_random(engine: Engine, rows: Ints) -> None:
    """Move games that have just started to a random later position."""
    _start_at_random(engine.states, engine.game.rules, rows)


def find_stalled_games(engine: Engine, marks: Ints, most_turns: int) -> Bools:
    """True for each game in which nobody has mined for that many turns."""
    stalled = np.zeros(len(marks), np.bool_)
    _find_stalled_games(engine.states, marks, most_turns, stalled)
    return stalled


@kernel
def _start_at_random(states: Records, all_rules: Records, rows: Ints) -> None:
    for row in rows:
        game, rules = states[row], all_rules[0]
        mined = below(game, rules.num_gems)
        mine_at_random(game, mined)
        for colour in range(NUM_COLOURS):
            taken = game.table[colour] - int(uniform(game) ** 2 * (game.table[colour] + 1))
            game.table[colour] -= taken
            while taken > 0:  # in lumps, as captures are made
                lump = 1 + below(game, taken)
                game.gems[below(game, rules.num_players), colour] += lump
                taken -= lump
        slowest, fastest = TURNS_PER_GEM[1], TURNS_PER_GEM[0]
        turn = int(mined * (fastest + (slowest - fastest) * uniform(game)))
        game.turn = min(turn, rules.max_turns * mined // rules.num_gems)


@kernel
def _find_stalled_games(states: Records, marks: Ints, most_turns: int, stalled: Bools) -> None:
    """A game's `marks` are the number of gems in its bag, and the turn of its last change."""
    for row in range(len(states)):
        left, turn = total(states[row].bag), states[row].turn
        if left != marks[row, 0]:
            marks[row, 0], marks[row, 1] = left, turn
        stalled[row] = turn - marks[row, 1] > most_turns
