"""Every interval that is called 95% covers the truth at least 93% of the time.

With -s, each test prints the lowest coverage that it measured.
"""

from itertools import combinations, permutations, product
from types import SimpleNamespace

import choix
import numpy as np
import pytest
from scipy import stats

from dice_envs import make_game
from dice_training.evaluation.ratings import ELO_PER_LOG_ODDS, bradley_terry, rate
from dice_training.games.bluffers.solvers.chain import Chain
from dice_training.intervals import (
    combined_interval,
    difference_interval,
    mean_interval,
    win_interval,
)

LEAST = 0.93
SEEDS = (2, 3, 5, 10)


def covers(intervals, truth):
    low, high = np.moveaxis(np.asarray(intervals), -1, 0)
    return (low <= truth + 1e-12) & (truth - 1e-12 <= high)


def check(coverages):
    print(f" {np.min(coverages):.1%}")
    assert np.min(coverages) >= LEAST


@pytest.mark.parametrize("games", [2, 10, 20, 70, 100, 1000])
def test_win_rates_of_independent_games(games):
    """The coverage is exact, since every possible result is weighed by its probability."""
    numbers, wins, truths = np.arange(games), np.arange(games + 1), np.linspace(0, 1, 1001)[:, None]
    intervals = [win_interval(1.0 * (numbers < won), numbers) for won in wins]
    check((stats.binom.pmf(wins, games, truths) * covers(intervals, truths)).sum(axis=1))


@pytest.mark.parametrize("pairs", [2, 5, 10, pytest.param(50, marks=pytest.mark.slow)])
def test_win_rates_of_paired_deals(pairs):
    """A pair is lost, split or won, with any probabilities. This coverage is exact too."""

    def splits(total):
        return np.array([(a, b - a, total - b) for b in range(total + 1) for a in range(b + 1)])

    results, groups = splits(pairs), np.arange(2 * pairs) // 2
    shares = (np.repeat([[0.0, 0], [0, 1], [1, 1]], each, axis=0).ravel() for each in results)
    intervals, chances = [win_interval(each, groups) for each in shares], splits(32)[:, None] / 32
    weights = stats.multinomial.pmf(results, pairs, chances)
    check((weights * covers(intervals, chances @ [0, 0.5, 1])).sum(axis=1))


@pytest.mark.parametrize("games", [2, 5, 30, pytest.param(300, marks=pytest.mark.slow)])
def test_an_exploiters_scores_which_may_lie_outside_0_and_1(games):
    random, coverages = np.random.default_rng(0), []
    for truth, spread in [(0.2, 0.1), (0.6, 0.4), (0.95, 0.2), (0.99, -0.2)]:
        samples = truth + spread * (random.exponential(size=(1500, games)) - 1)
        intervals = [win_interval(scores, np.arange(games)) for scores in samples]
        coverages.append(covers(intervals, truth).mean())
    check(coverages)


@pytest.mark.parametrize("mean", [0.99, 1.0, 1.03])
def test_an_exploiter_that_wins_every_game_has_an_interval_near_1(mean):
    scores = mean + 0.2 * np.resize([1, -1], 96)
    low, high = win_interval(scores, np.arange(96))
    assert 0.92 < low < 0.97 and high == 1


@pytest.mark.parametrize(
    ("dice", "plays"),
    [(2, 3), *(pytest.param(*each, marks=pytest.mark.slow) for each in [(1, 25), (2, 25)])],
)
def test_a_game_whose_rounds_are_played_apart(dice, plays):
    """The rounds are simulated as won or lost, which is the most spread that they can have."""
    chain, random = Chain(make_game("bluffers", num_dice=dice)), np.random.default_rng(0)
    coverages = []
    for chance in (0.5, 0.9, 0.97):
        samples = 1.0 * (random.random((80 * plays, len(chain.rounds), plays)) < chance)
        scores = (dict(zip(chain.rounds, each, strict=True)) for each in samples)
        intervals = [combined_interval(each, chain.win_chance) for each in scores]
        truth = chain.win_chance(dict.fromkeys(chain.rounds, chance))
        coverages.append(covers(intervals, truth).mean())
    check(coverages)


@pytest.mark.parametrize("seeds", SEEDS)
def test_means_over_seeds(seeds):
    samples = np.random.default_rng(0).normal(0.6, 0.05, (4000, seeds))
    check(covers([*map(mean_interval, samples)], 0.6).mean())
    expected = stats.ttest_1samp(samples[0], 0).confidence_interval()
    assert mean_interval(samples[0]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("seeds", "other_seeds"),
    [(3, 3)]
    + [pytest.param(*each, marks=pytest.mark.slow) for each in combinations(SEEDS, 2)]
    + [pytest.param(n, n, marks=pytest.mark.slow) for n in (2, 5, 10)],
)
def test_differences_between_groups_of_seeds(seeds, other_seeds):
    random, coverages = np.random.default_rng(0), []
    for ratio in (0.3, 1, 3, 10):
        samples = random.normal(1, ratio, (3000, seeds)), random.normal(0, 1, (3000, other_seeds))
        coverages.append(covers([*map(difference_interval, *samples)], 1).mean())
    check(coverages)


def test_a_difference_has_welchs_interval():
    first, second = np.array([0.5, 0.6, 0.8]), np.array([0.3, 0.35, 0.5])
    expected = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert difference_interval(first, second) == pytest.approx(expected)


def tournament(random, elos, players, games=20, luck=0.0, is_streaky=False):
    """Matches between agents of known strength, and their table of expected wins.

    With probability `luck`, a set of rolls decides its games for one seat, in every match. If
    `is_streaky`, all games on one set of rolls have the same winner, which is the worst case.
    """
    strengths, groups = 10 ** (np.array(elos) / 400), np.arange(games) // players
    is_lucky = (random.random(games) < luck)[groups]
    by_luck = random.integers(players, size=games)[groups] == np.arange(games) % players
    matches, expected = {}, np.zeros((len(elos), len(elos)))
    for one, others in permutations(range(len(elos)), 2):
        chance = strengths[one] / (strengths[one] + (players - 1) * strengths[others])
        by_skill = (random.random(games) < chance)[groups if is_streaky else slice(None)]
        shares = 1.0 * np.where(is_lucky, by_luck, by_skill)
        if is_streaky and players == 2 and one > others:
            shares = 1 - matches[others, one].shares
        matches[one, others] = SimpleNamespace(
            shares=shares, finished=np.ones(games, bool), groups=groups
        )
        chance = luck / players + (1 - luck) * chance
        expected[one, others] += chance
        expected[others, one] += (1 - chance) / (players - 1)
    return matches, expected


QUICK_TOURNAMENTS = [([0, 100, 900], 2, {}), ([0, 200], 4, {"is_streaky": True})]
MORE_TOURNAMENTS = [
    *(
        ([0, gap], 2, {"is_streaky": is_streaky})
        for gap, is_streaky in product((0, 200, 400, 1000, 1400), (False, True))
    ),
    ([0, 400], 2, {"luck": 0.8}),
    ([0, 0, 50, 100, 200, -800], 2, {}),
    ([0, 700, 1400], 3, {}),
    ([0, 50, 100, 150, 200], 4, {"luck": 0.3}),
    ([0, 100, 400], 6, {}),
    ([0, 100, 400], 2, {"games": 400}),
]


@pytest.mark.parametrize(
    ("elos", "players", "options"),
    QUICK_TOURNAMENTS + [pytest.param(*each, marks=pytest.mark.slow) for each in MORE_TOURNAMENTS],
    ids=str,
)
def test_ratings(elos, players, options):
    trials = 400 if "games" in options else 200  # with many games there is less coverage to spare
    random, intervals = np.random.default_rng(0), []
    for seed in range(trials):
        matches, expected = tournament(random, elos, players, **options)
        intervals.append(rate(matches, len(elos), players, seed)[1])
    check(covers(intervals, bradley_terry(expected[None])[0]).mean(axis=0))


def test_an_agent_that_wins_every_game_has_a_wide_interval_that_more_games_raise():
    lows = []
    for games, released in ((20, 322.6), (200, 520.6)):
        matches, _ = tournament(np.random.default_rng(0), [9000, 0], 2, games)
        (rating, _), ((low, high), _) = rate(matches, 2, 2, seed=0)
        assert rating == pytest.approx(released, abs=0.1)
        assert 0 < low < rating - 100 and rating + 400 < high < np.inf
        lows.append(low)
    assert lows[1] > lows[0] + 100


def test_the_fit_agrees_with_choix():
    wins = np.random.default_rng(0).gamma(0.3, 50, (20, 5, 5)) * (1 - np.eye(5))
    expected = [choix.ilsr_pairwise_dense(each, max_iter=10_000) for each in wins]
    assert bradley_terry(wins) == pytest.approx(ELO_PER_LOG_ODDS * np.array(expected), abs=0.01)
