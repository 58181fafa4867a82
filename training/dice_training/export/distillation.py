"""Distilling any network into a plain one, for a zip that opens without this package."""

from typing import Any, NamedTuple, TypeGuard

import numpy as np

from dice_envs.agents import choose
from dice_envs.game import make_bot
from dice_envs.runtime.checks import check_integer
from dice_envs.runtime.core import PLAYING
from dice_envs.runtime.engine import Engine
from dice_envs.runtime.sampling import sample
from dice_training.games.registry import record_of
from dice_training.networks.agent import LearnedAgent
from dice_training.networks.plain.agent import NetworkAgent

STEPS = 4_000_000
GAMES = 1024
WIDTHS = [256, 256]
LEARNING_RATE = 4e-3
BOT_SHARE = 0.2  # of the moves, so that the copy also learns to answer play unlike the original's


class Distillation(NamedTuple):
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


def distil(original: LearnedAgent, steps: int = STEPS) -> Distillation:
    """Fit a plain network to the original's probabilities in `steps` positions, each seen once."""
    import torch

    from dice_training.networks.hardware import tuned_process
    from dice_training.networks.policy import log_policy, new_policy
    from dice_training.networks.soap import Soap

    game, updates = original.game, -(-check_integer("steps", steps, 1) // GAMES)
    policy = new_policy(game, "plain", net_arch=WIDTHS)
    policy.optimizer = Soap(policy.parameters(), LEARNING_RATE)
    engine, random = Engine(game, GAMES, seed=0), np.random.default_rng(0)
    rows, bot, differences = engine.all_rows, make_bot(record_of(game).varied_bot, game), []
    engine.start(rows)
    with tuned_process(1):
        for update in range(updates):
            observations, masks = engine.observe(rows)
            chances = original.probabilities(observations, masks)
            wanted = torch.from_numpy(chances)
            logs = log_policy(
                policy.actor()(torch.from_numpy(observations)), torch.from_numpy(masks)
            )
            differences.append((logs.detach().softmax(dim=1) - wanted).abs().sum().item() / 2)
            policy.optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)
            policy.optimizer.zero_grad()
            (-(wanted * logs).sum() / GAMES).backward()
            policy.optimizer.step()

            actions = sample(chances, random.random(GAMES))
            odd = rows[random.random(GAMES) < BOT_SHARE]
            actions[odd] = choose(bot, engine, odd, random.random(len(odd)))
            engine.step(rows, actions)
            engine.start(rows[engine.states["status"] != PLAYING])
    copy = NetworkAgent(game, policy.actor().layers(), name=original.name)
    return Distillation(copy, original.kind, float(np.mean(differences[-20:])) / GAMES)
