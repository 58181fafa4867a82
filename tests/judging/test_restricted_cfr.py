import pytest

from dice_envs import make_game
from dice_training import exploitability
from dice_training.games.bluffers.solvers.best_response import BestResponse
from dice_training.games.bluffers.solvers.forced_call import ForcedCall
from dice_training.games.bluffers.solvers.restricted_cfr import grow_table
from dice_training.games.bluffers.solvers.round import make_round
from dice_training.games.bluffers.solvers.strategy import StrategyAgent
from helpers import make_env, play


def best_responses(game, dice, size):
    table = grow_table(make_round(game, dice), size, steps=256, rarest=1e-4)
    agent = StrategyAgent(game, {dice: table}, fallback=ForcedCall(game))
    return [BestResponse(game, agent, dice, seat).solve() for seat in (0, 1)]


@pytest.mark.slow
def test_a_grown_strategy_closes_in_on_the_known_value():
    game = make_game("bluffers", num_dice=2, aces="wild_no_bid")
    gaps = []
    for size in (20, 300):
        opener, other = best_responses(game, (2, 1), size)
        assert 1 - other <= (1 + 7 / 27) / 2 <= opener
        gaps.append(opener + other - 1)
    assert gaps[1] < 0.01 < gaps[0]


@pytest.mark.parametrize(("bid", "calls"), [("bid 2x4", False), ("bid 3x4", True)])
def test_a_forced_call_is_not_made_on_a_bid_that_the_own_dice_prove(bid, calls):
    position = {"first_player": 0, "dice": [[2, 3], [1, 4]]}
    env = make_env("bluffers", position=position, num_dice=2)
    play(env, bid)
    seen = env.observe("player_1")
    chances = ForcedCall(env.game).probabilities([seen["observation"]], [seen["action_mask"]])
    assert (chances.sum(), chances[0, -1]) == (1, calls)


@pytest.mark.slow
def test_the_exact_method_searches_rounds_that_are_otherwise_only_bounded():
    game = make_game("bluffers", num_dice=2, single_round=True)
    bound = exploitability(game, "probabilistic", seconds=1e-9)
    with pytest.warns(UserWarning, match="'exact' has no time limit"):
        exact = exploitability(game, "probabilistic", seconds=1e-9, method="exact")
    assert (bound.exact, exact.exact) == (False, True)
    assert exact.exploitability >= bound.exploitability
    with pytest.raises(ValueError, match="two-player Bluffer's"):
        exploitability(make_game("dwarven"), "greedy", method="exact")
