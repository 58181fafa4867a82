"""The two Dwarven Dice bots that look no further than this turn's points."""

from typing import Any

import numpy as np

from dice_envs.agents import CompiledBot
from dice_envs.dwarven.observation import read_position
from dice_envs.dwarven.odds import CHALLENGE_CHANCE, set_chance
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
    NUM_DICE,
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
from dice_envs.dwarven.rules import can_challenge, challenge_id, total
from dice_envs.dwarven.state import STATE, Rules, State
from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Bools, Floats, Records

NOTHING = -1


class GreedyBot(CompiledBot):
    """Mines, and goes for the capture with the most points in reach. Never challenges."""

    name = "greedy"
    challenges = False

    def _policy_kernel(self, rows: int) -> tuple[Any, ...]:
        return _play_greedily, self.game.rules, self.challenges, np.zeros(1, STATE)


class RaiderBot(GreedyBot):
    """Plays like `greedy`, but challenges when it expects more points from that."""

    name = "raider"
    challenges = True


@kernel
def _play_greedily(
    observations: Floats,
    masks: Bools,
    weights: Floats,
    rules: Records,
    challenges: bool,
    scratch: Records,
) -> None:
    for row in range(len(observations)):
        read_position(observations[row], rules[0], scratch[0])
        action = _greedy_action(scratch[0], rules[0], challenges)
        weights[row, action] = masks[row, action]


@kernel
def reroll_action(game: State) -> int:
    return SPEND_BEER if game.dice[BEER] > 0 else SPEND_HORNS


@kernel
def _greedy_action(game: State, rules: Rules, challenges: bool) -> int:
    if game.phase == CHALLENGING:
        return reroll_action(game)
    if game.phase == INHERITING:
        return _keep_best_set(game)
    target, expected = _best_capture(game)
    if challenges and can_challenge(game):
        challenge, points = _richest_challenge(game, rules)
        if points * CHALLENGE_CHANCE[total(game.dice)] > expected:
            return challenge
    in_reach = target != NOTHING and game.dice[target] + game.committed[target] >= SET_SIZE
    if target != NOTHING and not in_reach:
        return _chase(game, target)
    mining = _mine_with_spare_dice(game, target)
    # Mining first adds to the capture, unless it might end the game.
    if in_reach and (mining == NOTHING or total(game.bag) <= 3):
        return COMMIT + target
    if mining != NOTHING:
        return mining
    can_reroll = game.dice[BEER] + game.dice[HORNS] > 0 and total(game.dice) > 1
    return reroll_action(game) if can_reroll else PASS


@kernel
def _table_points(game: State, symbol: int) -> int:
    return int(game.table[CAPTURES[symbol]] * POINTS[CAPTURES[symbol]])


@kernel
def _keep_best_set(game: State) -> int:
    best, most = ROLL, 0.0
    for symbol in range(NUM_SYMBOLS):
        held = game.offered[symbol] + game.committed[symbol]
        points = _table_points(game, symbol) * set_chance(symbol, NUM_DICE - held, SET_SIZE - held)
        if held > 0 and points > most:
            best, most = (KEEP + symbol if game.offered[symbol] > 0 else ROLL), points
    return best


@kernel
def _best_capture(game: State) -> tuple[int, float]:
    """The symbol whose set promises the most points this turn, and those points."""
    best, most = NOTHING, 0.0
    drinks = game.dice[BEER] + game.dice[HORNS]
    for symbol in range(NUM_SYMBOLS):
        showing = game.dice[symbol]
        needed = SET_SIZE - game.committed[symbol] - showing
        chance = 1.0 if needed <= 0 else 0.0
        if needed > 0 and drinks > 0:
            kept = showing - (symbol <= HORNS and showing == drinks)
            chance = set_chance(symbol, total(game.dice) - kept - 1, needed + showing - kept)
        points = chance * _table_points(game, symbol)
        if points > most:
            best, most = symbol, points
    return best, most


@kernel
def _chase(game: State, target: int) -> int:
    """Set the wanted dice aside, then reroll the rest."""
    last_drink = target <= HORNS and game.dice[BEER] + game.dice[HORNS] == 1
    return COMMIT + target if game.dice[target] > 0 and not last_drink else reroll_action(game)


@kernel
def _has_spare(game: State, symbol: int, target: int) -> bool:
    return bool(game.dice[symbol] > (SET_SIZE - game.committed[symbol] if symbol == target else 0))


@kernel
def _mine_with_spare_dice(game: State, target: int) -> int:
    if total(game.bag) == 0:
        return NOTHING
    if _has_spare(game, LANTERN, target):
        if target != NOTHING and game.bag[CAPTURES[target]] > 0:
            return int(SPEND_LANTERN + CAPTURES[target])
        for colour in range(NUM_COLOURS - 1, -1, -1):
            if game.bag[colour] > 0:
                return SPEND_LANTERN + colour
    if _has_spare(game, BOMB, target):
        return SPEND_BOMB
    return SPEND_AXE if _has_spare(game, AXE, target) else NOTHING


@kernel
def _richest_challenge(game: State, rules: Rules) -> tuple[int, int]:
    best, most = PASS, 0
    for place in range(1, rules.num_players):
        for colour in range(NUM_COLOURS):
            points = game.gems[place, colour] * POINTS[colour]
            if points > most:
                best, most = challenge_id(place, colour), points
    return best, most
