"""95% intervals: for win rates, and for means over seeds."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np
from scipy.special import betaincinv, stdtrit

from dice_envs.runtime.arrays import Floats, Ints

Key = TypeVar("Key")

Z = 1.959964
FEW = 30  # wins or losses. With only one or two, Wilson's interval covers as little as 85%.


def win_interval(shares: Floats, groups: Ints) -> tuple[float, float]:
    """A binomial interval, for as many independent games as these are worth.

    Games in one group share their rolls. The effective number of games comes from the spread
    between groups, so pairing narrows the interval just as far as it removes luck. Two imaginary
    groups, one won and one lost, keep a small or lucky sample from claiming to have no spread.
    """
    sizes, wins = np.bincount(groups), np.bincount(groups, shares)
    padded_sizes = np.append(sizes, [sizes.max()] * 2)
    padded_wins = np.append(wins, [0, sizes.max()])
    centre = padded_wins.sum() / padded_sizes.sum()
    spread = np.square(padded_wins - centre * padded_sizes).sum()
    games = centre * (1 - centre) * padded_sizes.sum() * sizes.sum() / spread
    rate = float(np.clip(shares.mean(), 0, 1))
    if shares.min() < 0 or shares.max() > 1:
        # An exploiter's scores have no bounds, so allow for the error in their spread, as t does.
        t = t_quantile(max(len(sizes) - 1, 1))
        games *= (Z / t) ** 2
        if not 0.05 < rate < 0.95:
            # Near 0 or 1 they still have a spread, which no number of wins and losses can mimic.
            margin = t * math.sqrt(spread) / sizes.sum()
            return max(0.0, min(rate, centre) - margin), min(1.0, max(rate, centre) + margin)
    return binomial_interval(rate, float(games))


def binomial_interval(rate: float, games: float) -> tuple[float, float]:
    """Wilson's interval, or Clopper and Pearson's exact one where wins or losses are few."""
    wins, losses = rate * games, (1 - rate) * games
    if min(wins, losses) < FEW:
        low = betaincinv(wins, losses + 1, 0.025) if wins > 0 else 0
        high = betaincinv(wins + 1, losses, 0.975) if losses > 0 else 1
        return float(low), float(high)
    pull = Z**2 / games
    middle = (rate + pull / 2) / (1 + pull)
    margin = Z * math.sqrt(rate * (1 - rate) / games + pull / (4 * games)) / (1 + pull)
    return middle - margin, middle + margin


def combined_interval(
    scores: Mapping[Key, Sequence[float]], combine: Callable[[dict[Key, float]], float]
) -> tuple[float, float]:
    """The interval of a win rate that rises with several others, as a game's does with its rounds'.

    The parts' mean, weighted by their influence, gets a binomial interval. All the parts are then
    moved as far as each end of that, and combined.
    """
    if not scores:
        return combine({}), combine({})
    sizes = np.array([len(each) for each in scores.values()])
    means = np.clip([np.mean(each) for each in scores.values()], 0, 1)

    def combined(rates: Floats) -> float:
        return combine(dict(zip(scores, rates.tolist(), strict=True)))

    # Imaginary wins and losses keep a lucky part from hiding the others, or from having no spread.
    padded = (sizes * means + 0.5) / (sizes + 1)
    weights = np.array([combined(padded + 1e-3 * part) for part in np.eye(len(sizes))])
    weights = np.abs(weights - combined(padded)) + 1e-15
    weights /= weights.sum()
    squares = sum(len(each) * np.var(each) for each in scores.values())
    variance = (squares + 0.5) / (2 + np.sum(sizes - 1)) * np.sum(weights**2 / sizes)
    mean = min(1.0, weights @ means)
    centre = (sizes.sum() * mean + 1) / (sizes.sum() + 2)
    low, high = binomial_interval(mean, centre * (1 - centre) / variance)
    lowest = means * low / mean if mean > 0 else means
    highest = 1 - (1 - means) * (1 - high) / (1 - mean) if mean < 1 else means
    return combined(lowest), combined(highest)


def paired_margin(parts: Sequence[tuple[Floats, Ints]], weights: Sequence[float]) -> float:
    """Half the width of the interval of a weighted sum of mean differences, by Student's t.

    Each part is a match that two agents both played: the difference between their shares of each
    game, and which games share their rolls. As in `win_interval`, two imaginary groups, one that
    favours each agent, keep a small sample from claiming to have no spread.
    """
    variance, freedom = 0.0, 0
    for (gaps, groups), weight in zip(parts, weights, strict=True):
        sizes, sums = np.bincount(groups), np.bincount(groups, gaps)
        spread = np.square(sums - gaps.mean() * sizes).sum() + 2 * (sizes.max() / 2) ** 2
        variance += weight**2 * spread / len(gaps) ** 2
        freedom += len(sizes) - 1
    return t_quantile(max(freedom, 1)) * math.sqrt(variance)


def mean_interval(values: Floats) -> tuple[float, float] | None:
    """Student's t interval for the mean of independent values. One value has none."""
    if len(values) < 2:
        return None
    margin = t_quantile(len(values) - 1) * math.sqrt(_squared_error(values))
    return float(values.mean() - margin), float(values.mean() + margin)


def difference_interval(first: Floats, second: Floats, pairs: int = 1) -> tuple[float, float]:
    """Welch's t interval for the difference of two means, each of at least two values.

    Welch's degrees of freedom are too hopeful about a group of two or three values beside a larger
    or steadier one, so they are capped there. The intervals of that many `pairs` of groups hold
    all at once, by Bonferroni's correction.
    """
    errors = np.array([_squared_error(first), _squared_error(second)])
    freedoms, total = np.array([len(first), len(second)]) - 1, errors.sum()
    freedom = 1 / np.sum(np.square(errors / total) / freedoms) if total else 1
    margin = t_quantile(min(freedom, freedoms.min() ** 2), 0.05 / pairs) * math.sqrt(total)
    difference = float(first.mean() - second.mean())
    return difference - margin, difference + margin


def t_quantile(freedom: float, miss_rate: float = 0.05) -> float:
    """What takes the place of `Z` when a variance has this many degrees of freedom."""
    return float(stdtrit(freedom, 1 - miss_rate / 2))


def _squared_error(values: Floats) -> float:
    return float(values.var(ddof=1)) / len(values)
