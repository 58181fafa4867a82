"""Action values in Bluffer's Dice, over the hands that the rivals' bids make likely."""

import functools
from typing import Any

import numpy as np
from scipy.linalg import expm

from dice_envs.agents import Agent, ask
from dice_envs.bluffers.inference import infer
from dice_envs.bluffers.options import MAX_DICE
from dice_envs.bluffers.posterior import HandSpace
from dice_envs.runtime.arrays import Floats, Ints
from dice_envs.runtime.core import PLAYING
from dice_envs.runtime.engine import Engine
from dice_training.games.bluffers.exploiters.belief_search import MOST_HANDS, BeliefSearch
from dice_training.games.bluffers.exploiters.win_chance import win_chances
from dice_training.games.rollouts import Rollouts

TREMBLE = 1e-12  # so that a bid which the policy would never make says nothing about the hand
MOST_SIDES = 6  # for the exact search, whose work grows fourfold with each side
# A seat loses dice at a rate of its number of dice to this power, since more dice tell it more.
# The value fits the two-player games of pretrained-v1 against itself.
RATE_EXPONENT = -0.4


def sample_outcomes(rollouts: Rollouts) -> Floats:
    game: Any = rollouts.root.game
    states, seat, policies = rollouts.root.states, rollouts.seat, rollouts.policies
    space = HandSpace(game, MOST_HANDS)
    rivals = {other: policy for other, policy in enumerate(policies) if other != seat}
    telling = rivals if rollouts.tremble < 1 else {}  # random bids need not be gone through
    _, chances = infer(space, rollouts.root.view(0, seat), telling, max(TREMBLE, rollouts.tremble))

    is_last_round = states["dice_in_play"][0] == 2 and not game.options.has_spot_on
    if is_last_round and game.options.num_sides <= MOST_SIDES:
        (rival,) = (other for other in rivals if states["dice_counts"][0, other])
        hands = np.flatnonzero(chances[0, rival])
        table = Engine.of(game, states.repeat(len(hands)))
        table.states["hands"][:, rival] = space.hands[1, hands]
        exact = _best_response(table, 0 * hands, chances[0, rival, hands], seat, policies[rival])
        return exact[0, rollouts.actions, None]

    worlds = space.worlds(states, np.array([seat]), chances, rollouts.samples, rollouts.random)
    if rollouts.whole_games:
        return rollouts.play_out(rollouts.with_new_rolls(worlds))
    by_place = [*policies[seat:], *policies[:seat]]
    among_equals = functools.partial(win_chances, lifetimes=_lifetimes())
    search = BeliefSearch(space, by_place, rollouts.random, win_chances=among_equals)
    return search.outcomes(worlds, rollouts.actions)


def _best_response(table: Engine, nodes: Ints, reach: Floats, seat: int, rival: Agent) -> Floats:
    """`[node, action]`: the probability of reaching a node, taking an action there and winning.

    A node is one sequence of bids. The table has a row for each node and each hand of the rival.
    """
    observations, masks = table.observe(table.all_rows)
    is_own, width = table.states["to_move"][0] == seat, masks.shape[1]
    policy = masks if is_own else ask(rival, observations, masks, table.describe)
    rows, actions = np.nonzero(policy)
    after = Engine.of(table.game, table.states.take(rows))
    after.step(after.all_rows, np.ascontiguousarray(actions))
    edges, reach = nodes[rows] * width + actions, reach[rows] * policy[rows, actions]
    wins = reach * after.shares(after.all_rows)[:, seat]
    values = np.bincount(edges, wins, (nodes.max() + 1) * width).astype(np.float64)
    if len(going := np.flatnonzero(after.states["status"] == PLAYING)):
        parents, children = np.unique(edges[going], return_inverse=True)
        later = Engine.of(table.game, after.states.take(going))
        below = _best_response(later, children, reach[going], seat, rival)
        values[parents] = below.sum(axis=1) if is_own else below.max(axis=1)
    return values.reshape(-1, width)


@functools.cache
def _lifetimes() -> tuple[Floats, Floats]:
    """For `win_chances`, when all seats are equally strong."""
    rates = np.append(0, np.arange(1, MAX_DICE + 1) ** RATE_EXPONENT)
    generator = np.diag(rates[1:], -1) - np.diag(rates)  # of the Markov chain of a seat's dice
    is_out = np.array([expm(generator * time)[:, 0] for time in np.linspace(0, 8, 33) ** 2]).T
    middles = (is_out[:, 1:] + is_out[:, :-1]) / 2
    return np.diff(is_out).astype("f", order="C"), middles.astype("f", order="C")
