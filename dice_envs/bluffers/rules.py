"""The rules of Bluffer's Dice."""

from dice_envs.bluffers.house_rules import (
    can_regain,
    declare_palifico,
    deny_palifico_to_single_dice,
    is_palifico,
    lowest_perudo_raise,
    may_claim,
    rules_in_force,
)
from dice_envs.bluffers.ladder import bid_id, forget_bids, latest_bid, remember_bid
from dice_envs.bluffers.options import MAX_SIDES
from dice_envs.bluffers.rewards import (
    pay_dense,
    pay_leaver,
    pay_result,
    place_those_without_dice,
    players_with_dice,
)
from dice_envs.bluffers.state import (
    ACE,
    CALL,
    CLAIM,
    FACE_FIRST,
    FACES,
    MAX_QUANTITY,
    NOBODY,
    OTHERS_LOSE,
    PALIFICO_CALL,
    PERUDO,
    QUANTITY_FIRST,
    SAME_FACE,
    Rules,
    State,
)
from dice_envs.jit import inlined_kernel, kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_envs.runtime.core import TERMINATED, seat_after
from dice_envs.runtime.rng import add_roll, below, happens, ignore_draws

OUT_OF_REACH = MAX_QUANTITY + 1


@inlined_kernel
def start_game(game: State, rules: Rules) -> None:
    game.showdowns = 0
    uneven = happens(game, rules.uneven_starts)
    for seat in range(rules.num_players):
        full_hand = rules.starting_dice[seat]
        game.dice_counts[seat] = 1 + below(game, full_hand) if uneven else full_hand
    if rules.palifico or rules.ranked:
        reset_places_and_palifico(game, rules)
    start_round(game, rules, below(game, rules.num_players))


@kernel
def reset_places_and_palifico(game: State, rules: Rules) -> None:
    """Forget the last game, and record who starts this one with a single die, or with none."""
    game.in_palifico = False
    for seat in range(rules.num_players):
        game.had_palifico[seat] = False
        game.players_ahead[seat] = 0
    deny_palifico_to_single_dice(game, rules)
    place_those_without_dice(game, rules)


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
    rules, total = rules_in_force(game, rules, game.to_move), 0
    for seat in range(rules.num_players):
        total += matches(game.hands[seat], rules, face)
    return total


@inlined_kernel
def lowest_raise(rules: Rules, bid_quantity: int, bid_face: int, face: int) -> int:
    """The lowest quantity of `face` that raises a bid, or opens if the bid's quantity is 0."""
    if bid_quantity == 0:
        return 1 if face >= rules.lowest_opening_face else OUT_OF_REACH
    if face < rules.lowest_face:
        return OUT_OF_REACH
    higher_face = rules.face_rank[face] > rules.face_rank[bid_face]
    if rules.raise_rule == QUANTITY_FIRST:
        return bid_quantity + (not higher_face)
    if rules.raise_rule == PERUDO:
        return lowest_perudo_raise(bid_quantity, bid_face, face)
    if higher_face and rules.raise_rule != SAME_FACE:
        return 1 if rules.raise_rule == FACE_FIRST else bid_quantity
    return bid_quantity + 1 if face == bid_face else OUT_OF_REACH


@inlined_kernel
def is_legal(game: State, rules: Rules, action: int) -> bool:
    rules = rules_in_force(game, rules, game.to_move)
    if action >= rules.num_bids:
        return game.bid_quantity > 0 if action == rules.call else may_claim(game, rules)
    lowest = lowest_raise(rules, game.bid_quantity, game.bid_face, rules.face_of[action])
    return bool(lowest <= rules.quantity_of[action] <= game.dice_in_play)


@inlined_kernel
def write_mask(game: State, rules: Rules, mask: Bools) -> None:
    rules = rules_in_force(game, rules, game.to_move)
    mask[rules.call] = game.bid_quantity > 0
    if may_claim(game, rules):
        mask[rules.num_bids] = True
    if rules.ids_climb:
        mask[latest_bid(game, rules) + 1 : game.dice_in_play * rules.num_sides] = True
        return
    for face in range(1, rules.num_sides + 1):
        lowest = lowest_raise(rules, game.bid_quantity, game.bid_face, face)
        for quantity in range(lowest, game.dice_in_play + 1):
            mask[bid_id(rules, quantity, face)] = True


@inlined_kernel
def play(game: State, rules: Rules, action: int, rewards: Floats) -> None:
    if action < rules.num_bids:
        remember_bid(game, rules_in_force(game, rules, game.to_move), action)
        game.to_move = next_with_dice(game, rules, game.to_move)
    elif action == rules.call:
        resolve_call(game, rules, rewards)
    else:
        resolve_spot_on(game, rules, rewards)


@inlined_kernel
def forfeit(game: State, rules: Rules, rewards: Floats) -> None:
    finish(game, rules, game.to_move)
    pay_result(game, rules, rewards)


@inlined_kernel
def resolve_call(game: State, rules: Rules, rewards: Floats) -> None:
    """Show the dice: the bidder loses a die if the bid was too high, else the caller does."""
    bid_holds = count_matching(game, rules, game.bid_face) >= game.bid_quantity
    winner, loser = (game.bidder, game.to_move) if bid_holds else (game.to_move, game.bidder)
    record_showdown(game, rules, loser, PALIFICO_CALL if is_palifico(game, rules) else CALL)
    lose_die(game, rules, loser, rewards)
    end_round(game, rules, winner if rules.winner_opens else loser, rewards)


@kernel
def resolve_spot_on(game: State, rules: Rules, rewards: Floats) -> None:
    """Show the dice: unless the bid is exactly right, the claimer loses a die."""
    claimer = game.to_move
    is_exact = count_matching(game, rules, game.bid_face) == game.bid_quantity
    record_showdown(game, rules, NOBODY if is_exact else claimer, CLAIM)
    if not is_exact:
        lose_die(game, rules, claimer, rewards)
    elif rules.spot_on == OTHERS_LOSE:
        others_lose_a_die(game, rules, claimer, rewards)
    elif can_regain(game, rules, claimer):
        regain_die(game, rules, claimer, rewards)
    end_round(game, rules, claimer, rewards)


@inlined_kernel
def lose_die(game: State, rules: Rules, loser: int, rewards: Floats) -> None:
    pay_dense(game, rules, loser, -1, rewards)
    game.dice_counts[loser] -= 1


@inlined_kernel
def regain_die(game: State, rules: Rules, claimer: int, rewards: Floats) -> None:
    pay_dense(game, rules, claimer, 1, rewards)
    game.dice_counts[claimer] += 1


@inlined_kernel
def others_lose_a_die(game: State, rules: Rules, claimer: int, rewards: Floats) -> None:
    pay_dense(game, rules, claimer, 1, rewards)
    for seat in range(rules.num_players):
        game.dice_counts[seat] -= seat != claimer and game.dice_counts[seat] > 0


@inlined_kernel
def record_showdown(game: State, rules: Rules, loser: int, shown_by: int) -> None:
    game.showdowns += 1
    game.shown_quantity, game.shown_face = game.bid_quantity, game.bid_face
    game.shown_bidder, game.shown_caller, game.shown_loser = game.bidder, game.to_move, loser
    game.shown_by = shown_by
    for word in range((rules.num_bids + 63) >> 6):
        game.shown_bids[word] = game.bids_made[word]
    for seat in range(rules.num_players):
        for face in range(1, MAX_SIDES + 1):
            game.shown_hands[seat, face] = game.hands[seat, face]


@inlined_kernel
def end_round(game: State, rules: Rules, opener: int, rewards: Floats) -> None:
    """`opener`, or the next player with dice, opens. The last player with dice wins."""
    if game.dice_counts[opener] == 0:
        opener = next_with_dice(game, rules, opener)
    is_over = rules.single_round or players_with_dice(game, rules) == 1
    if is_over:
        ignore_draws(game)
    start_round(game, rules, declare_palifico(game, rules, opener) if rules.palifico else opener)
    if is_over:
        finish(game, rules, game.shown_loser)
        if not rules.dense:
            pay_result(game, rules, rewards)
    elif rules.ranked or rules.terminate_eliminated:
        settle_eliminations(game, rules, rewards)


@kernel
def settle_eliminations(game: State, rules: Rules, rewards: Floats) -> None:
    """Rank the seats that have just lost their last die, and terminate them if so configured."""
    if rules.ranked:
        place_those_without_dice(game, rules)
    for seat in range(rules.num_players if rules.terminate_eliminated else 0):
        if game.dice_counts[seat] == 0 and game.shown_hands[seat].any():
            game.out[seat] = True
            pay_leaver(game, rules, seat, rewards)


@inlined_kernel
def finish(game: State, rules: Rules, loser: int) -> None:
    """Everyone else who has dice shares the win. Without a loser, the claimer has it alone."""
    game.status = TERMINATED
    for seat in range(rules.num_players):
        is_beaten = seat != game.shown_caller if loser == NOBODY else seat == loser
        game.won[seat] = not is_beaten and game.dice_counts[seat] > 0
