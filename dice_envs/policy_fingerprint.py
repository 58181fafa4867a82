"""Telling apart agents that share a name, such as a run's checkpoints before and after training."""

import hashlib
from typing import Any

import numpy as np

from dice_envs.agents import Agent, Bot, ask_in
from dice_envs.population import Population, Seated, draw_members
from dice_envs.runtime.base import BaseGame
from dice_envs.runtime.core import PLAYING
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.sampling import sample

GAMES, MOVES, DRAWS = 12, 6, 32


def fingerprint_of(entrant: Any, game: BaseGame) -> Any:
    """What an agent or a player gives as its `fingerprint`, or else a hash of its policy.

    An agent that is no `Bot` has None. It is not questioned, because each call may be paid for.
    """
    if callable(fingerprint := getattr(entrant, "fingerprint", None)):
        return fingerprint(game)
    if isinstance(entrant, Population):
        return _policy_hash(Seated(entrant, draw_members(np.random.default_rng(0), GAMES)), game)
    return _policy_hash(entrant, game) if isinstance(entrant, Bot) else None


def _policy_hash(agent: Agent, game: BaseGame) -> str:
    """Hashes moves that are drawn in fixed positions. Probabilities vary with the processor."""
    engine, random, moves = Engine(game, GAMES, seed=0), np.random.default_rng(0), hashlib.sha256()
    rows = engine.all_rows
    engine.start(rows)
    for _ in range(MOVES):
        probabilities = np.repeat(ask_in(agent, engine, rows), DRAWS, axis=0)
        moves.update(sample(probabilities, random.random(len(probabilities))).tobytes())
        engine.step(rows, sample(engine.observe(rows)[1], random.random(GAMES)))
        engine.start(rows[engine.states["status"] != PLAYING])
    return moves.hexdigest()
