"""An observation of Dwarven Dice, retold as features of each symbol and of the table.

Gems appear as the points that they are worth, and rivals by their part: the leader, the next
player, and whoever holds most of a colour. So a position looks the same at a table of any size and
with any bag. A symbol's features also describe the colour that it captures.
"""

from typing import NamedTuple

import numpy as np

from dice_envs.dwarven import odds, pieces
from dice_envs.dwarven.pieces import (
    AXE,
    BEER,
    BOMB,
    BOMB_GEMS,
    CHALLENGE,
    CHALLENGING,
    COMMIT,
    HEAD,
    HORNS,
    INHERITING,
    KEEP,
    LANTERN,
    NUM_COLOURS,
    NUM_DICE,
    NUM_SYMBOLS,
    PASS,
    ROLL,
    SET_SIZE,
    SPEND_LANTERN,
)
from dice_envs.dwarven.state import Rules
from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints, Records
from dice_training.networks.formulas import (
    Number,
    formula,
    larger,
    look_up,
    smaller,
    whole,
    write_results,
)
from dice_training.networks.sets.encoder import Sizes

SIZES = Sizes(NUM_SYMBOLS, item=32, privileged=0, table=32, item_outputs=6, table_outputs=2)
TABLE_MOVES = ROLL, PASS
NO_MOVE = -1

UNIT = 40.0  # points
_SET_CHANCE = odds.SET_CHANCE.ravel()
_POINTS = pieces.POINTS.astype(np.float64)
# By symbol. A lantern is spent on a colour, and a head on a pile.
_SPENDS = np.array(
    [pieces.SPEND_BEER, pieces.SPEND_HORNS, pieces.SPEND_AXE, NO_MOVE, pieces.SPEND_BOMB, NO_MOVE],
    np.float64,
)


class Scene(NamedTuple):
    """What the features of all symbols have in common."""

    own: Number  # points, as are the next three
    best: Number  # of the rivals
    second: Number  # 0 with one rival
    doubt: Number  # a lead that the rest of the game may well undo
    leader: Number  # the place of the best rival
    left: Number  # gems in the bag
    dice: Number
    lanterns: Number
    draws: Number  # the gems that the axes and bombs could mine
    steal_chance: Number  # of a challenge now


@formula
def read_scene(seen: Floats, rules: Rules) -> Scene:
    own = _points(seen, rules, 0)
    best, second, leader = _points(seen, rules, 1), 0 * own, 0 * own + 1
    for place in range(2, rules.num_players):
        points = _points(seen, rules, place)
        second = larger(second, smaller(points, best))
        best, leader = larger(best, points), leader + (points > best) * (place - leader)
    left = dice = in_bag = 0 * own
    for colour in range(NUM_COLOURS):
        gems = _gems(seen, rules, rules.at.bag, colour)
        left, in_bag = left + gems, in_bag + gems * _POINTS[colour]
    for symbol in range(NUM_SYMBOLS):
        dice = dice + _showing(seen, rules, symbol)
    return Scene(
        own,
        best,
        second,
        8 + 4 * in_bag**0.5,
        leader,
        left,
        dice,
        _showing(seen, rules, LANTERN),
        _showing(seen, rules, AXE) + BOMB_GEMS * _showing(seen, rules, BOMB),
        (_showing(seen, rules, HEAD) > 0) * look_up(odds.CHALLENGE_CHANCE, dice),
    )


@formula
def describe_table(seen: Floats, rules: Rules, scene: Scene) -> tuple[Number, ...]:
    at, lead, left, dice = rules.at, scene.own - scene.best, scene.left, scene.dice
    drinks = _showing(seen, rules, BEER) + _showing(seen, rules, HORNS)
    ahead = exposed = on_table = 0 * lead
    for place in range(1, rules.num_players):
        ahead = ahead + 0.5 + 0.5 * _squash(_points(seen, rules, place) - scene.own, scene.doubt)
    for colour in range(NUM_COLOURS):
        exposed = larger(exposed, _gems(seen, rules, at.gems, colour) * _POINTS[colour])
        on_table = on_table + _gems(seen, rules, at.table, colour) * _POINTS[colour]
    turns_left = whole((1 - seen[at.turn]) * rules.max_turns)
    return (
        seen[at.phase + INHERITING],
        seen[at.phase + CHALLENGING],
        1 - seen[at.to_move],
        dice / NUM_DICE,
        dice <= 2,
        3 * scene.steal_chance,
        3 * look_up(odds.CHALLENGE_CHANCE, larger(dice - 1, 0)),
        3 * look_up(odds.RAID_CHANCE, larger(dice - 1, 0)),
        drinks > 0,
        drinks > 1,
        scene.lanterns / 2,
        _showing(seen, rules, AXE) / 2,
        _showing(seen, rules, BOMB) / 2,
        left <= 1,
        left <= BOMB_GEMS,
        scene.lanterns + scene.draws >= left,
        _squash(left, 8),
        _squash(left, 40),
        _squash(left, turns_left + 1),
        _squash(on_table, UNIT),
        _squash(scene.doubt, UNIT),
        _squash(lead, 1),
        _squash(lead, 15),
        2 * _squash(lead, scene.doubt),
        2 * _squash(scene.own - scene.second, scene.doubt),
        2 * _squash(scene.own - _points(seen, rules, 1), scene.doubt),
        2 * _squash(lead - exposed, scene.doubt),
        _squash(exposed, UNIT),
        scene.leader == 1,
        2 / (1 + ahead) - 1,
        0 * lead + 4 / rules.num_players - 1,
        0 * lead + rules.finish_last_turn,
    )


@formula
def describe_symbol(
    seen: Floats, rules: Rules, scene: Scene, symbol: Number, colour: Number
) -> tuple[tuple[Number, ...], tuple[Number, ...]]:
    """Its features, and the action that each of its moves is."""
    at, worth, showing = rules.at, look_up(_POINTS, colour), _showing(seen, rules, symbol)
    committed = seen[at.committed + symbol] + seen[at.committed + NUM_SYMBOLS + symbol]
    offered = seen[at.offered + symbol] + seen[at.offered + NUM_SYMBOLS + symbol]
    in_reach, held = seen[at.in_reach + symbol], smaller(showing + committed + offered, SET_SIZE)
    # After committing all that show and spending a drink, or after keeping those that are offered.
    to_roll = scene.dice - showing - 1 + seen[at.phase + INHERITING] * (NUM_DICE + 1 - held)
    chance = _set_chance(symbol, larger(to_roll, 0), held)
    next_chance = _set_chance(symbol, NUM_DICE - committed, committed)

    loot, in_bag = worth * _gems(seen, rules, at.table, colour), _gems(seen, rules, at.bag, colour)
    drawn = worth * in_bag / larger(scene.left, 1)  # points of this colour in a random gem
    minable = worth * smaller(scene.lanterns, in_bag) + drawn * smaller(scene.draws, scene.left)

    largest = leaders = 0 * loot
    holder = largest + 1
    for place in range(1, rules.num_players):
        pile = worth * _gems(seen, rules, at.gems + place * NUM_COLOURS, colour)
        largest, holder = larger(largest, pile), holder + (pile > largest) * (place - holder)
        leaders = leaders + (scene.leader == place) * pile
    lead, is_leaders = scene.own - scene.best, largest == leaders
    leaders_swing = _swing(scene, leaders + smaller(leaders, scene.best - scene.second))
    other_swing = _swing(scene, largest) * (largest > leaders)

    features = (
        symbol <= HORNS,
        symbol == AXE,
        symbol == LANTERN,
        symbol == BOMB,
        symbol == HEAD,
        showing > 0,
        showing / 3,
        committed / 2,
        offered / 2,
        held >= 2,
        in_reach,
        2 * chance,
        _squash(loot, 4),
        2 * _squash(loot, UNIT),
        2 * in_reach * _squash(loot, UNIT),
        4 * chance * _squash(loot, UNIT),
        4 * chance * _squash(minable, UNIT),
        4 * next_chance * _squash(loot, UNIT),
        2 * chance * _swing(scene, loot),
        _squash(lead + loot, 4),
        _squash(in_bag, 1),
        _squash(drawn, 1),
        _squash(worth * _gems(seen, rules, at.gems, colour), UNIT),
        2 * _squash(leaders, UNIT),
        leaders_swing,
        3 * scene.steal_chance * leaders_swing,
        _squash(scene.own + leaders - larger(scene.best - leaders, scene.second), 4),
        2 * _squash(largest, UNIT),
        other_swing,
        3 * scene.steal_chance * other_swing,
        is_leaders,
        holder == 1,
    )
    owns_colour = symbol != HORNS  # beers and horns both capture black, whose moves the beer has
    moves = (
        look_up(_SPENDS, symbol),
        COMMIT + symbol,
        KEEP + symbol,
        _move(SPEND_LANTERN + colour, owns_colour),
        _move(CHALLENGE + (scene.leader - 1) * NUM_COLOURS + colour, owns_colour),
        _move(CHALLENGE + (holder - 1) * NUM_COLOURS + colour, owns_colour * (largest > leaders)),
    )
    return features, moves


@kernel
def write_features(
    observations: Floats,
    masks: Bools,
    features: Floats,
    legal: Bools,
    actions: Ints,
    all_rules: Records,
) -> None:
    """Each row's features, which of its moves are legal, and the action that each move is."""
    rules = all_rules[0]
    for row in range(len(observations)):
        seen, vector, moves = observations[row], features[row], actions[row]
        scene = read_scene(seen, rules)
        for symbol in range(NUM_SYMBOLS):
            described = describe_symbol(seen, rules, scene, symbol, pieces.CAPTURES[symbol])
            write_results(vector, symbol * SIZES.item, described[0])
            write_results(moves, symbol * SIZES.item_outputs, described[1])
        write_results(vector, NUM_SYMBOLS * SIZES.item, describe_table(seen, rules, scene))
        write_results(moves, NUM_SYMBOLS * SIZES.item_outputs, TABLE_MOVES)
        for move in range(len(moves)):
            exists = 0 <= moves[move] < masks.shape[1]
            moves[move] = moves[move] if exists else PASS
            legal[row, move] = exists & masks[row, moves[move]]


@formula
def _points(seen: Floats, rules: Rules, place: int) -> Number:
    return whole(seen[rules.at.points + place] / rules.per_point)


@formula
def _gems(seen: Floats, rules: Rules, pile: int, colour: Number) -> Number:
    return whole(seen[pile + colour] * rules.full_bag[colour])


@formula
def _showing(seen: Floats, rules: Rules, symbol: Number) -> Number:
    return whole(seen[rules.at.dice + symbol] * NUM_DICE)


@formula
def _set_chance(symbol: Number, dice: Number, held: Number) -> Number:
    """Of finishing a set with that many dice to roll."""
    row = (symbol <= HORNS) * (NUM_DICE + 1) + dice
    return look_up(_SET_CHANCE, row * (SET_SIZE + 1) + SET_SIZE - held)


@formula
def _swing(scene: Scene, gain: Number) -> Number:
    """Roughly, what that much more lead does for the chance to win."""
    lead = scene.own - scene.best
    return 2 * (_squash(lead + gain, scene.doubt) - _squash(lead, scene.doubt))


@formula
def _move(action: Number, exists: Number) -> Number:
    return NO_MOVE + exists * (action - NO_MOVE)


@formula
def _squash(value: Number, half: Number) -> Number:
    """Into (-1, 1), with `half` at 0.5."""
    return value / (abs(value) + half)
