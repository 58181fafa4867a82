"""A game of your own: Pig. In this folder, `dice train pig.yaml`, or `dice play own_game:Pig`."""

from dataclasses import dataclass

import numpy as np

import dice_envs
from dice_envs.authoring import MAX_SEATS, below, check_integer, end_game, seat_after
from dice_envs.jit import kernel

ROLL, HOLD = range(2)


@dataclass(frozen=True)
class Options:
    num_players: int = 2
    target: int = 100
    max_turns: int = 500

    def __post_init__(self):
        check_integer("target", self.target, 2, 10_000)
        check_integer("max_turns", self.max_turns, 1, 100_000)


class HoldAtTwenty:
    """A bot, which a game need not have. It rolls until 20 points are at stake."""

    name = "hold_at_20"

    def __init__(self, game):
        self.game = game

    def probabilities(self, observations, action_masks):
        at_stake = observations[:, self.game.layout["at_stake"].start] * self.game.options.target
        return np.eye(2)[np.where(at_stake > 19.5, HOLD, ROLL)]


@dice_envs.register_game
class Pig(dice_envs.Game):
    """Pig: on your turn, roll one die as often as you dare. Each roll adds to the points at stake,
    but a 1 loses them and ends your turn. Hold to add them to your score, and pass the die on.

    The first to reach the target wins. After max_turns turns, nobody does.
    """

    name = "pig"
    options_type = Options
    action_names = ("roll", "hold")
    state_fields = [("scores", np.int32, MAX_SEATS), ("at_stake", np.int32), ("turn", np.int32)]
    perfect_information = True
    bots = {HoldAtTwenty.name: HoldAtTwenty}

    @staticmethod
    @kernel
    def start_game(game, rules):
        game.scores[:] = 0
        game.at_stake = game.turn = 0
        game.to_move = below(game, rules.num_players)

    @staticmethod
    @kernel
    def is_legal(game, rules, action):
        return action == ROLL or game.at_stake > 0

    @staticmethod
    @kernel
    def play(game, rules, action, rewards):
        if action == HOLD:
            game.scores[game.to_move] += game.at_stake
            end_turn(game, rules, rewards)
            return
        die = 1 + below(game, 6)
        if die == 1:
            end_turn(game, rules, rewards)
        else:
            game.at_stake += die
            if game.scores[game.to_move] + game.at_stake >= rules.target:
                game.won[game.to_move] = True
                end_game(game, rewards)

    def observation_sections(self):
        return {"scores": self.num_players, "at_stake": 1, "turn": 1}

    @staticmethod
    @kernel
    def write_observation(game, rules, seat, vector):
        """The scores run from the viewer's onward, so that one policy can play every seat."""
        for place in range(rules.num_players):
            score = game.scores[seat_after(seat, place, rules.num_players)]
            vector[rules.at.scores + place] = score / rules.target
        vector[rules.at.at_stake] = min(1, game.at_stake / rules.target)
        vector[rules.at.turn] = game.turn / rules.max_turns


@kernel
def end_turn(game, rules, rewards):
    game.at_stake = 0
    game.turn += 1
    game.to_move = seat_after(game.to_move, 1, rules.num_players)
    if game.turn == rules.max_turns:
        end_game(game, rewards)


if __name__ == "__main__":
    dice_envs.check_game(Pig, games=20)
    print("Pig keeps the contract through 20 random games")
