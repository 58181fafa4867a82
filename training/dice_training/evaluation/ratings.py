"""Elo-scale ratings from the matches of a tournament, by a Bradley-Terry fit."""

import math
from collections.abc import Mapping

import numpy as np

from dice_envs.runtime.arrays import Floats
from dice_training.evaluation.matches import MatchResult
from dice_training.intervals import Z, t_quantile

ELO_PER_LOG_ODDS = 400 / math.log(10)
PRIOR_WINS = 0.5  # for each side of each match, which keeps an unbeaten agent's rating finite
PRIOR_GROUPS = 0.3  # for each agent, in each resample
RESAMPLES, AT_ONCE = 400, 25


def rate(
    matches: Mapping[tuple[int, int], MatchResult], num_agents: int, players: int, seed: int
) -> tuple[Floats, Floats]:
    """Ratings that average zero, and their 95% intervals [agent, 2].

    The intervals come from a Bayesian bootstrap over the groups of games that share their rolls.
    Each resample also gives every agent a few imaginary wins, so an agent that won every game
    still has a wide interval. Its far end says only that the games set no limit on that side. With
    few groups, the intervals are widened as Student's t is.

    Unfinished games are left out. An agent that finished no game, in either role, has NaN.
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
        ratings[rated], intervals[rated] = _rate(among_rated, len(rated), players, seed)
    return ratings, intervals


def _rate(
    matches: Mapping[tuple[int, int], MatchResult], num_agents: int, players: int, seed: int
) -> tuple[Floats, Floats]:
    groups = 1 + max(int(match.groups.max()) for match in matches.values())
    wins, met = np.zeros((num_agents, num_agents, groups)), np.zeros((num_agents, num_agents))
    for (one, others), match in matches.items():
        wins[one, others] += np.bincount(match.groups, match.shares, groups)
        # The others hold all seats but one, and an even match gives them as many more wins.
        lost = np.bincount(match.groups, match.finished - match.shares, groups)
        wins[others, one] += lost / (players - 1)
        met[[one, others], [others, one]] += 1
    ratings = bradley_terry(wins.sum(axis=2)[None] + PRIOR_WINS * met)[0]

    # All matches share their rolls, so one weight for each group serves them all.
    random = np.random.default_rng(seed)
    weights = (random.exponential(size=(groups, AT_ONCE)) for _ in range(RESAMPLES // AT_ONCE))
    resampled = np.moveaxis(np.concatenate([wins @ each for each in weights], axis=2), 2, 0)
    # The prior is spread over an agent's rivals, so that it does not grow with their number.
    imaginary = random.gamma(PRIOR_GROUPS / (num_agents - 1), size=resampled.shape) + 1e-6
    fits = bradley_terry(resampled + 2 * met * imaginary)
    low, middle, high = np.percentile(fits, (2.5, 50, 97.5), axis=0, method="weibull")
    freedom = max(groups - 1, 2)
    widening = t_quantile(freedom) / Z * math.sqrt(1 + 2 / freedom)
    low, high = (middle + widening * (end - middle) for end in (low, high))
    return ratings, np.column_stack([np.minimum(low, ratings), np.maximum(high, ratings)])


def bradley_terry(wins: Floats) -> Floats:
    """The maximum-likelihood Elo ratings for each table of wins [table, winner, loser].

    Newton's method fits all the tables at once, where a library would fit them one by one.
    """
    games, identity = wins + wins.mT, np.eye(wins.shape[1])
    ratings, active = np.zeros(wins.shape[:2]), np.arange(len(wins))
    for _ in range(200):
        now = ratings[active]
        chances = 1 / (1 + np.exp(now[:, None] - now[:, :, None]))
        expected = games[active] * chances
        variances = expected * chances.mT
        # Adding 1 to the Hessian holds the mean of the ratings at zero.
        hessian = identity * variances.sum(axis=2, keepdims=True) - variances + 1
        step = np.linalg.solve(hessian, (wins[active] - expected).sum(axis=2, keepdims=True))
        size = np.abs(step).max(axis=1)
        ratings[active] += step[..., 0] / np.maximum(size, 1)  # a longer step may overshoot
        if not len(active := active[size[:, 0] > 1e-3]):
            break
    return ELO_PER_LOG_ODDS * ratings
