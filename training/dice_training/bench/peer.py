"""The training peer: sb3-contrib's `MaskablePPO`, at its best."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from sb3_contrib import MaskablePPO
from torch.distributions import Distribution

from dice_envs.sb3 import DiceVecEnv
from dice_training.export.sb3_zip import stock_layers
from dice_training.networks.plain.agent import NetworkAgent
from dice_training.networks.plain.network import as_layers

PEER_GAMES = 1024


def tuned_maskable_ppo(net_arch: list[int], seed: int) -> MaskablePPO:
    """One seat learns against `probabilistic`, in our compiled games."""
    return MaskablePPO(
        "MlpPolicy",
        DiceVecEnv("bluffers", PEER_GAMES, reward="dense"),
        learning_rate=3e-3,
        n_steps=8,
        batch_size=2 * PEER_GAMES,
        n_epochs=1,
        ent_coef=0.02,
        gae_lambda=0.8,
        policy_kwargs={
            "net_arch": net_arch,
            "activation_fn": torch.nn.ReLU,
            "optimizer_kwargs": {"fused": True, "eps": 1e-5},
        },
        seed=seed,
        device="cpu",
    )


@contextmanager
def unchecked_distributions() -> Iterator[None]:
    """torch's checks of every distribution take a tenth of the peer's time."""
    before = Distribution._validate_args
    Distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        Distribution.set_default_validate_args(before)


def peer_agent(model: MaskablePPO) -> NetworkAgent:
    game = model.get_env().get_attr("game")[0]  # type: ignore[union-attr]
    actor = stock_layers(model.policy)[0]
    return NetworkAgent(game, as_layers((layer.weight, layer.bias) for layer in actor))
