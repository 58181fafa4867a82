"""Pictures of what a policy does."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure

from dice_envs.agents import Agent, ask
from dice_envs.bluffers.game import BluffersDice
from dice_envs.dwarven import pieces
from dice_envs.game import Game
from dice_envs.runtime.arrays import Floats, Ints
from dice_envs.runtime.core import PLAYING
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.sampling import sample
from dice_training.evaluation.charts import heat_map, new_figure

SAMPLES = 20_000
FEWEST = 20  # samples behind a cell that is shown


def portraits(game: Game, agent: Agent, seed: int) -> list[tuple[Figure, str]]:
    """Figures with their captions."""
    if isinstance(game, BluffersDice):
        game = BluffersDice(**game.option_values() | {"uneven_starts": 0})
        return [_openings(game, agent, seed), _calls(game, agent, seed)]
    return [_first_moves(game, agent, seed)]


def _openings(game: BluffersDice, agent: Agent, seed: int) -> tuple[Figure, str]:
    engine, sides = _dealt(game, SAMPLES, seed), game.options.num_sides
    rows = engine.all_rows
    chances = ask(agent, *engine.observe(rows), engine.describe)[:, :-1].reshape(SAMPLES, -1, sides)
    hands = engine.states["hands"][rows, engine.movers(rows), 1 : sides + 1].astype(np.int64)
    if max(game.options.starting_dice) == 1:
        best = hands.argmax(axis=1)
        kinds, labels = best, [f"a {face}" for face in range(1, sides + 1)]
        meaning = "by its die"
    else:
        counts = hands + (game.options.aces != "plain") * hands[:, :1]
        counts[:, 0] = -1
        best = sides - 1 - counts[:, ::-1].argmax(axis=1)
        held = counts[rows, best]
        present, kinds = np.unique(held * sides + best, return_inverse=True)
        labels = [f"{kind // sides} × {kind % sides + 1}" for kind in present.tolist()]
        meaning = "by the face other than the ace that it holds most of, wild aces included"
    means = _means(chances.reshape(SAMPLES, -1), kinds, len(labels))
    common = ~np.isnan(means[:, 0])
    used = np.flatnonzero(np.nanmax(means, axis=0) >= min(0.02, np.nanmax(means) / 2))
    shown = used[np.argsort(-np.nanmax(means, axis=0)[used], kind="stable")[:36]]
    shown.sort()
    figure, (panel,) = new_figure(1, 1.2 + 0.2 * int(common.sum()))
    names = [game.action_names[bid].removeprefix("bid ").replace("x", "×") for bid in shown]
    heat_map(panel, means[common][:, shown], np.array(labels)[common].tolist(), names)
    panel.set(xlabel="opening bid (quantity × face)", ylabel="hand")
    return figure, f"The agent's opening bid in the first round, in percent, {meaning}."


def _calls(game: BluffersDice, agent: Agent, seed: int) -> tuple[Figure, str]:
    engine, sides = _dealt(game, 400, seed), game.options.num_sides
    deal, bids = engine.states.tobytes(), game.num_actions - 1
    chances = np.full(bids, np.nan)
    for bid in np.flatnonzero(engine.observe(engine.all_rows)[1][0, :-1][: 24 * sides]):
        engine.states.view(np.uint8)[:] = np.frombuffer(deal, np.uint8)
        engine.step(engine.all_rows, np.full(400, bid))
        chances[bid] = ask(agent, *engine.observe(engine.all_rows), engine.describe)[:, -1].mean()
    table = chances.reshape(-1, sides).T[:, :24]
    figure, (panel,) = new_figure(1, 0.9 + 0.28 * sides)
    faces, quantities = (list(map(str, range(1, size + 1))) for size in table.shape)
    heat_map(panel, table, faces, quantities)
    panel.set(xlabel="quantity bid", ylabel="face bid")
    return figure, "The chance, in percent, that the agent calls an opening bid, over 400 hands."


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
    means = _means(np.concatenate(moves), np.digitize(np.concatenate(leads), edges), len(labels))
    figure, (panel,) = new_figure(1, 2.6)
    heat_map(panel, means.T, list(kinds), [label.replace("-", "−") for label in labels])
    panel.set(xlabel="lead over the best rival, in points")
    return figure, "What the agent does with its dice, in percent, over 300 games against itself."


def _self_play(game: Game, agent: Agent, seed: int) -> Iterator[tuple[Engine, Ints, Floats]]:
    engine, random = _dealt(game, 300, seed), np.random.default_rng(seed)
    while len(rows := np.flatnonzero(engine.states["status"] == PLAYING)):
        chances = ask(agent, *engine.observe(rows), lambda row: engine.describe(rows[row]))
        yield engine, rows, chances
        engine.step(rows, sample(chances, random.random(len(rows))))


def _dealt(game: Game, count: int, seed: int) -> Engine:
    engine = Engine(game, count, seed)
    engine.start(engine.all_rows)
    return engine


def _means(values: Floats, groups: Ints, count: int) -> Floats:
    """[group, column], with NaN for a group of too few samples."""
    sums, sizes = np.zeros((count, values.shape[1])), np.bincount(groups, minlength=count)
    np.add.at(sums, groups, values)
    return sums / np.where(sizes >= FEWEST, sizes, np.nan)[:, None]
