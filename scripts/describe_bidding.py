"""How `expert` opens and calls in the first round of Bluffer's Dice, against itself."""

import numpy as np

from dice_envs.bluffers.game import BluffersDice
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.sampling import sample
from dice_training import load_agent

ROUNDS = 20_000
ODDS = np.array([0, 0.15, 0.4, 1.01])  # that the standing bid holds, given one's own dice


def describe(game: BluffersDice) -> None:
    agent, engine = load_agent("expert", game), Engine(game, ROUNDS, seed=2026)
    rows, random = engine.all_rows, np.random.default_rng(2026)
    engine.start(rows)
    odds, calls = [], []
    while len(rows):
        observations, masks = engine.observe(rows)
        actions = sample(agent.probabilities(observations, masks), random.random(len(rows)))
        called = actions == game.num_actions - 1
        if masks[:, -1].any():
            odds.append(observations[:, game.layout["bid_odds"].start])
            calls.append(called)
        else:
            quantities, faces = np.divmod(actions, 6)
            held = observations[:, game.layout["matches"]].reshape(ROUNDS, 6, -1).sum(axis=2)
            on_best = np.mean(held[rows, faces] == held.max(axis=1))
            shares = enumerate(np.bincount(quantities) / ROUNDS, 1)
            print(
                "  opens with", ", ".join(f"{n}: {part:.0%}" for n, part in shares if part > 0.005)
            )
            print(f"  on a face that it holds most of: {on_best:.0%}")
        engine.step(rows, actions)
        rows = rows[~called]
    seen, _ = np.histogram(np.concatenate(odds), ODDS)
    called, _ = np.histogram(np.concatenate(odds)[np.concatenate(calls)], ODDS)
    rates = zip(ODDS, called / seen, strict=False)
    print("  calls, by the bid's odds:", ", ".join(f"from {low:.0%}: {p:.0%}" for low, p in rates))
    print(f"  bids in a round: {seen.sum() / ROUNDS:.1f}")


if __name__ == "__main__":
    for players in (2, 4, 6):
        print(players, "players")
        describe(BluffersDice(num_players=players))
