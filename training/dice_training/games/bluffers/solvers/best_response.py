"""The best response to an agent in one two-player round, for all of the responder's hands at once.

Values are masses of winning: the reach of the agent's hands that a hand beats. A raise that is
not explored counts as lost, so a pruned search gives a true lower bound.
"""

import math
from typing import NamedTuple

import numpy as np

from dice_envs.agents import Agent, ask, name_of, reads_extra_sections
from dice_envs.bluffers.game import BluffersDice
from dice_envs.bluffers.ladder import forget_bids, remember_bid
from dice_envs.bluffers.observation import write_observation
from dice_envs.bluffers.rules import write_mask
from dice_envs.jit import kernel, math_kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints, Records
from dice_envs.runtime.engine import Engine
from dice_training.games.bluffers.solvers.round import (
    OPENING,
    Round,
    make_round,
    mass_where_true,
    two_player_game,
)
from dice_training.games.timing import now

FLOATS_AT_ONCE = 2**19
FIRST_THRESHOLD = 0.02
THRESHOLD_STEP = 4.0
NEGLIGIBLE = 1e-16  # reach that is dropped: it could not change a result's eighth digit


class Nodes(NamedTuple):
    """Histories of one depth."""

    bids: Bools  # [node, rung]
    rungs: Ints  # [node]: the standing bid
    reach: Floats  # [node, the agent's hand]
    interest: Floats  # [node, the responder's hand]: a guess at how likely it is to come here


class BestResponse:
    """`dice` is (the opener's, the other's). The responder is player 0 or 1 of those."""

    def __init__(
        self, game: BluffersDice, agent: Agent, dice: tuple[int, int], responder: int
    ) -> None:
        two_player_game(game, "the exact best response")
        if reads_extra_sections(agent, game):
            raise ValueError(
                f"the exact best response solves each round alone, and {name_of(agent)} plays by "
                "earlier rounds too. Use the method search, or a table without memory and history"
            )
        self._game, self._agent, self._round = game, agent, make_round(game, dice)
        self._own, self._rival = responder, 1 - responder
        self._engine = Engine(game, 1, seed=0)
        self._batch = max(1, FLOATS_AT_ONCE // (self._round.hands.shape[1] * game.num_actions))
        self._threshold, self._deadline = FIRST_THRESHOLD, math.inf
        self.win_chance, self.exact, self.seconds = 0.0, False, 0.0

    def solve(self, deadline: float = math.inf) -> float:
        """Search everything, unless the deadline comes first."""
        threshold, self._threshold = self._threshold, 0.0
        self.deepen(deadline)
        self._threshold = threshold
        return self.win_chance

    def deepen(self, deadline: float) -> None:
        """Search again, with less pruning than the last time. At the deadline, prune the rest."""
        started, self._deadline, self.exact = now(), deadline, True
        chances, rungs = self._round.chances, len(self._round.actions)
        root = Nodes(
            np.zeros((1, rungs), np.bool_),
            np.array([OPENING]),
            chances[self._rival][None].copy(),
            chances[self._own][None].copy(),
        )
        values = self._respond(root) if self._own == 0 else self._face(root)
        self.win_chance = max(self.win_chance, float(values[0].astype(float) @ chances[self._own]))
        self._threshold = self._threshold / THRESHOLD_STEP if self._threshold > 1e-12 else 0.0
        self.seconds = now() - started

    def _respond(self, nodes: Nodes) -> Floats:
        """The responder moves: the better of calling and each promising raise."""
        values, promise = np.zeros_like(nodes.reach), np.zeros(nodes.bids.shape, np.float32)
        _rate_options(
            self._round, self._own, nodes, self._threshold, values, promise, *self._scratch()
        )
        parents, rungs = np.nonzero(promise > self._threshold)
        self.exact &= len(parents) == int(np.count_nonzero(promise))
        order = np.argsort(-promise[parents, rungs]) if self._threshold else slice(None)
        parents, rungs, calls = parents[order], rungs[order], values.copy()
        for start in range(0, len(parents), self._batch):
            if now() > self._deadline:
                self.exact = False
                break
            part = slice(start, start + self._batch)
            children = _after(nodes, parents[part], rungs[part], nodes.reach[parents[part]])
            if self._threshold:
                _share_interest(
                    self._round, self._own, children, calls[parents[part]], *self._scratch()
                )
            _merge(values, parents[part], self._face(children), True)
        return values

    def _face(self, nodes: Nodes) -> Floats:
        """The agent moves: the sum over its call and all its raises."""
        owners, hands = np.nonzero(nodes.reach)
        flows = np.zeros(
            (len(nodes.rungs), nodes.bids.shape[1] + 1, nodes.reach.shape[1]), np.float32
        )
        masses = np.zeros(flows.shape[:2], np.float32)
        _spread(self._round, nodes, owners, hands, self._ask(nodes, owners, hands), flows, masses)
        values = np.zeros_like(nodes.reach)
        _value_calls(self._round, self._rival, nodes, flows, values, self._scratch()[0])
        parents, rungs = np.nonzero(masses[:, :-1])
        if len(parents):
            children = _after(nodes, parents, rungs, flows[parents, rungs])
            del flows
            _merge(values, parents, self._respond(children), False)
        return values

    def _ask(self, nodes: Nodes, owners: Ints, hands: Ints) -> Floats:
        game, states = self._game, self._engine.states
        observations = np.zeros((len(owners), game.observation_size), np.float32)
        masks = np.zeros((len(owners), game.num_actions), np.bool_)

        def observe(rows: slice) -> None:
            seen = (owners[rows], hands[rows], observations[rows], masks[rows])
            _observe(states, game.rules, self._round, self._rival, nodes.bids, *seen)

        def describe(row: int) -> str:
            observe(slice(row, row + 1))
            return self._engine.describe(0)

        observe(slice(None))
        return ask(self._agent, observations, masks, describe)

    def _scratch(self) -> tuple[Floats, Floats]:
        tails = np.empty(self._round.dice.max() + 2, np.float32)
        return tails, np.empty(self._round.hands.shape[1], np.float32)


def _after(nodes: Nodes, parents: Ints, rungs: Ints, reach: Floats) -> Nodes:
    bids = nodes.bids[parents]
    bids[np.arange(len(parents)), rungs] = True
    return Nodes(bids, np.ascontiguousarray(rungs), reach, nodes.interest[parents])


@kernel
def _observe(
    states: Records,
    all_rules: Records,
    round_: Round,
    player: int,
    bids: Bools,
    owners: Ints,
    hands: Ints,
    observations: Floats,
    masks: Bools,
) -> None:
    game, rules = states[0], all_rules[0]
    game.dice_counts[0], game.dice_counts[1] = round_.dice[0], round_.dice[1]
    game.dice_in_play = round_.dice[0] + round_.dice[1]
    for row in range(len(owners)):
        if row == 0 or owners[row] != owners[row - 1]:
            forget_bids(game, rules)
            game.to_move = 0
            for rung in range(bids.shape[1]):
                if bids[owners[row], rung]:
                    remember_bid(game, rules, round_.actions[rung])
                    game.to_move = 1 - game.to_move
        for face in range(round_.hands.shape[2]):
            game.hands[player, face] = round_.hands[player, hands[row], face]
        write_observation(game, rules, player, observations[row])
        write_mask(game, rules, masks[row])


@math_kernel
def _spread(
    round_: Round,
    nodes: Nodes,
    owners: Ints,
    hands: Ints,
    probabilities: Floats,
    flows: Floats,
    masses: Floats,
) -> None:
    """Split the agent's reach among its raises, by rung, and its call, which comes last."""
    rungs = len(round_.actions)
    for row in range(len(owners)):
        node, hand = owners[row], hands[row]
        reach = nodes.reach[node, hand] / probabilities[row].sum()
        for rung in range(nodes.rungs[node] + 1, rungs + 1):
            flow = reach * probabilities[row, round_.actions[rung] if rung < rungs else -1]
            if flow > NEGLIGIBLE:
                flows[node, rung, hand] = flow
                masses[node, rung] += flow


@kernel
def _value_calls(
    round_: Round, rival: int, nodes: Nodes, flows: Floats, values: Floats, tails: Floats
) -> None:
    for node in range(len(values)):
        if nodes.rungs[node] != OPENING:
            mass_where_true(round_, nodes.rungs[node], rival, flows[node, -1], tails, values[node])


@math_kernel
def _rate_options(
    round_: Round,
    own: int,
    nodes: Nodes,
    threshold: float,
    values: Floats,
    promise: Floats,
    tails: Floats,
    appeal: Floats,
) -> None:
    """Write the value of calling, and how much each raise might gain on that."""
    hands = round_.num_hands[own]
    for node in range(len(values)):
        standing, reach, at_stake = nodes.rungs[node], nodes.reach[node], 0.0
        if standing == OPENING:
            total = reach.sum()
        else:
            total = mass_where_true(round_, standing, 1 - own, reach, tails, values[node])
            for hand in range(hands):
                values[node, hand] = total - values[node, hand]
        for hand in range(hands):
            at_stake += nodes.interest[node, hand] * (total - values[node, hand])
        for rung in range(standing + 1, len(round_.actions)):
            if round_.raises[standing, rung]:
                gain = 0.0
                if 0 < threshold < at_stake:
                    _rate_raise(round_, own, rung, reach, values[node], tails, appeal)
                    for hand in range(hands):
                        gain += nodes.interest[node, hand] * appeal[hand] * total
                promise[node, rung] = max(gain, NEGLIGIBLE)


@math_kernel
def _rate_raise(
    round_: Round, own: int, rung: int, reach: Floats, calls: Floats, tails: Floats, appeal: Floats
) -> None:
    """A raise appeals to a hand if calling may lose, and the bid is likely true or believable."""
    hands, believable = round_.num_hands[own], 0.0
    scale = 1 / mass_where_true(round_, rung, 1 - own, reach, tails, appeal)
    for hand in range(hands):
        believable += round_.chances[own, hand] * appeal[hand]
    for hand in range(hands):
        sound = 0.02 + 0.3 * scale * (appeal[hand] + believable)
        appeal[hand] = sound * max(0.0, 1 - calls[hand] * scale)


@math_kernel
def _share_interest(
    round_: Round, own: int, nodes: Nodes, calls: Floats, tails: Floats, appeal: Floats
) -> None:
    for node in range(len(calls)):
        _rate_raise(round_, own, nodes.rungs[node], nodes.reach[node], calls[node], tails, appeal)
        for hand in range(round_.num_hands[own]):
            nodes.interest[node, hand] *= appeal[hand]


@math_kernel
def _merge(values: Floats, parents: Ints, children: Floats, take_best: bool) -> None:
    for child in range(len(parents)):
        own, new = values[parents[child]], children[child]
        for hand in range(len(own)):
            own[hand] = max(own[hand], new[hand]) if take_best else own[hand] + new[hand]
