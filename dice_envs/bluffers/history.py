"""`history=N`: the game's last moves, and the hands that its last showdowns revealed."""

from dice_envs.bluffers.house_rules import rules_in_force
from dice_envs.bluffers.ladder import NO_BID, bid_before, latest_bid
from dice_envs.bluffers.observation import move_width, place_of
from dice_envs.bluffers.rules import previous_with_dice
from dice_envs.bluffers.state import NOBODY, PastState, Rules
from dice_envs.jit import inlined_kernel, kernel
from dice_envs.runtime.arrays import Floats, Ints
from dice_envs.runtime.core import seat_after


@kernel
def keep_round(game: PastState, rules: Rules, ending: int) -> None:
    """Put the round that the seat to move is about to end in front of the earlier ones."""
    rules = rules_in_force(game, rules, game.to_move)
    moves, bid = 1, latest_bid(game, rules)
    while bid != NO_BID:
        moves, bid = moves + 1, bid_before(game, rules, bid)
    _shift(game.past_actions, rules.history, moves)
    _shift(game.past_movers, rules.history, moves)
    game.past_actions[0], game.past_movers[0] = ending, game.to_move
    bid, bidder = latest_bid(game, rules), game.bidder
    for age in range(1, min(moves, rules.history)):
        game.past_actions[age], game.past_movers[age] = bid, bidder
        bid, bidder = bid_before(game, rules, bid), previous_with_dice(game, rules, bidder)

    sides, cells = rules.num_sides, rules.num_players * rules.num_sides
    _shift(game.past_hands, rules.past_rounds * cells, cells)
    for seat in range(rules.num_players):
        for face in range(1, sides + 1):
            game.past_hands[seat * sides + face - 1] = game.hands[seat, face]


@inlined_kernel
def _shift(values: Ints, length: int, places: int) -> None:
    for index in range(length - 1, places - 1, -1):
        values[index] = values[index - places]


@kernel
def write_history(game: PastState, rules: Rules, seat: int, vector: Floats) -> None:
    """This round's bids and then the earlier moves, the latest first. Then the shown hands."""
    rules = rules_in_force(game, rules, seat)
    age, bid, bidder = 0, latest_bid(game, rules), game.bidder
    while bid != NO_BID and age < rules.history:
        _write_move(rules, age, place_of(bidder, seat, rules), bid, vector)
        age, bid = age + 1, bid_before(game, rules, bid)
        bidder = previous_with_dice(game, rules, bidder)
    for index in range(rules.history - age):
        if game.past_movers[index] == NOBODY:
            break
        place = place_of(game.past_movers[index], seat, rules)
        _write_move(rules, age + index, place, game.past_actions[index], vector)

    players, sides, one_die = rules.num_players, rules.num_sides, 1 / rules.largest_hand
    hands = vector[rules.at.past_hands :]
    for showdown in range(rules.past_rounds):
        for place in range(players):
            source = (showdown * players + seat_after(seat, place, players)) * sides
            target = (showdown * players + place) * sides
            for face in range(sides):
                hands[target + face] = game.past_hands[source + face] * one_die


@inlined_kernel
def _write_move(rules: Rules, age: int, place: int, action: int, vector: Floats) -> None:
    width = move_width(rules.num_players, rules.num_sides)
    move = vector[rules.at.history + age * width :]
    move[place] = 1
    if action < rules.num_bids:
        move[rules.num_players + rules.face_of[action] - 1] = 1
        move[width - 2] = rules.quantity_of[action] / rules.max_quantity
    else:
        move[width - 1] = 1 if action == rules.call else -1
