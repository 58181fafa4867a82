"""A teacher for the rounds that self-play never reaches.

A `by_face` network makes no bid far below what the dice should hold. So it never sees a round that
opens with two of them, though cautious players open every round so. Nor can one rival bring that
about, since the second bid is another seat's. What the network does there is free: it cannot
change what a best response wins.
"""

import warnings

import numpy as np

from dice_envs.agents import Agent, ask, choose
from dice_envs.game import make_bot
from dice_envs.runtime.arrays import Bools, Ints
from dice_envs.runtime.core import PLAYING
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.sampling import sample
from dice_training.agents.other_tables import TrainedElsewhereWarning
from dice_training.config.schema import Config
from dice_training.games.registry import record_of
from dice_training.networks.registry import kind_of
from dice_training.selfplay.partners import load_network
from dice_training.selfplay.teacher import ROWS_PER_POSITION, Lesson, lesson_of

OWN_SHARE = 0.25  # of the moves; a bot makes the others
UNEVEN_STARTS = 0.75  # each game is one round, so most should look like later ones
TRIAL_DEALS = 256


def load_off_path_teacher(
    config: Config, rows: int, random: np.random.Generator
) -> "OffPathTeacher | None":
    """`rows` are those of a minibatch."""
    if (name := config.selfplay.off_path_teacher) is None:
        return None
    try:
        with warnings.catch_warnings(action="ignore", category=TrainedElsewhereWarning):
            agent = load_network(name, config)  # one network teaches tables of every size
        return OffPathTeacher(config, agent, rows, random)
    except ValueError as error:
        raise ValueError(f"selfplay.off_path_teacher: {error}") from error


class OffPathTeacher:
    name, key = "off_path_loss", "off_path_lessons"
    weight = 0.25  # it has that many positions for each of a `Teacher`'s

    def __init__(
        self, config: Config, agent: Agent, rows: int, random: np.random.Generator
    ) -> None:
        game = config.make_game()
        self._agent, self._random, self._record = agent, random, record_of(game)
        self._bot = make_bot(self._record.varied_bot, game)
        self._encoder = kind_of(config.ppo.network).encoder(game)
        self._sizes = config.selfplay.table_sizes
        game = game.with_options(uneven_starts=UNEVEN_STARTS)
        trial = Engine(game, TRIAL_DEALS, int(random.integers(2**63)))
        if not self._try_to_leave_the_path(trial, trial.all_rows).any():
            raise ValueError(
                "with so few dice no bid is too low for the network, so there is nothing to "
                "teach; remove this key"
            )
        games = int(np.ceil(rows * self.weight / ROWS_PER_POSITION))
        self.engine = Engine(game, games, int(random.integers(2**63)))
        self._deal(self.engine.all_rows)

    def lesson(self) -> Lesson:
        """From the positions as they stand. Then every game moves on."""
        engine, rows, random = self.engine, self.engine.all_rows, self._random
        observations, masks = engine.observe(rows)
        chances = ask(self._agent, observations, masks, engine.describe)
        draws = random.random(len(rows))
        by_bot = sample(ask(self._bot, observations, masks, engine.describe), draws)
        actions = np.where(random.random(len(rows)) < OWN_SHARE, sample(chances, draws), by_bot)
        engine.step(rows, actions)
        is_over = engine.states["status"] != PLAYING
        self._deal(rows[is_over | self._record.ends_round(engine.game, actions)])
        return lesson_of(self._encoder.encode(observations, masks), chances)

    def _deal(self, rows: Ints) -> None:
        while len(rows):
            rows = rows[~self._try_to_leave_the_path(self.engine, rows)]

    def _try_to_leave_the_path(self, engine: Engine, rows: Ints) -> Bools:
        """Start games, and let the bot move twice. True where the network has neither move."""
        engine.start(rows)
        if self._sizes and self._record.keep_seats:
            self._record.keep_seats(engine, rows, self._random.choice(self._sizes, len(rows)))
        has_left = np.ones(len(rows), np.bool_)
        for _ in range(2):
            _, moves, meanings = self._encoder.encode(*engine.observe(rows))
            actions = choose(self._bot, engine, rows, self._random.random(len(rows)))
            has_left &= ~(moves & (meanings == actions[:, None])).any(axis=1)
            engine.step(rows, actions)
        return has_left & (engine.states["status"][rows] == PLAYING)
