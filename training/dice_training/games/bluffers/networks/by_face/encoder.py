"""The by-face network's view of a game."""

import numpy as np

from dice_envs.game import Game
from dice_envs.runtime.arrays import Bools, Floats
from dice_training.games.bluffers.networks.by_face import features
from dice_training.networks.encoder import EncodedBatch, Encoder


class FaceEncoder(Encoder):
    is_plain = False

    def __init__(self, game: Game) -> None:
        self.form = features.form_of(game)
        self._rules, self._options, self.sides = game.rules, game.options, game.options.num_sides
        self.input_size = self.sides * features.FACE_SIZE + self.form.table_size
        self.privileged_size = self.sides * features.PRIVILEGED_SIZE
        self.num_moves = self.sides * features.RAISES + self.form.endings

    def encode(self, observations: Floats, masks: Bools) -> EncodedBatch:
        inputs = np.zeros((len(masks), self.input_size), np.float32)
        moves = np.empty((len(masks), self.num_moves), np.bool_)
        actions = np.empty(moves.shape, np.int32)
        scene = features.Scene.empty(self._options)
        features.write_features(observations, masks, self._rules, scene, inputs, moves, actions)
        return EncodedBatch(inputs, moves, actions)

    def encode_privileged(self, observations: Floats, privileged: Floats) -> Floats:
        inputs = np.empty((len(privileged), self.privileged_size), np.float32)
        scene = features.Scene.empty(self._options)
        features.write_face_privileged(observations, privileged, self._rules, scene, inputs)
        return inputs
