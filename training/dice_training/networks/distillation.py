"""Positions with a teacher's probabilities in them, for a network that is to copy the teacher."""

from typing import NamedTuple

import numpy as np

from dice_envs.agents import Agent, ask, choose
from dice_envs.runtime.arrays import Bools, Floats
from dice_envs.runtime.core import PLAYING
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.sampling import sample
from dice_training.networks.encoder import Encoder


class DistillationBatch(NamedTuple):
    """Positions as the student's encoder gives them, and the teacher's probability of each move."""

    inputs: Floats
    masks: Bools
    targets: Floats


class Distillation:
    """The teacher plays every seat of the engine's games.

    A bot makes `bot_share` of the moves and `random_share` are made at random, so that the student
    also learns to answer moves that the teacher never makes.
    """

    def __init__(
        self,
        teacher: Agent,
        engine: Engine,
        encoder: Encoder,
        random: np.random.Generator,
        bot: Agent,
        bot_share: float,
        random_share: float = 0.0,
    ) -> None:
        self.teacher, self.engine, self.encoder, self.random = teacher, engine, encoder, random
        self.bot, self._bot_share, self._random_share = bot, bot_share, random_share
        engine.start(engine.all_rows)

    def next_batch(self) -> DistillationBatch:
        """The current position of every game. Each game then makes one move."""
        engine, rows, random = self.engine, self.engine.all_rows, self.random
        observations, action_masks = engine.observe(rows)
        probabilities = ask(self.teacher, observations, action_masks, engine.describe)
        inputs, masks, meanings = self.encoder.encode(observations, action_masks)

        actions, whose = sample(probabilities, random.random(len(rows))), random.random(len(rows))
        by_bot, at_random = rows[whose < self._bot_share], rows[whose > 1 - self._random_share]
        if len(by_bot):
            actions[by_bot] = choose(self.bot, engine, by_bot, random.random(len(by_bot)))
        any_move = sample(masks[at_random], random.random(len(at_random)))
        actions[at_random] = meanings[at_random, any_move]
        engine.step(rows, actions)
        engine.start(rows[engine.states["status"] != PLAYING])

        targets = np.take_along_axis(probabilities, meanings, axis=1) * masks
        return DistillationBatch(inputs, masks, targets.astype(np.float32))
