"""Making a network's torch form."""

import torch
from gymnasium.spaces import Discrete

from dice_envs.game import Game
from dice_training.networks.plain.policy import SeatPolicy
from dice_training.networks.registry import NETWORKS


def new_policy(
    network: str,
    game: Game,
    widths: list[int],
    seed: int,
    privileged_size: int,
    share_weights: bool = True,
) -> SeatPolicy:
    """The seed decides the weights, and torch's global generator is left as it was."""
    kind = NETWORKS[network]
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        policy: SeatPolicy = kind.policy_type()(
            game.observation_space(),
            Discrete(game.num_actions),
            lambda _: 0.0,  # the caller replaces the optimiser
            net_arch=widths,
            encoder=kind.encoder(game),
            privileged_size=privileged_size,
            symmetry=game.symmetry() if share_weights else None,
        )
    return policy
