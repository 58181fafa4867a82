"""A Bluffer's Dice player that learns from showdowns what its rivals' bids say about their dice.

In this folder, `dice eval opponent_model:Profiler --against probabilistic`.
"""

from collections import defaultdict
from math import comb

import numpy as np

import dice_envs
from dice_training import play_match

PRIOR_WEIGHT = 2  # how many showdowns the plain odds are worth


class Profiler(dice_envs.Player):
    """Takes the move that is likeliest to be right, given what each rival held in like cases."""

    def __init__(self):
        self.held = defaultdict(int)  # for each case, how often a rival held 0, 1, 2… of the face

    def reset(self, game, seat):
        self.options = game.options

    def observe(self, mover, action, view):
        if action == "call":
            for seat, hand in enumerate(view.last_showdown.dice):
                if hand and seat != view.seat:
                    self.learn(view, seat, hand)
        self.bids = view.bids  # a call clears them, so keep them for the showdown

    def learn(self, view, rival, hand):
        for face in range(1, self.options.num_sides + 1):
            case = self.case(view, self.bids, rival, len(hand), face)
            self.held[case] += np.eye(len(hand) + 1)[self.matching(hand, face)]

    def act(self, view, legal):
        faces = range(1, self.options.num_sides + 1)
        at_least = {face: self.chances_of_at_least(view, face) for face in faces}

        def chance_right(move):
            if move == "call":
                return 1 - at_least[view.bids[-1].face][view.bids[-1].quantity]
            quantity, face = map(int, move.removeprefix("bid ").split("x"))
            return at_least[face][quantity]

        return max(legal, key=lambda move: round(chance_right(move), 9))

    def chances_of_at_least(self, view, face):
        """By quantity, that the table has so many of the face."""
        chances = np.eye(len(view.dice) + 1)[self.matching(view.dice, face)]
        each = self.matching(range(1, self.options.num_sides + 1), face) / self.options.num_sides
        for rival, dice in enumerate(view.dice_counts):
            if dice and rival != view.seat:
                odds = [comb(dice, n) * each**n * (1 - each) ** (dice - n) for n in range(dice + 1)]
                seen = self.held.get(self.case(view, view.bids, rival, dice, face), 0)
                weights = PRIOR_WEIGHT * np.array(odds) + seen
                chances = np.convolve(chances, weights / weights.sum())
        return np.cumsum(chances[::-1])[::-1]

    def case(self, view, bids, rival, dice, face):
        """Who the rival is, its dice, and the most that it has bid on this face and on any."""
        own = [bid for bid in bids if bid.seat == rival]
        on_face = max((bid.quantity for bid in own if bid.face == face), default=0)
        on_any = max((bid.quantity for bid in own), default=0)
        place = (rival - view.seat) % len(view.dice_counts)  # seats rotate, and places do not
        return place, dice, face == 1, on_face, on_any

    def matching(self, dice, face):
        return sum(die == face or (die == 1 and self.options.aces != "plain") for die in dice)


class Forgetful(Profiler):
    """The same player without its memory."""

    def learn(self, view, rival, hand):
        pass


if __name__ == "__main__":
    for player in (Profiler(), Forgetful()):
        result = play_match(dice_envs.bluffers.env(), player, "probabilistic", games=200)
        low, high = result.interval
        print(f"{result.agent} wins {result.win_rate:.1%} of 200 games ({low:.1%} to {high:.1%})")
