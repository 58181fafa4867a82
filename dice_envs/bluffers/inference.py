"""What one seat can infer of the others' dice, if it knows how they play."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dice_envs.agents import Agent, as_agent, name_of
from dice_envs.bluffers.game import BluffersDice
from dice_envs.bluffers.ladder import bid_id
from dice_envs.bluffers.posterior import HandSpace
from dice_envs.bluffers.state import ACE, FACES, NOBODY
from dice_envs.bluffers.view import View, faces_of
from dice_envs.game import game_of
from dice_envs.runtime.arrays import Floats, Ints, Records
from dice_envs.runtime.checks import check_integer, is_list
from dice_envs.runtime.engine import Engine


class Beliefs:
    """The posterior over every seat's hand, which `beliefs` makes. The seats' are independent.

    Args:
        view: What it was inferred from, which it keeps as `view`.
        space: The numbered hands.
        chances: `[seat, hand]`.
    """

    def __init__(self, view: View, space: HandSpace, chances: Floats) -> None:
        self.view, self._space, self._chances = view, space, chances

    def hands(self, seat: int) -> dict[tuple[int, ...], float]:
        """The chance of each hand that the seat may hold, as sorted faces, the likeliest first."""
        hands, chances = self._of(check_integer("seat", seat, 0, len(self._chances) - 1))
        order = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances)]
        return {faces_of(hands[index]): float(chances[index]) for index in order}

    def matching(self, face: int, seats: Sequence[int] | None = None) -> Floats:
        """The chance that 0, 1, 2 and so on of the seats' dice count as `face`. By default, all."""
        options, last = self._space.game.options, len(self._chances) - 1
        face = check_integer("face", face, 1, options.num_sides)
        is_helped = face != ACE and options.aces != "plain" and not self.view.palifico
        total = np.ones(1)
        for seat in range(last + 1) if seats is None else seats:
            hands, chances = self._of(check_integer("seat", seat, 0, last))
            counts = hands[:, face] + is_helped * hands[:, ACE]
            total = np.convolve(
                total, np.bincount(counts, chances, self.view.dice_counts[seat] + 1)
            )
        return total

    def chance_true(self, quantity: int, face: int) -> float:
        """That at least `quantity` of all the dice count as `face`."""
        return min(1.0, float(self.matching(face)[check_integer("quantity", quantity, 0) :].sum()))

    def deal(self, states: Records, seed: int | None) -> None:
        """For `redraw_hidden`: draw the others' hands in `states[0]`, which has this view."""
        viewers, random = np.array([self.view.seat]), np.random.default_rng(seed)
        states[:] = self._space.worlds(states, viewers, self._chances[None], 1, random)

    def _of(self, seat: int) -> tuple[Ints, Floats]:
        if seat == self.view.seat:
            return hand_of(self.view.dice)[None], np.ones(1)
        return self._space.hands[self.view.dice_counts[seat]], self._chances[seat]


def beliefs(env: Any, view: View, policy: Any, tremble: float = 0.0) -> Beliefs:
    """Infer the exact posterior over each rival's hand from this round's bids.

    A seat's bids depend only on its own hand and on the earlier bids. So the hands' posteriors are
    exact and independent, with any number of players and under any rules.

    It asks the policy about every hand that a bidder may hold: up to 252 for each bid, with five
    six-sided dice.

    Args:
        env: An environment, a batch or a game of Bluffer's Dice.
        view: Of one seat in it.
        policy: How the others play: an agent, a bot's name, or a list with one for each seat. The
            viewer's own entry is not used.
        tremble: The chance that a move was made at random instead. Above 0, any bid is explained.

    Raises:
        ValueError: If the view or a policy does not fit the game, or the policy would not have
            made a bid with any hand.
    """
    game = game_of(env)
    if not (isinstance(game, BluffersDice) and isinstance(view, View) and _fits(view, game)):
        raise ValueError(
            f"beliefs takes Bluffer's Dice and a view() of it, not {game!r} and {view}"
        )
    if not 0 <= tremble <= 1:
        raise ValueError(f"tremble must be from 0 to 1, not {tremble!r}")
    given = list(policy) if is_list(policy) else [policy] * game.num_players
    if len(given) != game.num_players:
        raise ValueError(f"give one policy, or one for each of the {game.num_players} seats")
    policies = {seat: as_agent(p, game) for seat, p in enumerate(given) if seat != view.seat}
    space = HandSpace(game)
    return Beliefs(view, space, infer(space, view, policies, tremble)[1][0])


def infer(
    space: HandSpace, view: View, policies: dict[int, Agent], tremble: float
) -> tuple[Records, Floats]:
    """The view as a state, and the chances `[1, seat, hand]` of the seats that have policies."""
    table = opening_of(space.game, view)
    chances = space.before_bids(table.states)
    for seat, action in replay_bids(table, view):
        if seat in policies:
            own = space.after_moves(chances[:, seat], table.states, action, policies[seat], tremble)
            if not own.any():
                raise ValueError(
                    f"{name_of(policies[seat])} would not {space.game.action_names[action[0]]} "
                    f"in seat {seat} with any hand; allow for mistakes, with tremble=0.01"
                )
            chances[:, seat] = own
    return table.states, chances


def opening_of(game: BluffersDice, view: View) -> Engine:
    """The view's round before its first bid. Only the viewer has a hand."""
    table = Engine(game, 1, seed=0)
    state = table.states[0]
    state["dice_counts"][: game.num_players] = view.dice_counts
    state["dice_in_play"] = sum(view.dice_counts)
    state["to_move"] = view.bids[0].seat if view.bids else view.to_move or 0
    state["hands"][view.seat] = hand_of(view.dice)
    state["in_palifico"] = view.palifico
    state["had_palifico"][list(view.had_palifico)] = 1
    if game.options.has_past:
        _restore_past(state, game, view)
    return table


def _restore_past(state: Any, game: BluffersDice, view: View) -> None:
    for seat, (passes, calls, bids, *sums) in enumerate(view.memory):
        state["memory"][seat] = *passes, *calls, *bids, *sums
    state["past_movers"] = NOBODY
    for age, (seat, name) in enumerate(reversed(view.past_moves)):
        state["past_movers"][age], state["past_actions"][age] = seat, game.action_id(name)
    faces = slice(1, game.options.num_sides + 1)
    cells = np.ravel([hand_of(dice)[faces] for hands in view.past_dice[::-1] for dice in hands])
    state["past_hands"][: len(cells)] = cells


def replay_bids(table: Engine, view: View) -> Iterator[tuple[int, Ints]]:
    """Each bidder and its action, just before the table takes it."""
    for seat, quantity, face in view.bids:
        action = np.array([bid_id(table.game.rules[0], quantity, face)])
        yield seat, action
        table.step(table.all_rows, action)


def hand_of(faces: Sequence[int]) -> Ints:
    return np.bincount(np.array(faces, np.int64), minlength=FACES)


def _fits(view: View, game: BluffersDice) -> bool:
    """Kernels check no bounds."""
    most, faces = game.options.starting_dice, range(1, game.options.num_sides + 1)
    counts = view.dice_counts
    return (
        len(counts) == len(most)
        and all(0 <= count <= limit for count, limit in zip(counts, most, strict=True))
        and view.seat in range(len(counts))
        and (view.to_move or 0) in range(len(counts))
        and len(view.dice) == counts[view.seat]
        and all(face in faces for face in view.dice)
        and all(
            seat in range(len(counts))
            and counts[seat]
            and 0 < many <= sum(counts)
            and face in faces
            for seat, many, face in view.bids
        )
        and (game.options.palifico or not view.palifico)
        and len(view.memory) == len(counts) * game.options.memory
        and len(view.past_moves) <= game.options.history
        and len(view.past_dice) <= game.options.past_rounds
        and all(seat in range(len(counts)) for seat, _ in view.past_moves)
    )
