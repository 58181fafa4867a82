"""Three opponents that each follow one habit, and know no probabilities. The mover is in seat 0."""

import numpy as np

from dice_envs.agents import Bot
from dice_envs.dwarven.observation import read_position
from dice_envs.dwarven.pieces import (
    AXE,
    BEER,
    BOMB,
    CAPTURES,
    CHALLENGING,
    COMMIT,
    HORNS,
    INHERITING,
    KEEP,
    LANTERN,
    NUM_COLOURS,
    NUM_SYMBOLS,
    PASS,
    POINTS,
    ROLL,
    SET_SIZE,
    SPEND_AXE,
    SPEND_BEER,
    SPEND_BOMB,
    SPEND_HORNS,
    SPEND_LANTERN,
)
from dice_envs.dwarven.rules import can_challenge, challenge_id, points_of, total
from dice_envs.dwarven.state import Rules, State
from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Bools, Floats, Records

HOUND, MISER, RUSHER = range(3)
NONE = -1
RICH = 15  # points on the table that are worth rerolling for


class Hound(Bot):
    """Challenges the leading rival whenever it can, and rerolls for a head to do so."""

    name = "hound"
    habit = HOUND

    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        position = np.zeros(1, self.game.state_dtype)
        _play(observations, masks, self.game.rules, self.habit, position, weights)


class Miser(Hound):
    """Collects and steals, and mines only for a capture that it holds, or when it leads."""

    name = "miser"
    habit = MISER


class Rusher(Hound):
    """Mines with every die that it can spare, to end the game soon. It never challenges."""

    name = "rusher"
    habit = RUSHER


@kernel
def _play(
    observations: Floats, masks: Bools, rules: Records, habit: int, games: Records, weights: Floats
) -> None:
    game = games[0]
    for row in range(len(observations)):
        read_position(observations[row], rules[0], game)
        if game.phase == CHALLENGING:
            action = reroll(game)
        elif game.phase == INHERITING:
            action = ROLL if habit == HOUND else inherit(game)
        elif habit == HOUND:
            action = _hounds_move(game, rules[0])
        elif habit == MISER:
            action = misers_move(game, rules[0])
        else:
            action = _rushers_move(game, rules[0])
        weights[row, action] = masks[row, action]


@kernel
def _hounds_move(game: State, rules: Rules) -> int:
    leader = leading_rival(game, rules)
    challenge, prize = richest_pile(game, leader, leader + 1)
    held = _richest_symbol(game, SET_SIZE)
    if held != NONE and 3 * loot(game, held) >= prize:
        return _capture(game, held)
    if prize > 0 and can_challenge(game):
        # The defender gets the odd die, so one die can be spent for nothing.
        mining = _mine(game, held) if total(game.dice) % 2 == 0 else PASS
        return challenge if mining == PASS else mining
    if prize > 0 and total(game.dice) > 4 and reroll(game) != PASS:
        return reroll(game)
    return _capture(game, held) if held != NONE else _mine(game, held)


@kernel
def misers_move(game: State, rules: Rules) -> int:
    held, pair = _richest_symbol(game, SET_SIZE), _richest_symbol(game, 2)
    challenge, prize = richest_pile(game, 1, rules.num_players)
    if held != NONE and (4 * loot(game, held) >= prize or not can_challenge(game)):
        return _capture(game, held)
    if _is_worth_chasing(game, pair) and 2 * loot(game, pair) >= prize:
        return COMMIT + pair if game.dice[pair] > 0 else reroll(game)
    mining = _mine(game, held) if lead(game, rules) >= 0 else PASS
    if can_challenge(game) and prize > 0 and (mining == PASS or total(game.dice) <= 5):
        return challenge
    if mining == PASS and total(game.dice) > SET_SIZE:
        return reroll(game)
    return mining


@kernel
def _rushers_move(game: State, rules: Rules) -> int:
    held, pair = _richest_symbol(game, SET_SIZE), _richest_symbol(game, 2)
    if held != NONE:
        return _capture(game, held)
    if _is_worth_chasing(game, pair) and lead(game, rules) <= 0:
        return COMMIT + pair if game.dice[pair] > 0 else reroll(game)
    mining = _mine(game, held)
    return reroll(game) if mining == PASS and total(game.dice) > 1 else mining


@kernel
def loot(game: State, symbol: int) -> int:
    """The points that three of the symbol would capture."""
    return int(game.table[CAPTURES[symbol]] * POINTS[CAPTURES[symbol]])


@kernel
def leading_rival(game: State, rules: Rules) -> int:
    leader = 1
    for seat in range(2, rules.num_players):
        if points_of(game.gems[seat]) > points_of(game.gems[leader]):
            leader = seat
    return leader


@kernel
def lead(game: State, rules: Rules) -> int:
    return points_of(game.gems[0]) - points_of(game.gems[leading_rival(game, rules)])


@kernel
def richest_pile(game: State, first_seat: int, end_seat: int) -> tuple[int, int]:
    """The challenge for the most points that one of these seats has in one colour, and those."""
    challenge, most = PASS, 0
    for seat in range(first_seat, end_seat):
        for colour in range(NUM_COLOURS):
            points = game.gems[seat, colour] * POINTS[colour]
            if points > most:
                challenge, most = challenge_id(seat, colour), points
    return challenge, most


@kernel
def reroll(game: State) -> int:
    """Or `PASS`, if it has no die to reroll with."""
    return SPEND_HORNS if game.dice[HORNS] > 0 else SPEND_BEER if game.dice[BEER] > 0 else PASS


@kernel
def inherit(game: State) -> int:
    """Keep a passed pair that has gems waiting on the table, and a single die if they are rich."""
    for symbol in range(NUM_SYMBOLS):
        if game.offered[symbol] > 0 and loot(game, symbol) >= (RICH, 5)[game.offered[symbol] - 1]:
            return KEEP + symbol
    return ROLL


@kernel
def _richest_symbol(game: State, dice: int) -> int:
    """Among those that it has so many dice of, and that would capture something."""
    best, most = NONE, 0
    for symbol in range(NUM_SYMBOLS):
        if game.dice[symbol] + game.committed[symbol] >= dice and loot(game, symbol) > most:
            best, most = symbol, loot(game, symbol)
    return best


@kernel
def _is_worth_chasing(game: State, pair: int) -> bool:
    if pair == NONE or loot(game, pair) < RICH:
        return False
    drinks = game.dice[BEER] + game.dice[HORNS] - (game.dice[pair] if pair <= HORNS else 0)
    return bool(drinks > 0 and total(game.dice) - game.dice[pair] > 2)


@kernel
def _capture(game: State, symbol: int) -> int:
    """Spare lanterns add to the capture first, and so does other mining if the gems are black."""
    mining, colour = _mine(game, symbol), CAPTURES[symbol]
    helps = mining == SPEND_LANTERN + colour or (symbol <= HORNS and mining < SPEND_LANTERN)
    return mining if helps and total(game.bag) > 3 else COMMIT + symbol


@kernel
def _mine(game: State, wanted: int) -> int:
    """A move that mines with a die that a set of `wanted` does not need, or else `PASS`."""
    if total(game.bag) == 0:
        return PASS
    needed = 0 if wanted == NONE else SET_SIZE - game.committed[wanted]
    has_lantern = game.dice[LANTERN] > needed * (wanted == LANTERN)
    if has_lantern and wanted > HORNS and game.bag[CAPTURES[wanted]] > 0:
        return int(SPEND_LANTERN + CAPTURES[wanted])
    if game.dice[BOMB] > needed * (wanted == BOMB):
        return SPEND_BOMB
    if game.dice[AXE] > needed * (wanted == AXE):
        return SPEND_AXE
    for colour in range(NUM_COLOURS if has_lantern else 0):  # the cheapest, for others may get it
        if game.bag[colour] > 0:
            return SPEND_LANTERN + colour
    return PASS
