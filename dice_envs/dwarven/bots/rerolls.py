"""Expectimax over the rolls left in a turn, for a player who is collecting one symbol."""

from typing import NamedTuple

from dice_envs.dwarven.odds import CHALLENGE_CHANCE, RAID_CHANCE, ROLLS
from dice_envs.dwarven.pieces import HEAD, HORNS, SET_SIZE
from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Floats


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
