"""An opponent that tries each move by playing the rest of its turn out, with dice of its own."""

import numpy as np

from dice_envs.agents import Bot
from dice_envs.dwarven.observation import read_position
from dice_envs.dwarven.odds import CHALLENGE_CHANCE
from dice_envs.dwarven.pieces import (
    CHALLENGE,
    CHALLENGING,
    INHERITING,
    NUM_SYMBOLS,
    POINTS,
)
from dice_envs.dwarven.rules import challenge_target, points_of, take_action, total
from dice_envs.dwarven.state import Rules, State
from dice_envs.jit import kernel
from dice_envs.runtime.arrays import Bools, Floats, Records
from dice_training.games.dwarven.held_out.habits import (
    inherit,
    lead,
    loot,
    misers_move,
    reroll,
    richest_pile,
)
from dice_training.games.held_out import seed_from

PLAYOUTS = 12
CHALLENGE_PERCENT = np.round(100 * CHALLENGE_CHANCE).astype(np.int64)
# The value of the end of a turn is in hundredths of a point.
WIN = 20_000  # for emptying the bag while ahead
PASSED_ON = 15  # for each point that waits on the table for each die of a set that it passes on
HASTE = 100  # for each gem that it mines while ahead


class Simulator(Bot):
    """Plays the rest of its turn 12 times after each move, as `miser` would, and takes the best."""

    name = "simulator"

    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        games = np.zeros(2, self.game.state_dtype)  # the position, and a copy to play in
        rewards = np.zeros(self.game.num_players, np.float32)
        _play(observations, masks, self.game.rules, games, rewards, weights)


@kernel
def _play(
    observations: Floats,
    masks: Bools,
    all_rules: Records,
    games: Records,
    rewards: Floats,
    weights: Floats,
) -> None:
    rules, position = all_rules[0], games[0]
    for row in range(len(observations)):
        read_position(observations[row], rules, position)
        position.rng = seed_from(observations[row, : rules.at.leads])
        if position.phase == CHALLENGING:
            weights[row, reroll(position)] = masks[row, reroll(position)]
            continue
        challenge = richest_pile(position, 1, rules.num_players)[0]
        best, most = 0, -(2**40)
        for action in range(masks.shape[1]):
            if masks[row, action] and (action < CHALLENGE or action == challenge):
                value = 0
                for playout in range(PLAYOUTS):
                    games[1] = position
                    # Every move meets the same rolls.
                    games[1].rng += np.uint64(playout) << np.uint64(32)
                    value += _play_out(games[1], rules, action, rewards)
                if value > most:
                    best, most = action, value
        weights[row, best] = masks[row, best]


@kernel
def _play_out(game: State, rules: Rules, action: int, rewards: Floats) -> int:
    """The value of the turn, if it goes on with this action. A challenge counts at its odds."""
    in_bag = total(game.bag)
    while action < CHALLENGE:
        is_over = take_action(game, rules, action, rewards)
        if is_over or (total(game.bag) == 0 and not rules.finish_last_turn):
            break
        action = inherit(game) if game.phase == INHERITING else misers_move(game, rules)
    value, ahead = 100 * points_of(game.gems[0]), lead(game, rules)
    if action >= CHALLENGE:
        defender, colour = challenge_target(game, rules, action)
        prize = game.gems[defender, colour] * POINTS[colour]
        # The defender's loss counts too, shared among the rivals.
        stake = prize * rules.num_players * CHALLENGE_PERCENT[total(game.dice)]
        value += stake // (rules.num_players - 1)
    if total(game.bag) == 0:
        return int(value + (WIN if ahead > 0 else -WIN))
    for symbol in range(NUM_SYMBOLS):
        value -= PASSED_ON * game.committed[symbol] * loot(game, symbol)
    return int(value + HASTE * (in_bag - total(game.bag)) * (ahead >= 0))
