"""Distillation beside self-play: an agent plays games of its own, and the policy copies it."""

from typing import NamedTuple

import numpy as np

from dice_envs.agents import Agent, ask, choose
from dice_envs.game import Game, make_bot
from dice_envs.players import Player
from dice_envs.runtime.arrays import Bools, Floats
from dice_envs.runtime.core import PLAYING
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.sampling import sample
from dice_training.agents.loading import load_agent
from dice_training.config.schema import Config
from dice_training.games.registry import record_of
from dice_training.networks.encoder import EncodedBatch
from dice_training.networks.registry import kind_of

ROWS_PER_POSITION = 4  # of a minibatch, for each position of its lesson
# The shares of moves that are not the teacher's, so that the policy also learns to answer those.
BOT_SHARE, RANDOM_SHARE = 0.05, 0.07


class Lesson(NamedTuple):
    """Positions in the encoder's terms, and the teacher's probability of each move in them."""

    inputs: Floats
    moves: Bools
    chances: Floats


def lesson_of(encoded: EncodedBatch, chances: Floats) -> Lesson:
    """`chances` are by the game's actions."""
    wanted = np.take_along_axis(chances, encoded.actions, axis=1) * encoded.moves
    return Lesson(encoded.inputs, encoded.moves, wanted.astype(np.float32))


def load_teacher(config: Config) -> tuple[Game, Agent] | None:
    """Its table, which is the smallest that is trained, and the agent."""
    selfplay, game = config.selfplay, config.make_game()
    if selfplay.teacher is None:
        return None
    try:
        if (players := min(selfplay.table_sizes, default=game.num_players)) < game.num_players:
            if config.ppo.network != "by_face":
                raise ValueError("only ppo.network: by_face can learn from a smaller table's games")
            game = game.with_options(num_players=players)
        agent = load_agent(selfplay.teacher, game, allow_import=False)
        if isinstance(agent, Player):
            raise ValueError(f"{selfplay.teacher} is a Player, and has no probabilities to copy")
    except ValueError as error:
        raise ValueError(f"selfplay.teacher: {error}") from error
    return game, agent


class Teacher:
    name, key = "teacher_loss", "lessons"  # in the log, and in a checkpoint
    weight = 1.0

    def __init__(
        self, config: Config, game: Game, agent: Agent, rows: int, random: np.random.Generator
    ) -> None:
        """`rows` are those of a minibatch."""
        self._agent, self._random = agent, random
        self._bot = make_bot(record_of(game).varied_bot, game)
        self._encoder = kind_of(config.ppo.network).encoder(game)
        if config.selfplay.uneven_starts:
            game = game.with_options(uneven_starts=config.selfplay.uneven_starts)
        self.engine = Engine(game, -(-rows // ROWS_PER_POSITION), int(random.integers(2**63)))
        self.engine.start(self.engine.all_rows)

    def lesson(self) -> Lesson:
        """From the positions as they stand. Then every game moves on."""
        engine, rows, random = self.engine, self.engine.all_rows, self._random
        observations, masks = engine.observe(rows)
        chances = ask(self._agent, observations, masks, engine.describe)
        encoded = self._encoder.encode(observations, masks)

        actions, whose = sample(chances, random.random(len(rows))), random.random(len(rows))
        by_bot, at_random = rows[whose < BOT_SHARE], rows[whose > 1 - RANDOM_SHARE]
        if len(by_bot):
            actions[by_bot] = choose(self._bot, engine, by_bot, random.random(len(by_bot)))
        any_move = sample(
            encoded.moves[at_random].astype(np.float32), random.random(len(at_random))
        )
        actions[at_random] = encoded.actions[at_random, any_move]
        engine.step(rows, actions)
        engine.start(rows[engine.states["status"] != PLAYING])
        return lesson_of(encoded, chances)
