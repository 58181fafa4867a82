"""The by-face network's view of a game."""

from typing import Any

import numpy as np

from dice_envs.game import Game
from dice_envs.runtime.arrays import Floats
from dice_training.games.bluffers.networks.by_face import features
from dice_training.networks.sets.encoder import SetEncoder, Sizes


class FaceEncoder(SetEncoder):
    def __init__(self, game: Game, form: features.Form | None = None) -> None:
        self.form = form or features.form_of(game)
        self._rules, self._options, self.sides = game.rules, game.options, game.options.num_sides
        self._flags = features.rule_flags(game.options)
        super().__init__()

    @property
    def sizes(self) -> Sizes:
        per_face = features.FACE_SIZE, features.PRIVILEGED_SIZE
        table, endings = self.form
        return Sizes(self.sides, *per_face, table, features.RAISES, endings)

    def for_variant(self, game: Game) -> "FaceEncoder":
        needed = features.form_of(game)
        if game.options.num_sides != self.sides:
            raise ValueError(f"one network learns dice of one kind; keep num_sides at {self.sides}")
        if needed.table_size > self.form.table_size or needed.endings > self.form.endings:
            raise ValueError("the network needs inputs for these rules; set env.memory: true")
        return FaceEncoder(game, self.form)

    def feature_kernel(self) -> tuple[Any, Any]:
        scene = features.Scene.empty(self._options)
        return features.write_features, (self._rules, scene, self._flags)

    def encode_privileged(self, observations: Floats, privileged: Floats) -> Floats:
        inputs = np.empty((len(privileged), self.privileged_size), np.float32)
        scene = features.Scene.empty(self._options)
        features.write_face_privileged(observations, privileged, self._rules, scene, inputs)
        return inputs
