"""Distilling any network into a plain one, for a zip that opens without this package."""

from typing import Any, NamedTuple, TypeGuard

import numpy as np

from dice_envs.game import make_bot
from dice_envs.runtime.checks import check_integer
from dice_envs.runtime.engine import Engine
from dice_training.games.networks import new_network
from dice_training.games.registry import record_of
from dice_training.networks.agent import LearnedAgent
from dice_training.networks.distillation import Distillation
from dice_training.networks.kinds import Architecture
from dice_training.networks.plain.agent import NetworkAgent

STEPS = 4_000_000
GAMES = 1024
WIDTHS = [256, 256]
LEARNING_RATE = 4e-3
BOT_SHARE = 0.2


class PlainCopy(NamedTuple):
    agent: NetworkAgent
    source_kind: str
    difference: float  # the probability that it puts on other moves, on average

    def __str__(self) -> str:
        return (
            f"{self.agent.name} is a {self.source_kind} network, so a plain copy is exported. "
            f"It puts {self.difference:.1%} of its probability on other moves"
        )


def needs_distilling(agent: Any) -> TypeGuard[LearnedAgent]:
    return isinstance(agent, LearnedAgent) and not isinstance(agent, NetworkAgent)


def distil(original: LearnedAgent, steps: int = STEPS) -> PlainCopy:
    """Fit a plain network to the original's probabilities in `steps` positions, each seen once."""
    import torch

    from dice_training.networks.actor_critic import distillation_loss, masked_log_softmax
    from dice_training.networks.hardware import limited_threads
    from dice_training.networks.soap import Soap

    game, updates = original.game, -(-check_integer("steps", steps, 1) // GAMES)
    network = new_network(Architecture(game, "plain", WIDTHS))
    optimizer, differences = Soap(network.parameters(), LEARNING_RATE), []
    engine, random = Engine(game, GAMES, seed=0), np.random.default_rng(0)
    bot = make_bot(record_of(game).varied_bot, game)
    distillation = Distillation(original, engine, network.encoder, random, bot, BOT_SHARE)
    with limited_threads(1):
        for update in range(updates):
            inputs, masks, targets = map(torch.from_numpy, distillation.next_batch())
            logits = network.logits(inputs)
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)
            optimizer.zero_grad()
            distillation_loss(logits, masks, targets).backward()
            optimizer.step()
            if update >= updates - 20:
                policy = masked_log_softmax(logits.detach(), masks).softmax(dim=1)
                differences.append((policy - targets).abs().sum().item() / 2 / GAMES)
    copy = NetworkAgent(game, network.checkpoint().actor, name=original.name)
    return PlainCopy(copy, original.kind, float(np.mean(differences)))
