"""The teacher that a config names. The policy copies it in its own games, or in a replay file."""

import math

import numpy as np

from dice_envs.agents import as_agent
from dice_envs.game import make_bot
from dice_envs.players import Player
from dice_envs.runtime.engine import Engine
from dice_training.agents.loading import load_agent
from dice_training.config.schema import Config
from dice_training.games.registry import record_of
from dice_training.networks.distillation import Distillation
from dice_training.networks.encoder import Encoder
from dice_training.selfplay.partners import as_meant
from dice_training.selfplay.replay_teacher import ReplayTeacher, names_replays
from dice_training.storage.archive import naming

POSITIONS_PER_ROW = 0.25  # that the teacher adds to a minibatch
BOT_SHARE, RANDOM_SHARE = 0.05, 0.07

Teacher = Distillation | ReplayTeacher


@naming("selfplay.teacher")
def load_teacher(
    config: Config, encoder: Encoder, batch_size: int, random: np.random.Generator
) -> Teacher | None:
    """It teaches the first variant."""
    selfplay, game = config.selfplay, config.variant_configs()[0].make_game()
    if (spec := selfplay.teacher) is None:
        return None
    num_games = math.ceil(batch_size * POSITIONS_PER_ROW)
    if game.options != config.make_game().options:
        encoder = encoder.for_variant(game)
    if names_replays(spec):
        return ReplayTeacher(spec, game, encoder, num_games, random)
    agent = load_agent(as_meant(spec, config, game), game, allow_import=False)
    if isinstance(agent, Player):
        raise ValueError(f"{spec} is a Player, and has no probabilities to copy")
    agent = as_agent(agent, game)  # which refuses a population
    bot = make_bot(record_of(game).varied_bot, game)
    if selfplay.uneven_starts and "uneven_starts" in game.option_values():
        game = game.with_options(uneven_starts=selfplay.uneven_starts)
    engine = Engine(game, num_games, int(random.integers(2**63)))
    return Distillation(agent, engine, encoder, random, bot, BOT_SHARE, RANDOM_SHARE)
