from itertools import product

import numpy as np
import pyspiel
import pytest

from dice_envs import make_bot, make_game
from dice_training import SelfPlayPPO, exploitability, load_agent, play_match, solve
from dice_training.games.bluffers.solvers.best_response import BestResponse
from dice_training.games.bluffers.solvers.solve import solve_round
from helpers import ONE_DIE, make_env, play, tiny_config
from reference.bluffers import Bluffers


@pytest.fixture
def patience(monkeypatch):
    """No first pass and no first game is given up, however slow the machine is."""
    monkeypatch.setattr("dice_training.games.timing.GRACE", 1e6)


@pytest.mark.parametrize(
    ("dice", "sides", "aces", "value"),
    [
        ((1, 1), 6, "plain", -1 / 9),
        pytest.param((1, 2), 6, "plain", -22 / 81, marks=pytest.mark.slow),
        ((1, 1), 6, "wild_no_bid", -7 / 327),
        pytest.param((2, 1), 6, "wild_no_bid", 7 / 27, marks=pytest.mark.slow),
        pytest.param((1, 2), 6, "wild_no_bid", -5 / 54, marks=pytest.mark.slow),
        ((1, 1), 6, "wild", -7 / 327),
        ((1, 1), 6, "wild_high", -7 / 258),
        ((1, 1), 4, "wild_high", 1 / 16),
    ],
)
def test_the_solver_finds_the_known_values(dice, sides, aces, value):
    game = make_game("bluffers", num_dice=dice, num_sides=sides, aces=aces, single_round=True)
    _, solution = solve_round(game, dice, target=1e-4, seconds=300, report=lambda _: None)
    assert solution.value == pytest.approx(value, abs=1e-4)
    assert solution.exploitability <= 1e-4


@pytest.mark.parametrize("raise_rule", ["quantity_first", "monotone", "face_first"])
def test_a_solution_is_an_agent_for_the_whole_game(raise_rule, dice):
    options = ["env.num_dice=[2,1]", "env.num_sides=3", f"env.raise_rule={raise_rule}"]
    solution = dice("solve", "--set", *options, "--out", "s.safetensors", "--json").json()
    assert [each["dice"] for each in solution["rounds"]] == [[2, 1], [1, 2], [1, 1]]
    assert solution["exploitability"] < 1e-4
    measured = dice("exploitability", "s.safetensors", "--json").json()
    assert measured["exact"]
    assert measured["exploitability"] < 2e-4
    agent = load_agent("s.safetensors")
    assert play_match(agent, agent, "bayesian", 4000).interval[1] > 0.5


def test_the_solver_refuses_what_it_cannot_solve(dice):
    assert "GiB of memory" in dice("solve", status=2).err
    assert "two-player" in dice("solve", "--set", "env.num_players=3", status=2).err
    claims = dice("solve", "--set", "env.num_dice=1", "env.spot_on=regain", status=2)
    assert "spot_on='regain'" in claims.err
    assert "target must be" in dice("solve", "--target", "nan", status=2).err


def open_spiels_exploitabilities(agents):
    game = pyspiel.load_game("liars_dice")
    env, ours = (
        make_env("bluffers", **ONE_DIE),
        [*(b // 6 * 6 + (b + 1) % 6 for b in range(12)), 12],
    )
    keys, observations, masks = [], [], []

    def visit(state, seat):
        """List the positions of `seat`. They do not depend on the other's die."""
        if state.current_player() == seat:
            keys.append(state.information_state_string())
            observations.append(env.last()[0]["observation"].copy())
            masks.append(env.action_masks().copy())
        here = env.snapshot()
        for bid in set(state.legal_actions()) - {12}:
            env.restore(here)
            env.step(ours[bid])
            visit(state.child(bid), seat)

    for seat, roll in product(range(2), range(6)):
        env.reset(options={"first_player": 0, "dice": [[ours[roll] + 1]] * 2})
        visit(game.new_initial_state().child(roll).child(roll), seat)
    legal = np.array(masks, bool)[:, ours]
    for agent in agents:
        rows = agent.probabilities(np.array(observations), np.array(masks))[:, ours].astype(float)
        rows /= rows.sum(axis=1, keepdims=True)
        table = {
            key: [(action, row[action]) for action in np.flatnonzero(mask).tolist()]
            for key, row, mask in zip(keys, rows.tolist(), legal, strict=True)
        }
        yield pyspiel.exploitability(game, table)


@pytest.mark.slow
def test_exploitability_equals_open_spiels():
    model = SelfPlayPPO(tiny_config(env=ONE_DIE, ppo={"learning_rate": 0.01})).learn(40_000)
    agents = make_bot("random", model.game), model.agent()
    results = [exploitability(model.game, agent) for agent in agents]
    assert all(result.exact for result in results)
    figures = [result.exploitability for result in results]
    assert figures == pytest.approx([*open_spiels_exploitabilities(agents)], abs=1e-6)
    assert figures[1] < figures[0] - 0.1


class Unpredictable:
    """Plays as `bayesian`, but like a network it gives every legal move some probability."""

    def __init__(self, game):
        self._bots = make_bot("bayesian", game), make_bot("random", game)

    def probabilities(self, observations, masks):
        usual, uniform = (bot.probabilities(observations, masks) for bot in self._bots)
        return 0.8 * usual + 0.2 * uniform


@pytest.mark.parametrize("responder", [0, 1])
def test_deeper_searches_rise_to_the_exact_figure_and_never_pass_it(responder):
    game = make_game("bluffers", num_dice=2, num_sides=4)
    agent = Unpredictable(game)
    exact = BestResponse(game, agent, (2, 1), responder).solve()
    search, bounds = BestResponse(game, agent, (2, 1), responder), []
    while not search.exact:
        search.deepen(deadline=np.inf)
        bounds.append(search.win_chance)
    assert len(bounds) > 4
    assert bounds[0] < bounds[-1] == pytest.approx(exact, abs=1e-6)
    assert bounds[4] > 0.99 * exact


def test_the_chain_of_rounds_gives_the_chance_of_winning_the_game():
    game = make_game("bluffers", num_dice=[2, 1], num_sides=3)
    result = exploitability(game, "bluffer")
    won = {tuple(each.values())[:3]: each["win_rate"] for each in result.details["rounds"]}
    ahead = [won[2, 1, opens] + (1 - won[2, 1, opens]) * won[1, 1, True] for opens in (True, False)]
    behind = [won[1, 2, opens] * won[1, 1, False] for opens in (True, False)]
    assert result.best_response_win_rate == pytest.approx(np.mean(ahead + behind))
    rival = solve(game).agent
    assert play_match(game, rival, "bluffer", 4000).interval[0] < result.best_response_win_rate


def test_the_winner_of_a_round_may_open_the_next_in_the_chain():
    game = make_game("bluffers", num_dice=[2, 1], num_sides=3, aces="perudo", opener="winner")
    result = exploitability(game, "bluffer")
    won = {tuple(each.values())[:3]: each["win_rate"] for each in result.details["rounds"]}
    ahead = [won[2, 1, first] + (1 - won[2, 1, first]) * won[1, 1, False] for first in (1, 0)]
    behind = [won[1, 2, first] * won[1, 1, True] for first in (1, 0)]
    assert result.best_response_win_rate == pytest.approx(np.mean(ahead + behind))
    assert exploitability(game, solve(game).agent).exploitability < 2e-4


def test_the_solver_under_perudos_aces_agrees_with_a_best_response_by_the_reference_rules():
    options = {"num_dice": 1, "num_sides": 3, "aces": "perudo", "single_round": True}
    env, faces = make_env("bluffers", **options), range(1, 4)
    solution = solve(env)

    def chances(own, moves):
        env.reset(options={"first_player": 0, "dice": [[own], [own]]})
        play(env, *moves)
        seen = env.last()[0]["observation"][None], env.action_masks()[None]
        return solution.agent.probabilities(*seen)[0]

    def after(moves, seat, own, other):
        rules = Bluffers(0, **options)
        rules.deal([[own], [other]][:: 1 - 2 * seat])
        return rules, [0, *(rules.play(move)[seat] for move in moves)][-1]

    def best(seat, own, moves, reach):
        if moves[-1:] == ["call"]:
            return sum(reach[face - 1] * after(moves, seat, own, face)[1] for face in faces)
        legal = after(moves, seat, own, 1)[0].legal()
        if len(moves) % 2 == seat:
            return max(best(seat, own, [*moves, move], reach) for move in legal)
        policy = np.array([chances(face, moves) for face in faces])
        return sum(
            best(seat, own, [*moves, move], reach * policy[:, env.action_id(move)])
            for move in legal
        )

    first, second = (
        np.mean([best(seat, own, [], np.full(3, 1 / 3)) for own in faces]) for seat in (0, 1)
    )
    assert [first, -second] == pytest.approx([solution.rounds[0].value] * 2, abs=2e-4)


def test_a_large_game_gets_a_bound_and_says_so(dice, patience):
    out = dice("exploitability", "bluffer", "--seconds", 0.01, "--method", "bound").out
    assert "(a lower bound)" in out
    assert float(out.splitlines()[1].split()[1]) > 0.3


def test_a_trained_exploiter_counts_with_the_low_end_of_its_interval(dice, patience):
    options = ["--game", "bluffers", "--set", "env.num_players=3", "env.num_dice=1"]
    result = dice(
        "exploitability", "random", *options, "--seconds", 0.3, "--method", "exploiter", "--json"
    ).json()
    assert (result["exact"], result["method"]) == (False, "trained exploiter")
    low = result["details"]["interval"][0]
    assert result["exploitability"] == pytest.approx(max(0, (3 * low - 1) / 2))
