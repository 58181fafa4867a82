"""Policy plots for Bluffer's Dice."""

import numpy as np
from matplotlib.figure import Figure

from dice_envs.agents import Agent, ask
from dice_envs.bluffers.game import BluffersDice
from dice_training.figures import dealt, group_means, heat_map

SAMPLES = 20_000
MOST_COLUMNS = 24  # that a page's width has room for


def policy_plots(game: BluffersDice, agent: Agent, seed: int) -> list[tuple[Figure, str]]:
    game = game.with_options(uneven_starts=0)
    return [_openings(game, agent, seed), _calls(game, agent, seed)]


def _openings(game: BluffersDice, agent: Agent, seed: int) -> tuple[Figure, str]:
    engine, sides = dealt(game, SAMPLES, seed), game.options.num_sides
    rows = engine.all_rows
    chances = ask(agent, *engine.observe(rows), engine.describe)[:, : game.options.num_bids]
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
    means = group_means(chances, kinds, len(labels))
    common = ~np.isnan(means[:, 0])
    used = np.flatnonzero(np.nanmax(means, axis=0) >= min(0.02, np.nanmax(means) / 2))
    shown = used[np.argsort(-np.nanmax(means, axis=0)[used], kind="stable")[:MOST_COLUMNS]]
    shown.sort()
    names = [game.action_names[bid].removeprefix("bid ").replace("x", "×") for bid in shown]
    hand_names, across = np.array(labels)[common].tolist(), "opening bid (quantity × face)"
    figure = heat_map(means[common][:, shown], hand_names, names, across, "hand")
    figure.set_label("opening-bids")
    covered = chances[:, shown].sum(axis=1).mean()
    return figure, (
        f"The agent's opening bid in the first round, in percent, {meaning}. "
        f"The bids shown are its likeliest, and make up {covered:.0%} of its openings."
    )


def _calls(game: BluffersDice, agent: Agent, seed: int) -> tuple[Figure, str]:
    engine, sides = dealt(game, 400, seed), game.options.num_sides
    deal, bids = engine.states.tobytes(), game.options.num_bids
    chances = np.full(bids, np.nan)
    for bid in np.flatnonzero(engine.observe(engine.all_rows)[1][0, :bids][: MOST_COLUMNS * sides]):
        engine.states.view(np.uint8)[:] = np.frombuffer(deal, np.uint8)
        engine.step(engine.all_rows, np.full(400, bid))
        chances[bid] = ask(agent, *engine.observe(engine.all_rows), engine.describe)[:, -1].mean()
    table = chances.reshape(-1, sides).T[:, :MOST_COLUMNS]
    faces, quantities = (list(map(str, range(1, size + 1))) for size in table.shape)
    figure = heat_map(table, faces, quantities, "quantity bid", "face bid")
    figure.set_label("calls")
    caption = "The chance, in percent, that the agent calls an opening bid, over 400 hands."
    return figure, caption + " Grey bids cannot open." * bool(np.isnan(table).any())
