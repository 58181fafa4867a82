"""One two-player round of Bluffer's Dice, as the tables that solvers work on.

Bids are numbered by their rung on the ladder that every round climbs. Player 0 opens.
"""

from typing import NamedTuple

import numpy as np

from dice_envs.bluffers.game import BluffersDice
from dice_envs.bluffers.posterior import count_hands, every_hand
from dice_envs.bluffers.rules import lowest_raise
from dice_envs.bluffers.state import ACE, FACES
from dice_envs.game import RULE_KERNELS, Game, overrides
from dice_envs.jit import inlined_math
from dice_envs.runtime.arrays import Bools, Floats, Ints

OPENING = -1  # as a rung: no bid yet. It indexes the last row of `raises`


class Round(NamedTuple):
    dice: Ints  # [player]
    num_hands: Ints  # [player]; arrays by hand are padded to the larger
    hands: Ints  # [player, hand, face]: how many dice show the face
    chances: Floats  # [player, hand]
    matches: Ints  # [player, face, hand]: how many dice count as the face
    actions: Ints  # [rung]: the bid's action id
    quantities: Ints  # [rung]
    faces: Ints  # [rung]
    raises: Bools  # [rung, rung]: whether the second may follow the first


def two_player_game(game: Game, task: str) -> BluffersDice:
    if not isinstance(game, BluffersDice) or game.num_players != 2:
        raise ValueError(
            f"{task} takes two-player Bluffer's Dice, not {game.num_players}-player {game.title}"
        )
    if overrides(type(game), BluffersDice, *RULE_KERNELS):
        raise ValueError(f"{task} knows only the rules of Bluffer's Dice, not of {game.title}")
    if game.options.has_spot_on:
        raise ValueError(
            f"{task} cannot take spot_on={game.options.spot_on!r}, since it knows only bids and "
            "calls; set spot_on='off'"
        )
    return game


def ladder(game: BluffersDice, dice_in_play: int) -> Ints:
    """The action ids of the bids that can be made, lowest first."""
    rules = game.rules[0]
    bids = rules["bid_on_rung"][: rules["num_bids"]].astype(np.int64)
    possible = rules["quantity_of"][bids] <= dice_in_play
    return bids[possible & (rules["face_of"][bids] >= rules["lowest_face"])]


def raise_table(game: BluffersDice, dice_in_play: int) -> Bools:
    rules, bids = game.rules[0], ladder(game, dice_in_play)
    quantities, faces = rules["quantity_of"][bids], rules["face_of"][bids]
    standing = [*zip(quantities.tolist(), faces.tolist(), strict=True), (0, 0)]
    sides = range(game.options.num_sides + 1)
    lowest = np.array([[lowest_raise(rules, *bid, face) for face in sides] for bid in standing])
    return np.ascontiguousarray(quantities >= lowest[:, faces])


def make_round(game: BluffersDice, dice: tuple[int, int]) -> Round:
    rules, sides = game.rules[0], game.options.num_sides
    num_hands = np.array([count_hands(count, sides) for count in dice])
    hands = np.zeros((2, num_hands.max(), FACES), np.int8)
    chances = np.zeros(hands.shape[:2], np.float32)
    for player, count in enumerate(dice):
        own, rolled = every_hand(count, sides)
        hands[player, : len(own)], chances[player, : len(own)] = own, rolled
    helped = rules["aces_wild"] & (np.arange(FACES) != ACE)
    matches = hands + helped * hands[:, :, ACE, None]
    bids = ladder(game, sum(dice))
    return Round(
        dice=np.array(dice),
        num_hands=num_hands,
        hands=hands,
        chances=chances,
        matches=np.ascontiguousarray(matches.transpose(0, 2, 1), np.uint8),
        actions=bids,
        quantities=rules["quantity_of"][bids].astype(np.int64),
        faces=rules["face_of"][bids].astype(np.int64),
        raises=raise_table(game, sum(dice)),
    )


@inlined_math
def mass_where_true(
    round_: Round, rung: int, rival: int, reach: Floats, tails: Floats, masses: Floats
) -> float:
    """For each hand facing `rival`: the reach of the rival's hands that make the bid true.

    Only the number of matching dice matters, so this is linear in the hands. Returns all the reach.
    """
    face, quantity = round_.faces[rung], round_.quantities[rung]
    own, theirs = round_.matches[1 - rival, face], round_.matches[rival, face]
    # A pass for each count vectorises, and so beats one pass that looks counts up.
    for count in range(round_.dice[rival] + 1):
        tail = np.float32(0)
        for hand in range(round_.num_hands[rival]):
            tail += reach[hand] if theirs[hand] >= np.uint8(count) else np.float32(0)
        tails[count] = tail
    tails[round_.dice[rival] + 1] = 0
    top = round_.dice[rival] + 1
    for hand in range(round_.num_hands[1 - rival]):
        masses[hand] = tails[max(0, min(quantity - own[hand], top))]
    return float(tails[0])
