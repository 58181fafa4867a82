"""The rules of Bluffer's Dice."""

from dice_envs.bluffers.history import bid_id, forget_bids, latest_bid, remember_bid
from dice_envs.bluffers.state import (
    ACE,
    FACE_FIRST,
    FACES,
    MAX_QUANTITY,
    QUANTITY_FIRST,
    Rules,
    State,
)
from dice_envs.jit import inlined_kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_envs.runtime.core import TERMINATED, pay_shares, seat_after, win_reward
from dice_envs.runtime.rng import add_roll, below, uniform

OUT_OF_REACH = MAX_QUANTITY + 1


@inlined_kernel
def start_game(game: State, rules: Rules) -> None:
    game.showdowns = 0
    uneven = uniform(game) < rules.uneven_starts
    for seat in range(rules.num_players):
        full_hand = rules.starting_dice[seat]
        game.dice_counts[seat] = 1 + below(game, full_hand) if uneven else full_hand
    start_round(game, rules, below(game, rules.num_players))


@inlined_kernel
def start_round(game: State, rules: Rules, opener: int) -> None:
    game.to_move = opener
    game.dice_in_play = 0
    forget_bids(game, rules)
    for seat in range(rules.num_players):
        game.dice_in_play += game.dice_counts[seat]
        roll_hand(game, rules, seat)


@inlined_kernel
def roll_hand(game: State, rules: Rules, seat: int) -> None:
    for face in range(FACES):
        game.hands[seat, face] = 0
    add_roll(game, game.dice_counts[seat], game.hands[seat, 1 : rules.num_sides + 1])


@inlined_kernel
def next_with_dice(game: State, rules: Rules, seat: int) -> int:
    while True:
        seat = seat_after(seat, 1, rules.num_players)
        if game.dice_counts[seat] > 0:
            return seat


@inlined_kernel
def previous_with_dice(game: State, rules: Rules, seat: int) -> int:
    while True:
        seat = seat_after(seat, rules.num_players - 1, rules.num_players)
        if game.dice_counts[seat] > 0:
            return seat


@inlined_kernel
def aces_help(rules: Rules, face: int) -> bool:
    return rules.aces_wild and face != ACE


@inlined_kernel
def matches(hand: Ints, rules: Rules, face: int) -> int:
    """How many dice of a hand count as `face`."""
    return int(hand[face] + aces_help(rules, face) * hand[ACE])


@inlined_kernel
def count_matching(game: State, rules: Rules, face: int) -> int:
    total = 0
    for seat in range(rules.num_players):
        total += matches(game.hands[seat], rules, face)
    return total


@inlined_kernel
def lowest_raise(rules: Rules, bid_quantity: int, bid_face: int, face: int) -> int:
    """The lowest quantity of `face` that raises a bid, or opens if the bid's quantity is 0."""
    if face < rules.lowest_face:
        return OUT_OF_REACH
    if bid_quantity == 0:
        return 1
    higher_face = rules.face_rank[face] > rules.face_rank[bid_face]
    if rules.raise_rule == QUANTITY_FIRST:
        return bid_quantity + (not higher_face)
    if higher_face:
        return 1 if rules.raise_rule == FACE_FIRST else bid_quantity
    return bid_quantity + 1 if face == bid_face else OUT_OF_REACH


@inlined_kernel
def is_legal(game: State, rules: Rules, action: int) -> bool:
    if action == rules.call:
        return game.bid_quantity > 0
    lowest = lowest_raise(rules, game.bid_quantity, game.bid_face, rules.face_of[action])
    return bool(lowest <= rules.quantity_of[action] <= game.dice_in_play)


@inlined_kernel
def write_mask(game: State, rules: Rules, mask: Bools) -> None:
    mask[rules.call] = game.bid_quantity > 0
    if rules.ids_climb:
        mask[latest_bid(game, rules) + 1 : game.dice_in_play * rules.num_sides] = True
        return
    for face in range(1, rules.num_sides + 1):
        lowest = lowest_raise(rules, game.bid_quantity, game.bid_face, face)
        for quantity in range(lowest, game.dice_in_play + 1):
            mask[bid_id(rules, quantity, face)] = True


@inlined_kernel
def play(game: State, rules: Rules, action: int, rewards: Floats) -> None:
    if action == rules.call:
        resolve_call(game, rules, rewards)
    else:
        remember_bid(game, rules, action)
        game.to_move = next_with_dice(game, rules, game.to_move)


@inlined_kernel
def forfeit(game: State, rules: Rules, rewards: Floats) -> None:
    finish(game, rules, game.to_move)
    pay_shares(game, rewards)


@inlined_kernel
def resolve_call(game: State, rules: Rules, rewards: Floats) -> None:
    """Show the dice: the bidder loses a die if the bid was too high, else the caller does."""
    bid_holds = count_matching(game, rules, game.bid_face) >= game.bid_quantity
    loser = game.to_move if bid_holds else game.bidder
    record_showdown(game, rules, loser)
    game.dice_counts[loser] -= 1
    eliminated = game.dice_counts[loser] == 0
    start_round(game, rules, next_with_dice(game, rules, loser) if eliminated else loser)

    if rules.dense:
        pay_for_die(game, rules, loser, rewards)
    if rules.single_round or (eliminated and rivals_with_dice(game, rules, loser) == 1):
        finish(game, rules, loser)
        if not rules.dense:
            pay_shares(game, rewards)
    elif eliminated and rules.terminate_eliminated:
        game.out[loser] = True
        if not rules.dense:
            rewards[loser] = win_reward(0.0, rules.num_players)


@inlined_kernel
def record_showdown(game: State, rules: Rules, loser: int) -> None:
    game.showdowns += 1
    game.shown_quantity, game.shown_face = game.bid_quantity, game.bid_face
    game.shown_bidder, game.shown_caller, game.shown_loser = game.bidder, game.to_move, loser
    for seat in range(rules.num_players):
        for face in range(FACES):
            game.shown_hands[seat, face] = game.hands[seat, face]


@inlined_kernel
def rivals_with_dice(game: State, rules: Rules, loser: int) -> int:
    rivals = 0
    for seat in range(rules.num_players):
        rivals += seat != loser and game.dice_counts[seat] > 0
    return rivals


@inlined_kernel
def pay_for_die(game: State, rules: Rules, loser: int, rewards: Floats) -> None:
    """The loser pays 1, and the others who have dice share it."""
    share = 1 / rivals_with_dice(game, rules, loser)
    for seat in range(rules.num_players):
        rewards[seat] = share if game.dice_counts[seat] > 0 else 0
    rewards[loser] = -1


@inlined_kernel
def finish(game: State, rules: Rules, loser: int) -> None:
    """Everyone else who has dice shares the win."""
    game.status = TERMINATED
    for seat in range(rules.num_players):
        game.won[seat] = seat != loser and game.dice_counts[seat] > 0
