"""The training settings that suit each table."""

from typing import Any

from dice_envs.game import Game

# The share of the games, by number of players. The population costs soundness, so each table gets
# as little as it needs. A larger table needs more, since the learner has only one of its seats.
POPULATION, LARGE_TABLES_POPULATION = {3: 0.3, 4: 0.35, 5: 0.6, 6: 0.8}, 0.9
# At least. Under these rules self-play does worse against low bidders, and seeds differ more.
PERUDO_POPULATION, PERUDO_STEPS = 0.6, 12_000_000
ROLLOUT_ROWS, GAMES = 16_384, 2048


def config_defaults(game: Game) -> dict[str, Any]:
    """Two players have an equilibrium to aim at. With more, self-play settles on one style."""
    defaults: dict[str, Any] = {
        "ppo": {"gae_lambda": 0.6},
        "selfplay": {"by_round": True, "magnet_coef": 0.05},
        "evaluation": {"against": ["probabilistic", "bluffer"]},
    }
    if (players := game.num_players) == 2:
        return defaults
    population = POPULATION.get(players, LARGE_TABLES_POPULATION)
    steps = min(14_000_000, max(7_000_000, 1_800_000 * players))
    if game.options.aces == "perudo":
        population, steps = max(population, PERUDO_POPULATION), max(steps, PERUDO_STEPS)
    defaults["selfplay"]["population"] = population
    learners_part = 1 - population + population / players  # of all the decisions
    defaults["ppo"] |= {
        "network": "by_face",
        "net_arch": [32, 32],
        "ent_coef": 0.04,
        "final_ent_fraction": 0.1,
        "batch_size": 4096,
        "n_envs": GAMES,
        "n_steps": round(ROLLOUT_ROWS / GAMES / learners_part),
    }
    return defaults | {"total_steps": steps}
