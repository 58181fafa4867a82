"""`exploitability` keeps to its seconds. Time here passes only while the agent thinks."""

from types import SimpleNamespace

import pytest
from numba.core import event

from dice_envs import make_bot, make_game
from dice_training import exploitability
from dice_training.evaluation.exploitability import NoResultWarning
from dice_training.games import timing

LARGEST = {"num_players": 16, "num_dice": 10, "num_sides": 12}


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(timing, "time", SimpleNamespace(monotonic=lambda: clock.seconds))
    monkeypatch.setattr(event, "timer", lambda: clock.seconds)
    return clock


def slow_agent(game, clock, seconds_a_call, name=None):
    bot = make_bot(name or game.default_bot, game)

    def probabilities(observations, masks):
        clock.seconds += seconds_a_call
        return bot.probabilities(observations, masks)

    return SimpleNamespace(probabilities=probabilities)


@pytest.mark.parametrize(
    ("name", "options", "method"),
    [
        ("bluffers", LARGEST, "auto"),
        ("bluffers", LARGEST, "search"),
        ("bluffers", LARGEST, "exploiter"),
        ("dwarven", {"num_players": 8}, "auto"),
        ("dwarven", {"num_players": 8}, "exploiter"),
    ],
)
def test_games_that_cannot_end_in_time_are_given_up(name, options, method, clock):
    game = make_game(name, **options)
    with pytest.warns(NoResultWarning, match="Allow more seconds"):
        found = exploitability(game, slow_agent(game, clock, 0.05), 5, method=method)
    assert clock.seconds < 6
    assert (found.exploitability, found.exact, found.details["tried"]) == (0, False, {})


def test_the_methods_that_are_quick_enough_give_the_result(clock, monkeypatch):
    def train_exploiter(game, *_):
        return make_bot("random", game)

    monkeypatch.setattr(
        "dice_training.evaluation.exploiter_training.train_exploiter", train_exploiter
    )
    game = make_game("bluffers", num_players=6, num_dice=3)
    found = exploitability(game, slow_agent(game, clock, 0.002), 5)
    assert clock.seconds < 6
    assert found.details["too_slow"] == ["belief search"]
    assert found.method in (
        "pretrained",
        "expert",
        "bayesian bot",
        "bluffer bot",
        "probabilistic bot",
    )
    assert found.details["games"] >= 6


@pytest.mark.parametrize(("dice", "method"), [([2, 1], "auto"), (3, "bound")])
def test_a_search_of_the_tree_stops_with_a_bound(dice, method, clock):
    game = make_game("bluffers", num_dice=dice)
    found = exploitability(game, slow_agent(game, clock, 0.1, "random"), 5, method=method)
    assert clock.seconds < 7.5
    assert (found.exact, found.method) == (False, "pruned best response")


def test_the_command_says_that_it_measured_nothing(dice, monkeypatch):
    monkeypatch.setattr(timing, "GRACE", 0)
    error = dice("exploitability", "greedy", "--seconds", 1e-9, status=2).err
    assert error.count("nothing was measured. Allow more seconds") == 1


def test_compiling_takes_none_of_the_time(clock):
    with timing.Clock(5, print) as limit, limit.first_games():
        with event.trigger_event("numba:compile"):
            clock.seconds += 60
        clock.seconds += 1
        timing.check_time()
        assert limit.left() == 4


@pytest.mark.parametrize("seconds_a_game", [0.001, 0.3, 7])
def test_waves_of_games_keep_to_the_time_and_use_most_of_it(seconds_a_game, clock):
    def play(games):
        clock.seconds += games * seconds_a_game

    timing.in_waves(play, 60, 1, 256)
    assert 50 < clock.seconds <= 60
