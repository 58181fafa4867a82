"""The house rules that change the bidding: Perudo's aces, palifico rounds and spot-on claims."""

from dice_envs.bluffers.state import ACE, ANY_FACE, NO_CLAIMS, ONE_FACE, REGAIN, USUAL, Rules, State
from dice_envs.jit import inlined_kernel, kernel
from dice_envs.runtime.core import seat_after
from dice_envs.runtime.intrinsics import neighbour

REGAIN_ROUNDS = 1000  # with two sides and wild aces, a claim could be right for ever


@inlined_kernel
def lowest_perudo_raise(bid_quantity: int, bid_face: int, face: int) -> int:
    """Going to aces halves the quantity, rounded up. Leaving them doubles it, and adds one."""
    if bid_face == ACE:
        return bid_quantity + 1 if face == ACE else 2 * bid_quantity + 1
    if face == ACE:
        return (bid_quantity + 1) // 2
    return bid_quantity + (face <= bid_face)


@inlined_kernel
def may_claim(game: State, rules: Rules) -> bool:
    """Whether the mover may say that the standing bid is spot on."""
    if rules.spot_on == NO_CLAIMS or game.bid_quantity == 0:
        return False
    return rules.spot_on != REGAIN or game.showdowns < REGAIN_ROUNDS


@inlined_kernel
def can_regain(game: State, rules: Rules, seat: int) -> bool:
    """A right claim gets a die back, up to the seat's starting count."""
    return rules.spot_on == REGAIN and game.dice_counts[seat] < rules.starting_dice[seat]


@inlined_kernel
def is_palifico(game: State, rules: Rules) -> bool:
    return rules.palifico and game.in_palifico != 0


@inlined_kernel
def rules_in_force(game: State, rules: Rules, seat: int) -> Rules:
    """The record of rules that `seat` bids under in this round. For kernels only."""
    if not rules.palifico:
        return rules
    return rules_for(rules, is_palifico(game, rules), game.dice_counts[seat])


@inlined_kernel
def rules_for(rules: Rules, in_palifico: bool, dice: int) -> Rules:
    """In a palifico round, only a player with one die may change the face."""
    variant = USUAL if not in_palifico else ANY_FACE if dice == 1 else ONE_FACE
    in_force: Rules = neighbour(rules, variant - rules.variant)
    return in_force


@kernel
def deny_palifico_to_single_dice(game: State, rules: Rules) -> None:
    """Whoever has one die now gets no palifico round later."""
    for seat in range(rules.num_players):
        game.had_palifico[seat] |= game.dice_counts[seat] == 1


@kernel
def declare_palifico(game: State, rules: Rules, opener: int) -> int:
    """Decide whether the next round is a palifico round, and return the seat that opens it.

    With at least three players left, a seat that has just fallen to one die for the first time
    opens a palifico round. Otherwise `opener` opens a usual round.
    """
    players, fallen = 0, -1
    for place in range(rules.num_players, 0, -1):  # so that the first after the mover has it
        seat = seat_after(game.to_move, place, rules.num_players)
        players += game.dice_counts[seat] > 0
        if game.dice_counts[seat] == 1 and not game.had_palifico[seat]:
            fallen = seat
    deny_palifico_to_single_dice(game, rules)
    is_due = fallen >= 0 and players >= 3
    game.in_palifico = is_due
    return fallen if is_due else opener
