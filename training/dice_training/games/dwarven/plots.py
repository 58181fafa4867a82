"""Policy plots for Dwarven Dice."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure

from dice_envs.agents import Agent, ask
from dice_envs.dwarven import pieces
from dice_envs.game import Game
from dice_envs.runtime.arrays import Floats, Ints
from dice_envs.runtime.core import PLAYING
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.sampling import sample
from dice_training.figures import dealt, group_means, heat_map


def policy_plots(game: Game, agent: Agent, seed: int) -> list[tuple[Figure, str]]:
    return [_first_moves(game, agent, seed)]


def _first_moves(game: Game, agent: Agent, seed: int) -> tuple[Figure, str]:
    kinds = {
        "reroll": slice(pieces.SPEND_BEER, pieces.SPEND_AXE),
        "mine": slice(pieces.SPEND_AXE, pieces.COMMIT),
        "commit": slice(pieces.COMMIT, pieces.KEEP),
        "challenge": slice(pieces.CHALLENGE, None),
        "pass": slice(pieces.PASS, pieces.CHALLENGE),
    }
    leads, moves = [], []
    for engine, rows, chances in _self_play(game, agent, seed):
        points = engine.states["gems"][rows, : game.num_players] @ pieces.POINTS
        is_mover = np.arange(game.num_players) == engine.movers(rows)[:, None]
        lead = points[is_mover] - np.where(is_mover, -1, points).max(axis=1)
        spending = engine.states["phase"][rows] == pieces.SPENDING
        leads.append(lead[spending])
        moves.append(np.stack([chances[spending, ids].sum(axis=1) for ids in kinds.values()], 1))
    edges = [-120, -80, -40, -15, 0, 15, 40, 80, 120]
    labels = [
        f"< {edges[0]}",
        *(f"{low} to {high - 1}" for low, high in pairwise(edges)),
        f"≥ {edges[-1]}",
    ]
    means = group_means(
        np.concatenate(moves), np.digitize(np.concatenate(leads), edges), len(labels)
    )
    labels = [label.replace("-", "−") for label in labels]
    figure = heat_map(means, labels, list(kinds), "move", "lead over the best rival, in points")
    figure.set_label("moves")
    caption = "What the agent does with its dice, in percent, over 300 games against itself."
    return figure, caption + " Grey leads were too rare to tell." * bool(np.isnan(means).any())


def _self_play(game: Game, agent: Agent, seed: int) -> Iterator[tuple[Engine, Ints, Floats]]:
    engine, random = dealt(game, 300, seed), np.random.default_rng(seed)
    while len(rows := np.flatnonzero(engine.states["status"] == PLAYING)):
        chances = ask(agent, *engine.observe(rows), lambda row: engine.describe(rows[row]))
        yield engine, rows, chances
        engine.step(rows, sample(chances, random.random(len(rows))))
