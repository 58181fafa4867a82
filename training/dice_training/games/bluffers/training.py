"""The training settings that suit each table."""

from typing import Any

from dice_envs.game import Game

# The share of the games, by number of players. The population costs soundness, so each table gets
# as little as it needs. A larger table needs more, since the learner has only one of its seats.
POPULATION, LARGE_TABLES_POPULATION = {2: 0.0, 3: 0.3, 4: 0.35, 5: 0.6, 6: 0.8}, 0.9
# The next three are at least that. A memory is of use only among opponents who differ.
MEMORY_POPULATION = {2: 0.3, 3: 0.35, 4: 0.4}
PERUDO_POPULATION = 0.6  # under these rules, self-play does worse against low bidders
REGULARISED_POPULATION = 0.15  # so mixed a policy would otherwise barely beat the bots
ROLLOUT_ROWS, GAMES = 16_384, 2048


def config_defaults(game: Game) -> dict[str, Any]:
    """Two players have an equilibrium to aim at. With more, self-play settles on one style."""
    defaults: dict[str, Any] = {
        "ppo": {"gae_lambda": 0.6},
        "selfplay": {"by_round": True, "magnet_coef": 0.05, "population": _population(game)},
        "evaluation": {"against": ["probabilistic", "bluffer"]},
    }
    if game.num_players > 2:
        rollout = _rollout(game, _population(game))
        defaults["ppo"] |= {"ent_coef": 0.04, "final_ent_fraction": 0.1, **rollout}
        defaults["total_steps"] = _steps(game)
    return defaults


def network_defaults(game: Game) -> dict[str, Any]:
    """An exploiter gains most from rare moves and from rounds with few dice, so both are practised.

    `by_face` does not read `history`, which with two players a plain network can learn from.
    """
    if (is_duel := game.num_players == 2) and game.options.history:
        return {}
    shape = {"network": "by_face", "net_arch": [32, 32]}
    if game.num_players > max(POPULATION):  # there, so mixed a policy barely beats the best bot
        return {"ppo": shape}
    population = max(_population(game), REGULARISED_POPULATION)
    return {
        "total_steps": _steps(game),
        "ppo": {
            **shape,
            "ent_coef": 0.2 if is_duel else 0.1,
            "barrier_coef": 0.02 if is_duel else 0.01,
            "final_ent_fraction": 0.15,
            "gae_lambda": 0.8,
            **_rollout(game, population),
        },
        "selfplay": {
            "population": population,
            "uneven_starts": 0.0
            if game.options.single_round or game.options.uneven_starts
            else 0.8,
            "magnet_coef": 0.1,
            "averaging_rate": 0.03,
        },
    }


def _population(game: Game) -> float:
    players, options = game.num_players, game.options
    return max(
        POPULATION.get(players, LARGE_TABLES_POPULATION),
        MEMORY_POPULATION.get(players, 0.0) * bool(options.memory or options.history),
        PERUDO_POPULATION * (options.aces == "perudo" and players > 2),
    )


def _steps(game: Game) -> int:
    return min(18_000_000, max(10_000_000, 3_000_000 * game.num_players))


def _rollout(game: Game, population: float) -> dict[str, int]:
    learners_part = 1 - population + population / game.num_players  # of all the decisions
    n_steps = round(ROLLOUT_ROWS / GAMES / learners_part)
    return {"batch_size": 4096, "n_envs": GAMES, "n_steps": n_steps}
