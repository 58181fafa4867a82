"""Elo-scale ratings from the matches of a tournament, by `choix`'s Bradley-Terry fit."""

import math
from collections.abc import Mapping

import choix
import numpy as np

from dice_envs.runtime.arrays import Floats
from dice_training.evaluation.matches import MatchResult

ELO_PER_LOG_ODDS = 400 / math.log(10)
RESAMPLES = 400
PRIOR_WINS = 0.5  # for each side of each match, which keeps an unbeaten agent's rating finite


def rate(
    matches: Mapping[tuple[int, int], MatchResult], num_agents: int, players: int, seed: int
) -> tuple[Floats, Floats]:
    """Ratings that average zero, and their 95% intervals [agent, 2], from resampling the groups.

    All matches share their rolls, so one draw of groups serves them all. An agent that finished
    no game, in either role, has NaN.
    """
    rated = sorted(
        {agent for pair, match in matches.items() if match.finished.any() for agent in pair}
    )
    ratings, intervals = np.full(num_agents, np.nan), np.full((num_agents, 2), np.nan)
    among_rated = {
        (rated.index(one), rated.index(others)): match
        for (one, others), match in matches.items()
        if one in rated and others in rated
    }
    if rated:
        ratings[rated], intervals[rated] = _fit(among_rated, len(rated), players, seed)
    return ratings, intervals


def _fit(
    matches: Mapping[tuple[int, int], MatchResult], num_agents: int, players: int, seed: int
) -> tuple[Floats, Floats]:
    totals = np.array(
        [
            [np.bincount(match.groups, weights) for weights in (match.shares, match.finished)]
            for match in matches.values()
        ]
    )
    groups = totals.shape[2]

    def fit(counts: Floats) -> Floats:
        wins = np.zeros((num_agents, num_agents))
        for (one, others), (won, played) in zip(matches, totals @ counts, strict=True):
            # The others hold all seats but one, and an even match gives them as many more wins.
            wins[one, others] += won + PRIOR_WINS
            wins[others, one] += (played - won) / (players - 1) + PRIOR_WINS
        ratings: Floats = choix.ilsr_pairwise_dense(wins, max_iter=10_000, tol=1e-6)
        return ELO_PER_LOG_ODDS * (ratings - ratings.mean())

    random = np.random.default_rng(seed)
    draws = (random.integers(groups, size=groups) for _ in range(RESAMPLES))
    resampled = [fit(np.bincount(draw, minlength=groups).astype(float)) for draw in draws]
    return fit(np.ones(groups)), np.percentile(resampled, (2.5, 97.5), axis=0).T
