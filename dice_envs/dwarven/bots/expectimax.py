"""The Dwarven Dice bot that searches its whole turn.

A plan names a symbol to collect, the dice to mine with, and an ending: pass, challenge or reroll.
The bot rates every plan by its chance of winning the game, and makes the best one's first move.
"""

from typing import Any, NamedTuple

import numpy as np

from dice_envs.agents import CompiledBot
from dice_envs.dwarven.bots.greedy import reroll_action
from dice_envs.dwarven.bots.heuristic_value import (
    BAG,
    CLOCK,
    OWN,
    TABLE,
    Weights,
    copy_piles,
    draw_gems,
    take_all,
    win_chance,
)
from dice_envs.dwarven.observation import read_position
from dice_envs.dwarven.odds import CHALLENGE_CHANCE, RAID_CHANCE, ROLLS
from dice_envs.dwarven.pieces import (
    AXE,
    BEER,
    BOMB,
    BOMB_GEMS,
    CAPTURES,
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
    POINTS,
    ROLL,
    SET_SIZE,
    SPEND_BEER,
    SPEND_BOMB,
    SPEND_HORNS,
    SPEND_LANTERN,
)
from dice_envs.dwarven.rules import challenge_id, total
from dice_envs.dwarven.state import STATE, Rules, State
from dice_envs.jit import allocating_kernel, kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints, Records

NOTHING = -1
LANTERNS, BOMBS, AXES = 1, 2, 4  # a plan mines with all of its spare dice of some of these
MINING_PLANS = (0, LANTERNS, BOMBS, BOMBS | AXES, LANTERNS | BOMBS, LANTERNS | BOMBS | AXES)


class Board(NamedTuple):
    """Scratch space, on which a plan is played out."""

    piles: Floats
    trial: Floats
    dice: Ints
    passed: Ints
    roll_values: Floats


class ExpectimaxBot(CompiledBot):
    name = "expectimax"
    weights = Weights()

    def _policy_kernel(self, rows: int) -> tuple[Any, ...]:
        return _play_by_search, self.game.rules, self.weights, np.zeros(1, STATE)


@allocating_kernel
def _play_by_search(
    observations: Floats,
    masks: Bools,
    answers: Floats,
    all_rules: Records,
    weights: Weights,
    scratch: Records,
) -> None:
    game, rules = scratch[0], all_rules[0]
    piles = np.zeros((OWN + rules.num_players, NUM_COLOURS))
    dice = np.zeros(NUM_SYMBOLS, np.int64)
    board = Board(piles, piles.copy(), dice, dice.copy(), np.zeros((NUM_DICE + 1, SET_SIZE)))
    for row in range(len(observations)):
        read_position(observations[row], rules, game)
        if game.phase == CHALLENGING:
            action = reroll_action(game)
        elif game.phase == INHERITING:
            action = _choose_inheritance(game, rules, weights, board)
        else:
            action = _choose_plan(game, rules, weights, board)
        answers[row, action] = masks[row, action]


@kernel
def _choose_inheritance(game: State, rules: Rules, weights: Weights, board: Board) -> int:
    best, best_value = ROLL, -1.0
    for symbol in range(NUM_SYMBOLS):
        for keep in range(1 + (game.offered[symbol] > 0)):
            _set_out(game, rules, board)
            board.passed[symbol] = max(board.passed[symbol], keep * game.offered[symbol])
            value = _roll_for(symbol, max(0, NUM_DICE - total(board.passed)), weights, board)
            if value > best_value + 1e-9:
                best, best_value = (KEEP + symbol if keep else ROLL), value
    return best


@kernel
def _choose_plan(game: State, rules: Rules, weights: Weights, board: Board) -> int:
    best, best_value = PASS, -1.0
    for symbol in range(NOTHING, NUM_SYMBOLS):
        if symbol != NOTHING and not _is_worth_collecting(game, symbol):
            continue
        for mining in MINING_PLANS:
            _set_out(game, rules, board)
            first = _start_plan(symbol, mining, board)
            if first == NOTHING and mining:
                continue
            ending, value = _best_ending(symbol, rules, weights, board)
            if value > best_value + 1e-9:
                best, best_value = (ending if first == NOTHING else first), value
    return best


@kernel
def _is_worth_collecting(game: State, symbol: int) -> bool:
    in_reach = game.dice[symbol] + game.committed[symbol] >= SET_SIZE
    return in_reach or game.dice[BEER] + game.dice[HORNS] > 0


@kernel
def _set_out(game: State, rules: Rules, board: Board) -> None:
    board.piles[CLOCK, 0] = 1 / max(1, rules.max_turns - game.turn)
    for colour in range(NUM_COLOURS):
        board.piles[BAG, colour], board.piles[TABLE, colour] = game.bag[colour], game.table[colour]
        for seat in range(rules.num_players):
            board.piles[OWN + seat, colour] = game.gems[seat, colour]
    for symbol in range(NUM_SYMBOLS):
        board.dice[symbol], board.passed[symbol] = game.dice[symbol], game.committed[symbol]


@kernel
def _start_plan(symbol: int, mining: int, board: Board) -> int:
    """Mine and commit. Returns the first move, or NOTHING if a named kind of die is missing."""
    dice, piles, committed = board.dice, board.piles, 0
    if symbol != NOTHING:
        committed = min(dice[symbol], SET_SIZE - board.passed[symbol])
        unfinished = board.passed[symbol] + committed < SET_SIZE
        committed -= unfinished and symbol <= HORNS and committed == dice[BEER] + dice[HORNS]
        dice[symbol] -= committed
        board.passed[symbol] += committed
    lanterns = dice[LANTERN] if mining & LANTERNS else 0
    bombs = dice[BOMB] if mining & BOMBS else 0
    axes = dice[AXE] if mining & AXES else 0
    found = LANTERNS * (lanterns > 0) + BOMBS * (bombs > 0) + AXES * (axes > 0)
    if found != mining or (mining and piles[BAG].sum() == 0):
        return NOTHING

    first = SPEND_BOMB if bombs else NOTHING
    if lanterns:
        first = SPEND_LANTERN + _lantern_colour(symbol, piles)
    captures = symbol != NOTHING and board.passed[symbol] == SET_SIZE
    # Mining first adds to a capture, unless it would end the game.
    capture_first = captures and lanterns + BOMB_GEMS * bombs + axes >= piles[BAG].sum()
    if capture_first:
        take_all(piles, TABLE, CAPTURES[symbol])
    for _ in range(lanterns):
        colour = _lantern_colour(symbol, piles)
        mined = min(1.0, piles[BAG, colour])
        piles[BAG, colour] -= mined
        piles[TABLE, colour] += mined
    draw_gems(piles, BOMB_GEMS * bombs + axes)
    dice[LANTERN] -= lanterns
    dice[BOMB] -= bombs
    dice[AXE] -= axes
    if captures:
        board.passed[symbol] = 0
        if not capture_first:
            take_all(piles, TABLE, CAPTURES[symbol])
    return COMMIT + symbol if committed and (capture_first or first == NOTHING) else first


@kernel
def _lantern_colour(symbol: int, piles: Floats) -> int:
    """The colour being collected, or else the one that gives the least away."""
    if symbol != NOTHING and piles[BAG, CAPTURES[symbol]] > 0:
        return int(CAPTURES[symbol])
    for colour in range(NUM_COLOURS):
        if piles[BAG, colour] > 0:
            return colour
    return 0


@kernel
def _best_ending(symbol: int, rules: Rules, weights: Weights, board: Board) -> tuple[int, float]:
    dice = total(board.dice)
    stop = win_chance(board.piles, board.passed, weights)
    best, best_value = PASS, stop
    if board.piles[BAG].sum() < 0.5 and not rules.finish_last_turn:
        return best, best_value
    if board.dice[HEAD] > 0 and dice >= 3:
        challenge, gain = _best_raid(stop, weights, board)
        if gain > 0:
            best, best_value = challenge, stop + gain * CHALLENGE_CHANCE[dice]
    if board.dice[BEER] + board.dice[HORNS] > 0 and dice > 1:
        value = _roll_for(max(symbol, 0), dice - 1, weights, board)
        if value > best_value + 1e-9:
            best = SPEND_BEER if board.dice[BEER] > 0 else SPEND_HORNS
            best_value = value
    return best, best_value


@kernel
def _best_raid(stop: float, weights: Weights, board: Board) -> tuple[int, float]:
    """The challenge that gains the most if it is won, and that gain."""
    best, best_gain, piles = PASS, 0.0, board.piles
    for rival in range(OWN + 1, len(piles)):
        richest = 0
        for colour in range(NUM_COLOURS):
            if piles[rival, colour] * POINTS[colour] >= piles[rival, richest] * POINTS[richest]:
                richest = colour
        if piles[rival, richest] > 0:
            copy_piles(piles, board.trial)
            take_all(board.trial, rival, richest)
            gain = win_chance(board.trial, board.passed, weights) - stop
            if gain > best_gain:
                best, best_gain = challenge_id(rival - OWN, richest), gain
    return best, best_gain


@kernel
def _roll_for(symbol: int, dice: int, weights: Weights, board: Board) -> float:
    """The value of rolling `dice`, and of playing every later roll well."""
    piles, trial, passed = board.piles, board.trial, board.passed
    held, stop = passed[symbol], win_chance(piles, passed, weights)
    _, raid_gain = _best_raid(stop, weights, board)

    copy_piles(piles, trial)
    draw_gems(trial, weights.mining_luck * dice)
    mining_gain = max(0.0, win_chance(trial, passed, weights) - stop) / max(dice, 1)

    passed[symbol] = 1
    stop_with_one = win_chance(piles, passed, weights)
    passed[symbol] = 2
    stop_with_two = win_chance(piles, passed, weights)
    passed[symbol] = 0
    copy_piles(piles, trial)
    take_all(trial, TABLE, CAPTURES[symbol])
    captured = win_chance(trial, passed, weights)
    passed[symbol] = held

    payoffs = Payoffs((stop, stop_with_one, stop_with_two), captured, raid_gain, mining_gain)
    return roll_value(symbol, dice, held, payoffs, board.roll_values)


class Payoffs(NamedTuple):
    """Chances of winning the game, and gains in it."""

    stop: tuple[float, float, float]  # ending the turn, by how many of the symbol are committed
    captured: float
    raid_gain: float  # from a challenge that is won
    mining_gain: float  # from each die that is left for mining


@kernel
def roll_value(symbol: int, dice: int, held: int, payoffs: Payoffs, values: Floats) -> float:
    """Of rolling `dice` with `held` of the symbol committed. `values` is scratch space."""
    kind = 1 if symbol <= HORNS else 2 if symbol == HEAD else 0
    for rolled in range(dice + 1):
        for have in range(held, SET_SIZE):
            expected = 0.0
            for hits in range(rolled + 1):
                for drink in range(2):
                    for head in range(2):
                        chance = ROLLS[kind, rolled, hits, drink, head]
                        if chance > 0:
                            roll = (rolled, hits, drink, head)
                            expected += chance * _best_reply(symbol, have, roll, payoffs, values)
            values[rolled, have] = expected
    return float(values[dice, held])


@kernel
def _best_reply(
    symbol: int, have: int, roll: tuple[int, int, int, int], payoffs: Payoffs, values: Floats
) -> float:
    dice, hits, drink, head = roll
    best = payoffs.stop[have] + payoffs.mining_gain * dice
    if head or (symbol == HEAD and hits):
        best = max(best, payoffs.stop[have] + payoffs.raid_gain * CHALLENGE_CHANCE[dice])
    if have + hits >= SET_SIZE:
        spare = dice - (SET_SIZE - have)
        extra = max(payoffs.raid_gain * RAID_CHANCE[spare], payoffs.mining_gain * spare)
        return max(best, payoffs.captured + extra)
    if drink:
        return max(best, values[dice - 1, have], values[dice - hits - 1, have + hits])
    if symbol <= HORNS and hits:
        return max(best, values[dice - 1, have], values[dice - hits, have + hits - 1])
    return best
