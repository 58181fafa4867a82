"""The kernel that steps one-learner games, beside the Python that it stands in for."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest

from dice_envs import AgentError, make_game
from dice_envs.adapters.vector import DiceVectorEnv
from dice_envs.bluffers.bots.probabilistic import ProbabilisticBot
from dice_envs.jit import kernel
from dice_envs.population import Population
from dice_envs.runtime import compiler
from dice_envs.runtime.sampling import sample
from dice_training import load_agent


class Asked:
    """An agent that no kernel can move."""

    def __init__(self, agent):
        self.probabilities = agent.probabilities


class AskedPopulation(Population):
    def __init__(self, population):
        self.population = population

    def probabilities_of(self, *arguments):
        return self.population.probabilities_of(*arguments)


def seen_in(envs, seed, steps=30):
    random, seen = np.random.default_rng(0), []
    envs.reset(seed=seed)
    for _ in range(steps):
        observations, *results, _ = envs.step(
            sample(envs.action_masks(), random.random(envs.num_envs))
        )
        seen += [each.tobytes() for each in (observations, *results)]
    return seen


@pytest.mark.parametrize(
    ("name", "lineup"),
    [
        ("bluffers", ["bayesian", "population"]),
        ("bluffers", ["pretrained-v0", "pretrained"]),
        ("dwarven", ["pretrained", "random"]),
    ],
)
@pytest.mark.parametrize("seed", [0, list(range(100))], ids=["shared", "own"])
def test_compiled_opponents_move_as_they_do_when_python_asks_them(name, lineup, seed):
    game = make_game(name, num_players=3)
    agents = [load_agent(each, game) for each in lineup]
    asked = [(AskedPopulation if isinstance(e, Population) else Asked)(e) for e in agents]
    compiled, mixed, in_python = (
        seen_in(DiceVectorEnv(game, 100, opponents=each), seed)
        for each in (agents, [agents[0], asked[1]], asked)
    )
    assert compiled == mixed == in_python


def test_the_seats_are_drawn_as_numpy_draws_them():
    envs = DiceVectorEnv("bluffers", 500, num_players=7)
    envs.reset(seed=3)
    expected = np.random.default_rng(3).spawn(1)[0].integers(7, size=500)
    assert envs.get_attr("seat") == tuple(expected)


def test_a_compiled_bot_that_has_been_changed_is_asked():
    class Failing(ProbabilisticBot):
        def action_probabilities(self, observations, masks, weights):
            raise RuntimeError("asked")

    patched = ProbabilisticBot(game := make_game("bluffers"))
    patched.probabilities = Failing(game).probabilities
    for opponent in (Failing(game), patched):
        with pytest.raises(AgentError, match="asked"):
            seen_in(DiceVectorEnv(game, 4, opponents=opponent), 0)


def test_a_compiled_network_that_overflows_is_named():
    network = load_agent("pretrained-v0", game := make_game("bluffers"))
    huge = type(network)(game, [(1e30 * w, b) for w, b in network.actor_layers], name="huge")
    with pytest.raises(AgentError, match="'huge' returned NaN"):
        seen_in(DiceVectorEnv(game, 4, opponents=huge), 0)


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda envs: pickle.loads(pickle.dumps(envs))])
def test_a_copy_draws_from_its_own_streams(copied):
    envs = DiceVectorEnv("bluffers", 8, opponents="bluffer")
    seen_in(envs, 0, steps=3)
    other = copied(envs)
    assert seen_in(envs, None) == seen_in(other, None)


def test_a_kernel_within_a_kernel_can_print_and_raise(capsys):
    @kernel
    def inner(number):
        print(number)
        if number > 1:
            raise ValueError("too many")

    @kernel
    def outer(number):
        inner(number + 1)

    outer(0)
    with pytest.raises(ValueError, match="too many"):
        outer(1)
    assert capsys.readouterr().out.split() == ["1", "2"]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_is_told_of_compiling_and_only_once(is_terminal):
    script = f"""
import sys
from dice_envs.jit import kernel
from dice_envs.runtime import compiler
sys.stderr.isatty = lambda: {is_terminal}
compiler._NOTICE._left = 0
for number in range(2):
    kernel(lambda: 1)()
"""
    said = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert said.stderr.splitlines() == [compiler.NOTICE] * is_terminal
