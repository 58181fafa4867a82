"""Distillation in the rounds that self-play never reaches.

A `by_face` network makes no bid far below what the dice should hold. So self-play never sees a
round that opens with two such bids, though cautious players open every round that way. One rival
cannot bring such a round about, since the second bid is another seat's. What the network plays
there therefore cannot change what a best response wins.
"""

from collections.abc import Sequence

import numpy as np

from dice_envs.agents import Agent, choose
from dice_envs.game import Game, make_bot
from dice_envs.runtime.arrays import Bools, Ints
from dice_envs.runtime.core import PLAYING
from dice_envs.runtime.engine import Engine
from dice_training.games.bluffers.networks.by_face.encoder import FaceEncoder
from dice_training.games.bluffers.training.empty_seats import keep_seats
from dice_training.networks.distillation import Distillation

BOT_SHARE = 0.75  # of the moves after the opening
UNEVEN_STARTS = 0.75  # each game lasts one round, so most should look like later rounds
TRIAL_DEALS = 256


class OffPathDistillation(Distillation):
    def __init__(
        self,
        teacher: Agent,
        game: Game,
        num_games: int,
        table_sizes: Sequence[int],
        random: np.random.Generator,
    ) -> None:
        self.encoder, self.bot = FaceEncoder(game), make_bot("bluffer", game)
        self.random, self._table_sizes = random, table_sizes
        game = game.with_options(uneven_starts=UNEVEN_STARTS)
        trial = Engine(game, TRIAL_DEALS, int(random.integers(2**63)))
        if not self._try_opening(trial, trial.all_rows).any():
            raise ValueError(
                "with so few dice no bid is too low for the network, so there is nothing to "
                "teach; remove this key"
            )
        engine = Engine(game, num_games, int(random.integers(2**63)))
        super().__init__(teacher, engine, self.encoder, random, self.bot, BOT_SHARE)

    def deal(self, rows: Ints) -> None:
        while len(rows):
            rows = rows[~self._try_opening(self.engine, rows)]

    def is_over(self, actions: Ints) -> Bools:
        ended: Bools = super().is_over(actions) | (actions >= self.engine.game.options.num_bids)
        return ended

    def _try_opening(self, engine: Engine, rows: Ints) -> Bools:
        """Start games, and let the bot move twice. True where the network has neither move."""
        engine.start(rows)
        if self._table_sizes:
            keep_seats(engine, rows, self.random.choice(self._table_sizes, len(rows)))
        is_off_path = np.ones(len(rows), np.bool_)
        for _ in range(2):
            _, masks, meanings = self.encoder.encode(*engine.observe(rows))
            actions = choose(self.bot, engine, rows, self.random.random(len(rows)))
            is_off_path &= ~(masks & (meanings == actions[:, None])).any(axis=1)
            engine.step(rows, actions)
        return is_off_path & (engine.states["status"][rows] == PLAYING)
