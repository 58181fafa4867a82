"""What the heuristic bots of all games share."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from dice_envs.game import Game
from dice_envs.runtime.arrays import Bools, Floats


class Bot(ABC):
    """An agent for one game. It checks its input, since the code behind it does not."""

    name: str

    def __init_subclass__(cls) -> None:
        """`weigh` is the released name of `action_probabilities`. A subclass may define either."""
        own = vars(cls)
        if method := own.get("action_probabilities", own.get("weigh")):
            cls.action_probabilities = cls.weigh = method  # type: ignore[method-assign, attr-defined]

    def __init__(self, game: Game) -> None:
        self.game = game

    def probabilities(self, observations: Any, action_masks: Any) -> Floats:
        observations = np.require(observations, np.float32, ["C", "W"])
        masks = np.require(action_masks, np.bool_, ["C", "W"])
        size, actions = self.game.observation_size, self.game.num_actions
        if observations.shape[1:] != (size,) or masks.shape != (len(observations), actions):
            raise ValueError(
                f"{self.name} needs observations [n, {size}] and masks [n, {actions}], not "
                f"{list(observations.shape)} and {list(masks.shape)}; it plays {self.game!r}"
            )
        weights = np.zeros(masks.shape, np.float32)
        self.action_probabilities(observations, masks, weights)
        return weights

    @abstractmethod
    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        """Write each row's probabilities into `weights`, which starts as zeros."""


class RandomBot(Bot):
    """Plays uniformly among the legal actions."""

    name = "random"

    def action_probabilities(self, observations: Floats, masks: Bools, weights: Floats) -> None:
        np.divide(masks, np.maximum(masks.sum(axis=1, keepdims=True), 1), out=weights)
