"""Agents that play as a mixture or an OpenSpiel policy does, so that a search can judge those.

Both depend on the moves so far. In one round between two players, an observation gives them back.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dice_envs.agents import Agent, Bot, ask_in, name_of
from dice_envs.bluffers.game import BluffersDice
from dice_envs.mixture import fixed_members
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_envs.runtime.engine import Engine


def stand_ins(game: BluffersDice, entrant: Any) -> Sequence[Agent]:
    if not game.perfect_recall or game.num_players != 2:
        return ()
    if members := fixed_members(entrant):
        return [InferredMixture(game, name_of(entrant), members)]
    if hasattr(entrant, "policy_of") and all(entrant.policy_of(game, seat) for seat in (0, 1)):
        return [SeatedPolicy(game, entrant, seat) for seat in (0, 1)]
    return ()


class InferredMixture(Bot):
    """Each member counts by the chance that it would have made the seat's bids so far."""

    reads_extra_sections = False  # in one round, they hold nothing that the bids do not

    def __init__(self, game: BluffersDice, name: str, members: list[tuple[Agent, float]]) -> None:
        super().__init__(game)
        self.name, self._members = name, members

    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        agents, shares = zip(*self._members, strict=True)
        odds = np.tile(shares, (len(masks), 1))
        table, seats, bids = _opening(self.game, observations, 0)
        for rows, actions in _replay(table, bids):
            is_own = table.movers(rows) == seats[rows]
            if len(own := rows[is_own]):
                made = np.arange(len(own)), actions[is_own]
                likely = odds[own] * np.transpose([ask_in(e, table, own)[made] for e in agents])
                odds[own] = np.where(likely.any(axis=1, keepdims=True), likely, odds[own])
        answers = [ask_in(each, table, table.all_rows) for each in agents]
        weights[:] = np.einsum("rm,mra->ra", odds / odds.sum(axis=1, keepdims=True), answers)


class SeatedPolicy(Bot):
    """An `OpenSpielPlayer`'s policy for one seat, wherever that seat could hold these dice."""

    reads_extra_sections = False

    def __init__(self, game: BluffersDice, player: Any, seat: int) -> None:
        super().__init__(game)
        self.name, self._player, self._seat = name_of(player), player, seat

    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        table, seats, bids = _opening(self.game, observations, self._seat)
        states = [table.states.copy() for _ in _replay(table, bids)] + [table.states]
        for row, seat in enumerate(seats.tolist()):
            made = [bid for bid in bids[row].tolist() if bid >= 0]
            past = [each[row : row + 1] for each in states[: len(made) + 1]]
            for action, weight in self._player.probabilities_after(self.game, seat, past, made):
                weights[row, action] = weight


def _opening(game: BluffersDice, observations: Floats, seat: int) -> tuple[Engine, Ints, Ints]:
    """The rounds before their first bid, the viewers' seats, and the bids in order, and then -1s.

    The rival's dice all show ones.
    """
    starting, layout, count = game.options.starting_dice, game.layout, len(observations)
    own, other = (observations[:, layout["dice_counts"]].reshape(count, 2, -1) > 0).sum(axis=2).T
    seats = np.where((own <= starting[seat]) & (other <= starting[1 - seat]), seat, 1 - seat)
    is_made = observations[:, layout["bids"]][:, game.bid_order] != 0
    rungs = np.argsort(~is_made, axis=1, kind="stable")[:, : is_made.sum(axis=1).max(initial=0)]
    bids = np.where(np.take_along_axis(is_made, rungs, axis=1), game.bid_order[rungs], -1)

    table = Engine(game, count, seed=0)
    table.start(rows := table.all_rows)
    states, hands = table.states, np.rint(observations[:, layout["hand"]] * max(starting))
    states["to_move"], states["dice_in_play"] = (seats + is_made.sum(axis=1)) % 2, own + other
    states["dice_counts"][rows, seats], states["dice_counts"][rows, 1 - seats] = own, other
    states["hands"] = 0
    states["hands"][rows, seats, 1 : 1 + hands.shape[1]] = hands
    states["hands"][rows, 1 - seats, 1] = other
    return table, seats, bids


def _replay(table: Engine, bids: Ints) -> Iterator[tuple[Ints, Ints]]:
    """The games that have another bid, and those bids, just before the table takes them."""
    for column in bids.T:
        rows = np.flatnonzero(column >= 0)
        yield rows, column[rows]
        table.step(rows, column[rows])
