"""What a seat sees of Dwarven Dice, as a vector. Seats are listed from the viewer's onward."""

from dice_envs.dwarven.options import Options
from dice_envs.dwarven.pieces import (
    CAPTURES,
    CHALLENGING,
    NUM_COLOURS,
    NUM_DICE,
    NUM_SYMBOLS,
    PHASES,
    SET_SIZE,
)
from dice_envs.dwarven.rules import points_of, total
from dice_envs.dwarven.state import Rules, State
from dice_envs.jit import inlined_kernel, inlined_math
from dice_envs.runtime.arrays import Floats, Ints
from dice_envs.runtime.core import PLAYING, open_game, seat_after

NUM_PHASES = len(PHASES)
DICE_TALLY = 4
OPEN_SET = SET_SIZE - 1
BAG_MARKS = (1, 2, 3, 4, 6, 9, 13, 20)  # the end of the game is played gem by gem


def observation_sections(options: Options) -> dict[str, int]:
    players = options.num_players
    return {
        "phase": NUM_PHASES,
        "to_move": players,
        "turn": 1,
        "dice": NUM_SYMBOLS,
        "dice_tallies": DICE_TALLY * NUM_SYMBOLS,
        "dice_left": NUM_DICE + 1,
        "committed": OPEN_SET * NUM_SYMBOLS,
        "offered": OPEN_SET * NUM_SYMBOLS,
        "in_reach": 2 * NUM_SYMBOLS,
        "bag": NUM_COLOURS,
        "bag_size": 1 + len(BAG_MARKS),
        "table": NUM_COLOURS,
        "on_table": NUM_COLOURS,
        "gems": players * NUM_COLOURS,
        "points": players,
        "leads": players - 1,
        "standing": 3,
        "defender": players,
        "prize": NUM_COLOURS,
        "stakes": 2,
    }


@inlined_math
def write_observation(game: State, rules: Rules, seat: int, vector: Floats) -> None:
    at, players = rules.at, rules.num_players
    vector[at.phase + game.phase] = 1
    vector[at.to_move + seat_after(game.to_move, players - seat, players)] = game.status == PLAYING
    vector[at.turn] = game.turn / rules.max_turns
    write_dice(game, rules, vector)
    write_mine(game, rules, vector)
    write_players(game, rules, seat, vector)
    if game.phase == CHALLENGING:
        vector[at.defender + seat_after(game.defender, players - seat, players)] = 1
        vector[at.prize + game.prize] = 1
        vector[at.stakes] = share(game.gems[game.defender], rules, game.prize)
        vector[at.stakes + 1] = game.defender_dice / NUM_DICE


@inlined_math
def write_dice(game: State, rules: Rules, vector: Floats) -> None:
    at = rules.at
    vector[at.dice_left + total(game.dice)] = 1
    for symbol in range(NUM_SYMBOLS):
        showing, committed = game.dice[symbol], game.committed[symbol]
        vector[at.dice + symbol] = showing / NUM_DICE
        for count in range(DICE_TALLY):
            vector[at.dice_tallies + count * NUM_SYMBOLS + symbol] = showing > count
        for count in range(OPEN_SET):
            vector[at.committed + count * NUM_SYMBOLS + symbol] = committed > count
            vector[at.offered + count * NUM_SYMBOLS + symbol] = game.offered[symbol] > count
        in_reach = (showing + committed >= SET_SIZE) & (game.phase != CHALLENGING)
        colour = CAPTURES[symbol]
        vector[at.in_reach + symbol] = in_reach
        vector[at.in_reach + NUM_SYMBOLS + symbol] = in_reach * share(game.table, rules, colour)


@inlined_math
def share(pile: Ints, rules: Rules, colour: int) -> float:
    """A pile's gems of one colour, as a share of all that the game has of that colour."""
    return float(pile[colour] * rules.per_gem_of[colour])


@inlined_math
def write_mine(game: State, rules: Rules, vector: Floats) -> None:
    at, left = rules.at, total(game.bag)
    for colour in range(NUM_COLOURS):
        vector[at.bag + colour] = share(game.bag, rules, colour)
        vector[at.table + colour] = share(game.table, rules, colour)
        vector[at.on_table + colour] = game.table[colour] > 0
    vector[at.bag_size] = left * rules.per_gem
    for mark in range(len(BAG_MARKS)):
        vector[at.bag_size + 1 + mark] = left <= BAG_MARKS[mark]


@inlined_math
def write_players(game: State, rules: Rules, seat: int, vector: Floats) -> None:
    at, own_points, best_rival = rules.at, points_of(game.gems[seat]), 0
    for place in range(rules.num_players):
        gems = game.gems[seat_after(seat, place, rules.num_players)]
        for colour in range(NUM_COLOURS):
            vector[at.gems + place * NUM_COLOURS + colour] = share(gems, rules, colour)
        points = points_of(gems)
        vector[at.points + place] = points * rules.per_point
        if place > 0:
            vector[at.leads + place - 1] = squash(own_points - points, 60)
            best_rival = max(best_rival, points)
    lead = own_points - best_rival
    vector[at.standing] = (lead > 0) - (lead < 0)
    vector[at.standing + 1] = squash(lead, 15)
    vector[at.standing + 2] = squash(lead, 60)


@inlined_math
def squash(points: int, half: int) -> float:
    """Into (-1, 1), with `half` points at 0.5."""
    return points / (abs(points) + half)


@inlined_kernel
def read_count(value: float, full: int) -> int:
    return max(0, min(int(value * full + 0.5), full))


@inlined_kernel
def read_position(vector: Floats, rules: Rules, game: State) -> None:
    """Rebuild the position that an observation shows, with the viewer in seat 0 and to move."""
    at = rules.at
    open_game(game)
    game.to_move = game.challenger = 0
    game.phase = int(vector[at.phase : at.phase + NUM_PHASES].argmax())
    game.turn = read_count(vector[at.turn], rules.max_turns)
    room = NUM_DICE
    for symbol in range(NUM_SYMBOLS):
        game.dice[symbol] = min(room, read_count(vector[at.dice + symbol], NUM_DICE))
        room -= game.dice[symbol]
        game.committed[symbol] = game.offered[symbol] = 0
        for count in range(OPEN_SET):
            game.committed[symbol] += vector[at.committed + count * NUM_SYMBOLS + symbol] > 0
            game.offered[symbol] += vector[at.offered + count * NUM_SYMBOLS + symbol] > 0
    for colour in range(NUM_COLOURS):
        game.bag[colour] = read_count(vector[at.bag + colour], rules.full_bag[colour])
        game.table[colour] = read_count(vector[at.table + colour], rules.full_bag[colour])
        for place in range(rules.num_players):
            held = vector[at.gems + place * NUM_COLOURS + colour]
            game.gems[place, colour] = read_count(held, rules.full_bag[colour])
    game.defender = int(vector[at.defender : at.defender + rules.num_players].argmax())
    game.prize = int(vector[at.prize : at.prize + NUM_COLOURS].argmax())
    game.defender_dice = read_count(vector[at.stakes + 1], NUM_DICE)
