"""Opponents for Bluffer's Dice that only ever bid one face, so that their moves show who played."""

import numpy as np

from dice_envs import Player, Population
from dice_training.storage.replays import deal_game


def lowest_bids(faces, masks):
    """For each row, the lowest legal bid on its face, or else the call."""
    is_own = np.arange(masks.shape[1]) % 6 + 1 == np.reshape(faces, (-1, 1))
    is_own[:, -1] = True
    return np.eye(masks.shape[1])[(is_own & masks).argmax(axis=1)]


class Marked:
    def __init__(self, face):
        self.face, self.name = face, f"{face}s"

    def probabilities(self, observations, action_masks):
        return lowest_bids(self.face, action_masks)


class Marks(Population):
    def probabilities_of(self, members, observations, action_masks):
        return lowest_bids(members % 2 + 5, action_masks)


class MarkedPlayer(Player):
    def __init__(self, face):
        self.face, self.seats = face, []

    def reset(self, game, seat):
        self.seats.append(seat)

    def act(self, view, legal):
        return next((move for move in legal if move.endswith(f"x{self.face}")), "call")


def marks_by_seat(replay):
    """The faces that each seat bid in a game."""
    faces = [set() for _ in replay.players]
    engine = deal_game(replay.game, replay.deal)
    for action in replay.actions:
        if action < replay.game.num_actions - 1:
            faces[engine.states["to_move"].item()].add(action % 6 + 1)
        engine.step(engine.all_rows, np.array([action]))
    return faces
