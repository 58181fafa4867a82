"""The teachers that a config names. Each plays games of its own, and the policy copies it there."""

import math
import warnings
from typing import NamedTuple

import numpy as np

from dice_envs.agents import as_agent
from dice_envs.game import make_bot
from dice_envs.players import Player
from dice_envs.runtime.engine import Engine
from dice_training.agents.loading import load_agent
from dice_training.agents.networks import load_network
from dice_training.agents.other_tables import TrainedElsewhereWarning
from dice_training.config.schema import Config
from dice_training.games.networks import kind_of
from dice_training.games.registry import record_of
from dice_training.networks.distillation import Distillation, DistillationBatch
from dice_training.networks.encoder import Encoder
from dice_training.selfplay.partners import as_meant
from dice_training.selfplay.replay_teacher import ReplayTeacher, names_replays
from dice_training.storage.archive import naming

POSITIONS_PER_ROW = 0.25  # that a teacher of weight 1 adds to a minibatch
BOT_SHARE, RANDOM_SHARE = 0.05, 0.07
OFF_PATH_WEIGHT = 0.25


class Teacher(NamedTuple):
    name: str  # in the log, and in a checkpoint
    weight: float  # scales both its loss and its number of positions
    distillation: Distillation | ReplayTeacher

    def next_batch(self) -> DistillationBatch:
        return self.distillation.next_batch()


def load_teachers(
    config: Config, encoder: Encoder, batch_size: int, random: np.random.Generator
) -> list[Teacher]:
    teachers, positions = [], batch_size * POSITIONS_PER_ROW
    if (spec := config.selfplay.teacher) is not None:
        with naming("selfplay.teacher"):
            teachers.append(_on_path(spec, config, encoder, math.ceil(positions), random))
    if (spec := config.selfplay.off_path_teacher) is not None:
        with naming("selfplay.off_path_teacher"):
            teachers.append(_off_path(spec, config, math.ceil(positions * OFF_PATH_WEIGHT), random))
    return teachers


def _on_path(
    spec: str, config: Config, encoder: Encoder, num_games: int, random: np.random.Generator
) -> Teacher:
    """It plays the first variant, or at the smallest of the tables that are trained."""
    selfplay, game = config.selfplay, config.variant_configs()[0].make_game()
    if (players := min(selfplay.table_sizes, default=game.num_players)) < game.num_players:
        game = game.with_options(num_players=players)
    if game.options != config.make_game().options:
        encoder = encoder.for_variant(game)
    if names_replays(spec):
        return Teacher("teacher", 1.0, ReplayTeacher(spec, game, encoder, num_games, random))
    agent = load_agent(as_meant(spec, config, game), game, allow_import=False)
    if isinstance(agent, Player):
        raise ValueError(f"{spec} is a Player, and has no probabilities to copy")
    agent = as_agent(agent, game)  # which refuses a population
    bot = make_bot(record_of(game).varied_bot, game)
    if selfplay.uneven_starts and "uneven_starts" in game.option_values():
        game = game.with_options(uneven_starts=selfplay.uneven_starts)
    engine = Engine(game, num_games, int(random.integers(2**63)))
    distillation = Distillation(agent, engine, encoder, random, bot, BOT_SHARE, RANDOM_SHARE)
    return Teacher("teacher", 1.0, distillation)


def _off_path(spec: str, config: Config, num_games: int, random: np.random.Generator) -> Teacher:
    selfplay, game = config.selfplay, config.make_game()
    # One network teaches at tables of every size, so the user needs no warning of that.
    with warnings.catch_warnings(action="ignore", category=TrainedElsewhereWarning):
        agent = load_network(spec, game, selfplay.pretrained_version)
    make = kind_of(config.ppo.network).off_path
    distillation = make(agent, game, num_games, selfplay.table_sizes, random)
    return Teacher("off_path", OFF_PATH_WEIGHT, distillation)
